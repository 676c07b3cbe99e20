// SPDX-License-Identifier: MIT
#include "tools/npu/tensors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "tools/npu/error.hpp"

namespace npu::cli {
namespace {

constexpr std::array<TypeTraits, 11> kTypes = {{
    {NPU_DTYPE_BOOL, "bool", 'b', 1},
    {NPU_DTYPE_UINT8, "uint8", 'u', 1},
    {NPU_DTYPE_INT8, "int8", 'i', 1},
    {NPU_DTYPE_UINT16, "uint16", 'u', 2},
    {NPU_DTYPE_INT16, "int16", 'i', 2},
    {NPU_DTYPE_UINT32, "uint32", 'u', 4},
    {NPU_DTYPE_INT32, "int32", 'i', 4},
    {NPU_DTYPE_INT64, "int64", 'i', 8},
    {NPU_DTYPE_FLOAT16, "float16", 'f', 2},
    {NPU_DTYPE_BFLOAT16, "bfloat16", 'V', 2},
    {NPU_DTYPE_FLOAT32, "float32", 'f', 4},
}};

// A 16-bit float with this many bits of fraction: 10 for float16 and 7 for bfloat16.
template <int kFractionBits>
struct ShortFloat {
    static constexpr int kInfinity = 0x7fff >> kFractionBits << kFractionBits;
    static constexpr int kMinExponent = 2 - (1 << (14 - kFractionBits));

    ShortFloat() = default;

    explicit ShortFloat(double real) {
        const int exponent = std::clamp(std::ilogb(real), kMinExponent, 1024);
        // The fraction's leading one, and any carry of its rounding, add to the exponent's field.
        const double magnitude =
            std::ldexp(exponent - kMinExponent, kFractionBits) +
            std::nearbyint(std::ldexp(std::abs(real), kFractionBits - exponent));
        bits = static_cast<std::uint16_t>(std::isnan(real) ? 0x7fff
                                                           : std::fmin(magnitude, kInfinity)) |
               (std::signbit(real) ? 0x8000 : 0);
    }

    explicit operator double() const {
        const int magnitude = bits & 0x7fff;
        const int steps = std::max((magnitude >> kFractionBits) - 1, 0);
        const double real = magnitude > kInfinity ? NAN
                            : magnitude == kInfinity
                                ? INFINITY
                                : std::ldexp(magnitude - (steps << kFractionBits),
                                             kMinExponent + steps - kFractionBits);
        return (bits & 0x8000) != 0 ? -real : real;
    }

    std::uint16_t bits;
};

// Calls `visit` with a value of the C++ type that holds such an element.
template <typename Visit>
auto with_element_type(npu_dtype type, Visit visit) {
    switch (type) {
    case NPU_DTYPE_INT8: return visit(std::int8_t{});
    case NPU_DTYPE_UINT16: return visit(std::uint16_t{});
    case NPU_DTYPE_INT16: return visit(std::int16_t{});
    case NPU_DTYPE_UINT32: return visit(std::uint32_t{});
    case NPU_DTYPE_INT32: return visit(std::int32_t{});
    case NPU_DTYPE_INT64: return visit(std::int64_t{});
    case NPU_DTYPE_FLOAT16: return visit(ShortFloat<10>{});
    case NPU_DTYPE_BFLOAT16: return visit(ShortFloat<7>{});
    case NPU_DTYPE_FLOAT32: return visit(float{});
    default: return visit(std::uint8_t{});
    }
}

struct Scale {
    double scale = 1;
    double zero_point = 0;
};

Scale scale_at(const Tensor& tensor, std::size_t index) {
    if (tensor.scales.empty()) {
        return {};
    }
    const std::size_t channel =
        tensor.scales.size() == 1
            ? 0
            : index / dense_strides(tensor.shape)[tensor.scale_axis] % tensor.scales.size();
    return {tensor.scales[channel], static_cast<double>(tensor.zero_points[channel])};
}

}  // namespace

std::span<const TypeTraits> all_types() {
    return kTypes;
}

const TypeTraits& traits_of(npu_dtype type) {
    const auto* found = std::ranges::find(kTypes, type, &TypeTraits::type);
    if (found == kTypes.end()) {
        fail("the library has an element type, {}, that this command does not know",
             static_cast<unsigned>(type));
    }
    return *found;
}

std::size_t element_count(const Shape& shape) {
    std::size_t count = 1;
    for (const std::int64_t extent : shape) {
        count *= extent;
    }
    return count;
}

std::size_t dense_size(const Tensor& tensor) {
    return element_count(tensor.shape) * traits_of(tensor.type).size;
}

Shape dense_strides(const Shape& shape) {
    Shape strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis-- > 1;) {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    return strides;
}

std::string describe(const Shape& shape, const Shape& least) {
    std::string text;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        const bool has_range = d < least.size() && least[d] < shape[d];
        text += fmt::format("{}{}{}", d == 0 ? "" : ", ",
                            has_range ? fmt::format("{}..", least[d]) : "", shape[d]);
    }
    return '[' + text + ']';
}

std::string describe(const Tensor& tensor) {
    return fmt::format("'{}' ({} {})", printable(tensor.name), traits_of(tensor.type).name,
                       describe(tensor.shape, tensor.least_shape));
}

std::string describe(const std::vector<Tensor>& tensors) {
    std::string list;
    for (const Tensor& tensor : tensors) {
        list += (list.empty() ? "" : ", ") + describe(tensor);
    }
    return list;
}

std::string printable(std::string_view text) {
    std::string result(text);
    std::ranges::replace_if(
        result, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    return result;
}

void copy_strided(const Shape& shape, std::size_t element_size, const std::byte* from,
                  const Shape& from_strides, std::byte* to, const Shape& to_strides) {
    const auto size = static_cast<std::int64_t>(element_size);
    Shape position(shape.size());
    for (std::size_t left = element_count(shape); left > 0; --left) {
        std::int64_t source = 0;
        std::int64_t destination = 0;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            source += position[axis] * from_strides[axis];
            destination += position[axis] * to_strides[axis];
        }
        std::memcpy(to + destination * size, from + source * size, element_size);
        for (std::size_t axis = shape.size(); axis-- > 0 && ++position[axis] == shape[axis];) {
            position[axis] = 0;
        }
    }
}

double real_at(const Tensor& tensor, const Bytes& values, std::size_t index) {
    const double stored = with_element_type(tensor.type, [&](auto element) {
        std::memcpy(&element, &values[index * sizeof(element)], sizeof(element));
        return static_cast<double>(element);
    });
    const auto [scale, zero_point] = scale_at(tensor, index);
    return scale * (stored - zero_point);
}

void set_real(const Tensor& tensor, Bytes& values, std::size_t index, double real) {
    const Scale scale = scale_at(tensor, index);
    with_element_type(tensor.type, [&]<typename Element>(Element element) {
        if constexpr (std::is_integral_v<Element>) {
            using Limits = std::numeric_limits<Element>;
            const double stored = std::round(real / scale.scale) + scale.zero_point;
            element = stored >= static_cast<double>(Limits::max())  ? Limits::max()
                      : stored > static_cast<double>(Limits::min()) ? static_cast<Element>(stored)
                                                                    : Limits::min();
        } else {
            element = static_cast<Element>(real);
        }
        std::memcpy(&values[index * sizeof(element)], &element, sizeof(element));
    });
}

}  // namespace npu::cli
