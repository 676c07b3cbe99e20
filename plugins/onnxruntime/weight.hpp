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
    // `id` is its number in the partition's source, and `slot` its place among the fused node's
    // inputs.
    Weight(std::uint32_t id, std::size_t slot, const SourceTensor& value);

    // Gives the source the value that it has in this run, unless it has that. A source hashes each
    // that it is given.
    void describe(Source& source, const OrtKernelContext* context);

    // Whether it differs in this run from the last, or at first from the model's.
    bool has_changed(const OrtKernelContext* context);

private:
    SourceTensor value_in(const OrtKernelContext* context) const;

    std::string name_;
    std::uint32_t id_;
    std::size_t slot_;
    const void* model_data_;  // only compared
    std::uint64_t hash_;
    const void* described_;    // the memory that the source has; null if its content has changed
    bool is_settled_ = false;  // known to be the model's own, which never changes
};

}  // namespace npu::ort
