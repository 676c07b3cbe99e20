// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <vector>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

// A model on a device, with a buffer for each input and output.
class Session {
public:
    Session(const Device& device, const ModelArguments& model);

    const std::vector<Tensor>& inputs() const { return inputs_; }
    const std::vector<Tensor>& outputs() const { return outputs_; }
    const npu_detector& detector() const { return detector_; }

    // Writes the inputs, runs, waits and reads the outputs. They last until the next run.
    const std::vector<Bytes>& run(const std::vector<Bytes>& inputs);
    void reset_state() { executable_.reset_state(); }

private:
    std::vector<Tensor> inputs_;
    std::vector<Tensor> outputs_;
    npu_detector detector_{};
    Executable executable_;
    Queue queue_;
    std::vector<Buffer> buffers_;
    std::vector<npu_binding> bindings_;
    std::vector<Bytes> results_;
};

template <typename Body>
double milliseconds_of(Body body) {
    const auto start = std::chrono::steady_clock::now();
    body();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

}  // namespace npu::cli
