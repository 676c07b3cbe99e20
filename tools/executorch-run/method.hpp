// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tools/npu/tensors.hpp"

namespace npu::cli {

// A method of a .pte file, in ExecuTorch's stock runtime. A failure throws what ExecuTorch logged.
class Method {
public:
    Method(const std::string& path, const std::string& name);
    ~Method();

    const std::vector<Tensor>& inputs() const { return inputs_; }

    struct Value {
        Tensor tensor;
        Bytes values;
    };
    // An input that has a `least_shape` takes any shape up to its own.
    std::vector<Value> run(const std::vector<Value>& inputs);

    // Gives the buffers that runs have changed their first values again.
    void reset_state();

private:
    struct Runtime;

    std::string name_;
    std::unique_ptr<Runtime> runtime_;
    std::vector<Tensor> inputs_;
};

}  // namespace npu::cli
