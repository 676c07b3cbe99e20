// SPDX-License-Identifier: MIT
// What it means for a call that an argument shares memory with the tensor that it writes.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <cstdint>
#include <string>

namespace npu::pytorch {

enum class Overlap : std::uint8_t {
    Harmless,
    NeedsCopy,  // the CPU cannot tell, and a job might overwrite what it has still to read
    Suspect,    // the CPU probably objects
};

inline bool starts_before_end_of(const at::Tensor& x, const at::Tensor& other) {
    return x.storage_offset() * x.itemsize() <
           at::detail::computeStorageNbytes(other.sizes(), other.strides(), other.itemsize(),
                                            other.storage_offset());
}

inline Overlap overlap_of(const c10::OperatorHandle& op, const at::Tensor& written,
                          const c10::IValue& argument, bool resizes) {
    const auto shares = [&](const c10::IValue& item) {
        return item.isTensor() && item.toTensor().defined() &&
               item.toTensor().is_alias_of(written) &&
               (resizes ||
                at::get_overlap_status(written, item.toTensor()) != at::MemOverlapStatus::No);
    };
    if (argument.isList()) {
        return std::ranges::any_of(argument.toListRef(), shares) ? Overlap::Suspect
                                                                 : Overlap::Harmless;
    }
    if (!shares(argument)) {
        return Overlap::Harmless;
    }
    const at::Tensor& x = argument.toTensor();
    const at::MemOverlapStatus status = at::get_overlap_status(written, x);
    if (resizes || status == at::MemOverlapStatus::Partial) {
        return Overlap::Suspect;
    }
    if (status == at::MemOverlapStatus::Full) {
        const std::string& name = op.schema().name();
        const bool objects = name.starts_with("aten::index") || name.starts_with("aten::scatter") ||
                             name == "aten::gather" || name == "aten::take" ||
                             name == "aten::aminmax" || name == "aten::put_";
        return objects ? Overlap::Suspect : Overlap::Harmless;
    }
    const bool meet = starts_before_end_of(x, written) && starts_before_end_of(written, x);
    return meet && !x.is_set_to(written) ? Overlap::NeedsCopy : Overlap::Harmless;
}

}  // namespace npu::pytorch
