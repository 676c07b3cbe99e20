// SPDX-License-Identifier: MIT
#include "umd/graph/types.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

struct TypeFacts {
    DataType type;
    std::string_view name;
    std::int64_t size;
    IntegerRange range;  // empty for a float type
};

template <typename T>
constexpr TypeFacts integer(DataType type, std::string_view name) {
    return {type, name, sizeof(T), {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}};
}

constexpr std::array kTypes{
    integer<bool>(DataType::Bool, "bool"),
    integer<std::uint8_t>(DataType::UInt8, "uint8"),
    integer<std::int8_t>(DataType::Int8, "int8"),
    integer<std::uint16_t>(DataType::UInt16, "uint16"),
    integer<std::int16_t>(DataType::Int16, "int16"),
    integer<std::uint32_t>(DataType::UInt32, "uint32"),
    integer<std::int32_t>(DataType::Int32, "int32"),
    integer<std::int64_t>(DataType::Int64, "int64"),
    TypeFacts{DataType::Float16, "float16", 2, {}},
    TypeFacts{DataType::BFloat16, "bfloat16", 2, {}},
    TypeFacts{DataType::Float32, "float32", 4, {}},
};

const TypeFacts& facts(DataType type) {
    for (const TypeFacts& entry : kTypes) {
        if (entry.type == type) {
            return entry;
        }
    }
    fail(ErrorKind::InvalidArgument, "{} is not a data type", static_cast<int>(type));
}

constexpr std::int64_t kHuge = std::int64_t{1} << 59;

std::int64_t saturating_product(std::int64_t a, std::int64_t b) {
    std::int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? kHuge : std::min(product, kHuge);
}

void validate_strides(const TensorInfo& tensor) {
    if (tensor.role == TensorRole::Constant || tensor.role == TensorRole::Intermediate) {
        fail(ErrorKind::InvalidArgument,
             "tensor '{}' has strides, which only inputs, outputs and states may have",
             tensor.name);
    }
    const auto out_of_range = [](std::int64_t s) { return s < 0 || s > kMaxTensorBytes; };
    if (tensor.strides.size() != tensor.shape.size() ||
        std::ranges::any_of(tensor.strides, out_of_range)) {
        fail(ErrorKind::InvalidArgument,
             "tensor '{}' of shape {} has strides {}: it needs one from 0 to {} for each dimension",
             tensor.name, to_string(tensor.shape), to_string(tensor.strides), kMaxTensorBytes);
    }
    if (tensor.role == TensorRole::Input || element_count(tensor.shape) == 0) {
        return;
    }
    std::vector<std::size_t> order(tensor.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t d) { return tensor.strides[d]; });
    std::int64_t span = 1;
    for (const std::size_t d : order) {
        if (tensor.shape[d] > 1 && tensor.strides[d] < span) {
            fail(ErrorKind::InvalidArgument,
                 "tensor '{}' is written, but its strides {} make elements overlap", tensor.name,
                 to_string(tensor.strides));
        }
        span += saturating_product(tensor.shape[d] - 1, tensor.strides[d]);
    }
}

void validate_quantization(const TensorInfo& tensor) {
    const Quantization& q = tensor.quantization;
    const auto reject = [&](const std::string& why) {
        fail(ErrorKind::InvalidArgument, "tensor '{}' {}", tensor.name, why);
    };
    if (q.zero_points.size() != q.scales.size()) {
        reject(
            fmt::format("has {} scales but {} zero points", q.scales.size(), q.zero_points.size()));
    }
    if (!q.present()) {
        return;
    }
    if (is_float(tensor.type) || tensor.type == DataType::Bool) {
        reject(fmt::format("is {}, which cannot be quantized", name_of(tensor.type)));
    }
    if (q.per_channel() && (q.axis < 0 || q.axis >= std::ssize(tensor.shape) ||
                            tensor.shape[q.axis] != std::ssize(q.scales))) {
        reject(fmt::format("of shape {} has {} scales along axis {}", to_string(tensor.shape),
                           q.scales.size(), q.axis));
    }
    for (const float scale : q.scales) {
        // Converters give a channel of all-zero weights the scale 0.
        if (!std::isfinite(scale) || scale < 0 || (scale == 0 && !q.per_channel())) {
            reject(fmt::format("has the scale {}, which is not a positive number", scale));
        }
    }
    const IntegerRange range = range_of(tensor.type);
    for (const std::int32_t zero_point : q.zero_points) {
        if (zero_point < range.min || zero_point > range.max) {
            reject(fmt::format("has the zero point {}, which {} cannot hold", zero_point,
                               name_of(tensor.type)));
        }
    }
}

}  // namespace

bool is_valid(DataType type) {
    return std::ranges::find(kTypes, type, &TypeFacts::type) != kTypes.end();
}

bool is_float(DataType type) {
    return type == DataType::Float16 || type == DataType::BFloat16 || type == DataType::Float32;
}

std::int64_t size_of(DataType type) {
    return facts(type).size;
}

std::string_view name_of(DataType type) {
    return facts(type).name;
}

IntegerRange range_of(DataType integer_type) {
    return facts(integer_type).range;
}

std::int64_t element_count(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, saturating_product);
}

Strides dense_strides(const Shape& shape) {
    Strides strides(shape.size(), 1);
    for (std::size_t d = shape.size(); d-- > 1;) {
        strides[d - 1] = saturating_product(strides[d], shape[d]);
    }
    return strides;
}

std::string to_string(const Shape& shape) {
    std::string text = "[";
    for (const std::int64_t extent : shape) {
        text += fmt::format("{}{}", text.size() > 1 ? ", " : "", extent);
    }
    return text + "]";
}

std::string to_string(const ShapeRange& range) {
    std::string text = "[";
    for (std::size_t d = 0; d < range.most.size(); ++d) {
        const std::string from =
            range.least[d] == range.most[d] ? "" : fmt::format("{}..", range.least[d]);
        text += fmt::format("{}{}{}", d > 0 ? ", " : "", from, range.most[d]);
    }
    return text + "]";
}

std::int64_t TensorInfo::byte_size() const {
    std::int64_t elements = element_count(shape);
    if (elements != 0 && !strides.empty()) {
        elements = 1;
        for (std::size_t d = 0; d < shape.size(); ++d) {
            elements += saturating_product(shape[d] - 1, strides[d]);
        }
    }
    return saturating_product(elements, size_of(type));
}

void TensorInfo::validate() const {
    if (role > TensorRole::Variable) {
        fail(ErrorKind::InvalidArgument, "tensor '{}' has the unknown role {}", name,
             static_cast<int>(role));
    }
    if (shape.size() > kMaxRank) {
        fail(ErrorKind::Unsupported, "tensor '{}' has {} dimensions; the limit is {}", name,
             shape.size(), kMaxRank);
    }
    // An empty tensor's other extents count too, so that products of them cannot overflow.
    std::int64_t bytes = size_of(type);
    for (const std::int64_t extent : shape) {
        if (extent < 0) {
            fail(ErrorKind::InvalidArgument, "tensor '{}' has a negative extent in its shape {}",
                 name, to_string(shape));
        }
        bytes = saturating_product(bytes, std::max<std::int64_t>(extent, 1));
    }
    if (!strides.empty()) {
        validate_strides(*this);
    }
    if (std::max(bytes, byte_size()) > kMaxTensorBytes) {
        fail(ErrorKind::Unsupported, "tensor '{}' of shape {} is over the limit of {} GiB", name,
             to_string(shape), kMaxTensorBytes >> 30);
    }
    validate_quantization(*this);
}

}  // namespace npu::umd
