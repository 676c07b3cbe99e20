// SPDX-License-Identifier: MIT
// Element types, and how one element is read and written.
#pragma once

#include <hw/commands.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "spec/float16.hpp"

namespace npu::spec {

// An enum npu_type as a descriptor holds it.
using ElementType = std::uint8_t;

// Holds any sum of a few products of 64-bit and 32-bit fields.
using Int128 = __int128;

inline std::uint32_t size_of(ElementType type) {
    return npu_type_bits(type) / 8;
}

inline bool is_float(ElementType type) {
    return type == NPU_TYPE_F16 || type == NPU_TYPE_BF16 || type == NPU_TYPE_F32;
}

inline bool is_8_bit_integer(ElementType type) {
    return type == NPU_TYPE_U8 || type == NPU_TYPE_I8;
}

struct IntegerRange {
    std::int64_t min;
    std::int64_t max;

    bool contains(std::int64_t value) const { return min <= value && value <= max; }
};

// For a float type this is just 0, its only zero point.
inline IntegerRange range_of(ElementType type) {
    switch (type) {
    case NPU_TYPE_BOOL: return {0, 1};
    case NPU_TYPE_I4: return {-8, 7};
    case NPU_TYPE_U8: return {0, UINT8_MAX};
    case NPU_TYPE_I8: return {INT8_MIN, INT8_MAX};
    case NPU_TYPE_U16: return {0, UINT16_MAX};
    case NPU_TYPE_I16: return {INT16_MIN, INT16_MAX};
    case NPU_TYPE_U32: return {0, UINT32_MAX};
    case NPU_TYPE_I32: return {INT32_MIN, INT32_MAX};
    case NPU_TYPE_I64: return {INT64_MIN, INT64_MAX};
    default: return {0, 0};
    }
}

template <typename T>
T read(const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <typename T>
void write(std::byte* to, T value) {
    std::memcpy(to, &value, sizeof value);
}

inline std::int64_t read_integer(const std::byte* from, ElementType type) {
    switch (type) {
    case NPU_TYPE_BOOL: return read<std::uint8_t>(from) != 0;
    case NPU_TYPE_U8: return read<std::uint8_t>(from);
    case NPU_TYPE_I8: return read<std::int8_t>(from);
    case NPU_TYPE_U16: return read<std::uint16_t>(from);
    case NPU_TYPE_I16: return read<std::int16_t>(from);
    case NPU_TYPE_U32: return read<std::uint32_t>(from);
    case NPU_TYPE_I32: return read<std::int32_t>(from);
    default: return read<std::int64_t>(from);
    }
}

// Element `index` of an array of NPU_TYPE_I4.
inline std::int64_t read_nibble(const std::byte* array, std::size_t index) {
    const int nibble = (read<std::uint8_t>(array + index / 2) >> (index % 2 * 4)) & 0xf;
    return nibble < 8 ? nibble : nibble - 16;
}

inline float read_float(const std::byte* from, ElementType type) {
    switch (type) {
    case NPU_TYPE_F16: return f16_to_float(read<std::uint16_t>(from));
    case NPU_TYPE_BF16: return bf16_to_float(read<std::uint16_t>(from));
    default: return read<float>(from);
    }
}

inline void write_integer(std::byte* to, ElementType type, std::int64_t value) {
    switch (npu_type_bits(type)) {
    case 8: return write<std::uint8_t>(to, type == NPU_TYPE_BOOL ? value != 0 : value);
    case 16: return write<std::uint16_t>(to, value);
    case 32: return write<std::uint32_t>(to, value);
    default: return write(to, value);
    }
}

inline void write_float(std::byte* to, ElementType type, float value) {
    switch (type) {
    case NPU_TYPE_F16: return write(to, float_to_f16(value));
    case NPU_TYPE_BF16: return write(to, float_to_bf16(value));
    default: return write(to, float_to_f32(value));
    }
}

// The fp32 in the low half of a descriptor's field.
inline float float_field(std::int64_t field) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(field));
}

// Calls body with a zero of the C++ type that stands for a compute or accumulator type.
template <typename Body>
auto with_compute_type(ElementType type, Body body) {
    switch (type) {
    case NPU_TYPE_I32: return body(std::int32_t{});
    case NPU_TYPE_I64: return body(std::int64_t{});
    default: return body(float{});
    }
}

}  // namespace npu::spec
