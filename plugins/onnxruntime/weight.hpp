// SPDX-License-Identifier: MIT
// An initializer that is compiled into a partition's programs. ONNX Runtime puts the values from
// add_initializer() in place only after it has had the partitions compiled, and their memory stays
// the user's. So each run checks that it is given what was compiled.
#pragma once

#include <cstdint>
#include <string>

#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

class Weight {
public:
    // `slot` is its place among the fused node's inputs.
    Weight(std::string name, std::size_t slot, const TensorView& value);

    const std::string& name() const { return name_; }
    TensorView value_in(const OrtKernelContext* context) const;
    // Whether it differs in this run from the last, or at first from the model's.
    bool has_changed(const OrtKernelContext* context);

private:
    std::string name_;
    std::size_t slot_;
    const void* model_data_;  // only compared
    std::uint64_t hash_;
    bool is_settled_ = false;  // known to be the model's own, which never changes
};

}  // namespace npu::ort
