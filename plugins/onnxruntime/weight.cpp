// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/weight.hpp"

#include <xxhash.h>

#include <utility>

namespace npu::ort {
namespace {

std::uint64_t hash_of(const TensorView& tensor) {
    const std::uint64_t seed = XXH3_64bits_withSeed(
        tensor.shape.data(), tensor.shape.size() * sizeof(std::int64_t), tensor.type);
    return XXH3_64bits_withSeed(tensor.bytes.data(), tensor.bytes.size(), seed);
}

}  // namespace

Weight::Weight(std::string name, std::size_t slot, const TensorView& value)
    : name_(std::move(name)), slot_(slot), model_data_(value.bytes.data()), hash_(hash_of(value)) {}

TensorView Weight::value_in(const OrtKernelContext* context) const {
    return view_of(get<const OrtValue*>(api().KernelContext_GetInput, context, slot_));
}

// The model's own stays where it was, unless it is tiny, so only the user's costs time at each run.
bool Weight::has_changed(const OrtKernelContext* context) {
    if (is_settled_) {
        return false;
    }
    const TensorView value = value_in(context);
    const std::uint64_t hash = hash_of(value);
    const bool changed = std::exchange(hash_, hash) != hash;
    is_settled_ = !changed && value.bytes.data() == model_data_;
    return changed;
}

}  // namespace npu::ort
