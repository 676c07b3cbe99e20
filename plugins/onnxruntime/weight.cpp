// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/weight.hpp"

#include <xxhash.h>

#include <utility>

namespace npu::ort {
namespace {

std::uint64_t hash_of(const SourceTensor& tensor) {
    const std::span<const std::int64_t> shape = tensor.shape.value();
    const std::uint64_t seed = XXH3_64bits_withSeed(shape.data(), shape.size_bytes(), tensor.type);
    return XXH3_64bits_withSeed(tensor.data.data(), tensor.data.size(), seed);
}

}  // namespace

Weight::Weight(std::uint32_t id, std::size_t slot, const SourceTensor& value)
    : name_(value.name),
      id_(id),
      slot_(slot),
      model_data_(value.data.data()),
      hash_(hash_of(value)),
      described_(model_data_) {}

SourceTensor Weight::value_in(const OrtKernelContext* context) const {
    return view_of(get<const OrtValue*>(api().KernelContext_GetInput, context, slot_));
}

void Weight::describe(Source& source, const OrtKernelContext* context) {
    SourceTensor value = value_in(context);
    if (std::exchange(described_, value.data.data()) != value.data.data()) {
        value.name = name_;
        source.set_tensor(id_, value);
    }
}

// The model's own stays where it was, unless it is tiny, so only the user's costs time at each run.
bool Weight::has_changed(const OrtKernelContext* context) {
    if (is_settled_) {
        return false;
    }
    const SourceTensor value = value_in(context);
    const std::uint64_t hash = hash_of(value);
    const bool changed = std::exchange(hash_, hash) != hash;
    described_ = changed ? nullptr : described_;
    is_settled_ = !changed && value.data.data() == model_data_;
    return changed;
}

}  // namespace npu::ort
