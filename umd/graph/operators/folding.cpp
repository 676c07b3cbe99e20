// SPDX-License-Identifier: MIT
#include "umd/graph/operators/folding.hpp"

#include <cmath>
#include <cstring>

#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// With a fixed size, each copy is one move.
template <std::size_t kSize>
void pick_row(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t stride) {
    for (std::int64_t i = 0; i < count; ++i) {
        std::memcpy(to + i * kSize, from + i * stride * std::int64_t{kSize}, kSize);
    }
}

}  // namespace

SharedBytes pick(const Tensor& source, std::int64_t origin, Shape shape, Strides strides) {
    const std::int64_t size = size_of(source.type);
    const auto row = size == 1   ? pick_row<1>
                     : size == 2 ? pick_row<2>
                     : size == 4 ? pick_row<4>
                                 : pick_row<8>;
    shape.insert(shape.begin(), 1);
    strides.insert(strides.begin(), 0);
    std::vector<std::byte> bytes(element_count(shape) * size);
    Shape position(shape.size());
    for (std::size_t at = 0; at < bytes.size(); at += shape.back() * size) {
        row(&bytes[at], &source.data.bytes[origin * size], shape.back(), strides.back());
        for (std::size_t d = shape.size() - 1; d-- > 0;) {
            if (++position[d] < shape[d]) {
                origin += strides[d];
                break;
            }
            origin -= strides[d] * (shape[d] - 1);
            position[d] = 0;
        }
    }
    return SharedBytes::own(std::move(bytes));
}

Tensor broadcast_to(Tensor source, const Shape& shape) {
    Strides strides = dense_strides(source.shape);
    for (std::size_t d = 0; d < strides.size(); ++d) {
        strides[d] = source.shape[d] == 1 ? 0 : strides[d];
    }
    strides.insert(strides.begin(), shape.size() - strides.size(), 0);
    source.data = pick(source, 0, shape, strides);
    source.shape = shape;
    return source;
}

decltype(Operator::fold) folding(OnReals on_reals, OnIntegers on_integers) {
    return [=](const NodeView& view) -> Folded {
        const Tensor& output = view.output();
        const Attributes& attributes = view.attributes();
        const Tensor a = broadcast_to(view.input(0), output.shape);
        const Tensor b = broadcast_to(view.input(view.node.inputs.size() - 1), output.shape);
        if (on_reals != nullptr && all_real(view)) {
            const auto low = static_cast<float>(attributes.real("min", -HUGE_VAL));
            const auto high = static_cast<float>(attributes.real("max", HUGE_VAL));
            std::vector<float> values = real_values(a);
            std::ranges::transform(values, real_values(b), values.begin(), [&](float x, float y) {
                return std::clamp(on_reals(x, y), low, high);
            });
            return pack_reals(output.type, values);
        }

        const bool is_test =
            output.type == DataType::Bool && !is_real(a) && !a.quantization.present();
        if (on_integers == nullptr || attributes.has("min") || attributes.has("max") ||
            !(is_test || (all_plain_integer(view) && size_of(output.type) >= 4))) {
            return {};
        }
        Integers values = integer_values(a);
        const Integers others = integer_values(b);
        for (std::size_t i = 0; i < values.size(); ++i) {
            const std::optional<std::int64_t> value = on_integers(values[i], others[i]);
            if (!value) {
                return {};
            }
            values[i] = *value;
        }
        return pack_integers(output.type, values);
    };
}

}  // namespace npu::umd
