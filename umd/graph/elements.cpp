// SPDX-License-Identifier: MIT
#include "umd/graph/elements.hpp"

#include <fp16.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace npu::umd {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T load(const std::byte* element) {
    T value;
    std::memcpy(&value, element, sizeof value);
    return value;
}

std::uint16_t to_bfloat16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if (std::isnan(value)) {
        return (bits >> 16) | 0x40;
    }
    return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

}  // namespace

std::int64_t load_integer(DataType integer_type, const std::byte* element) {
    switch (integer_type) {
    case DataType::Bool: return load<std::uint8_t>(element) != 0;
    case DataType::UInt8: return load<std::uint8_t>(element);
    case DataType::Int8: return load<std::int8_t>(element);
    case DataType::UInt16: return load<std::uint16_t>(element);
    case DataType::Int16: return load<std::int16_t>(element);
    case DataType::UInt32: return load<std::uint32_t>(element);
    case DataType::Int32: return load<std::int32_t>(element);
    default: return load<std::int64_t>(element);
    }
}

float load_real(DataType type, const std::byte* element) {
    switch (type) {
    case DataType::Float16: return fp16_ieee_to_fp32_value(load<std::uint16_t>(element));
    case DataType::BFloat16:
        return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(element)} << 16);
    case DataType::Float32: return load<float>(element);
    default: return static_cast<float>(load_integer(type, element));
    }
}

void store_integer(DataType integer_type, std::byte* element, std::int64_t value) {
    if (integer_type == DataType::Bool) {
        value = value != 0;
    }
    std::memcpy(element, &value, size_of(integer_type));
}

void store_real(DataType float_type, std::byte* element, float value) {
    if (float_type == DataType::Float32) {
        std::memcpy(element, &value, sizeof value);
        return;
    }
    const std::uint16_t bits =
        float_type == DataType::Float16 ? fp16_ieee_from_fp32_value(value) : to_bfloat16(value);
    std::memcpy(element, &bits, sizeof bits);
}

Integers integer_values(const Tensor& constant) {
    const std::int64_t size = size_of(constant.type);
    Integers values(element_count(constant.shape));
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = load_integer(constant.type, &constant.data.bytes[i * size]);
    }
    return values;
}

std::vector<float> real_values(const TensorInfo& info, std::span<const std::byte> data) {
    const Quantization& q = info.quantization;
    const std::int64_t size = size_of(info.type);
    const std::int64_t inner = q.per_channel() ? dense_strides(info.shape)[q.axis] : 1;
    std::vector<float> values(element_count(info.shape));
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (q.present()) {
            const std::size_t channel = q.per_channel() ? i / inner % q.scales.size() : 0;
            const auto stored = static_cast<double>(load_integer(info.type, &data[i * size]));
            values[i] = q.scales[channel] * static_cast<float>(stored - q.zero_points[channel]);
        } else {
            values[i] = load_real(info.type, &data[i * size]);
        }
    }
    return values;
}

SharedBytes pack_integers(DataType integer_type, std::span<const std::int64_t> values) {
    const std::int64_t size = size_of(integer_type);
    std::vector<std::byte> bytes(values.size() * size);
    for (std::size_t i = 0; i < values.size(); ++i) {
        store_integer(integer_type, &bytes[i * size], values[i]);
    }
    return SharedBytes::own(std::move(bytes));
}

SharedBytes pack_reals(DataType float_type, std::span<const float> values) {
    const std::int64_t size = size_of(float_type);
    std::vector<std::byte> bytes(values.size() * size);
    for (std::size_t i = 0; i < values.size(); ++i) {
        store_real(float_type, &bytes[i * size], values[i]);
    }
    return SharedBytes::own(std::move(bytes));
}

}  // namespace npu::umd
