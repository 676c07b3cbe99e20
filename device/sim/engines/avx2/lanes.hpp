// SPDX-License-Identifier: MIT
// Sixteen 32-bit values at a time, and how elements are loaded into them.
#pragma once

#include <hw/commands.h>
#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "device/sim/engines/elements.hpp"
#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/isa.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

inline constexpr std::uint32_t kLanes = 16;
inline constexpr std::size_t kVectorBytes = 32;

// int32 or fp32 values, according to the command.
struct alignas(64) Lanes {
    __m256i half[2];
};

using WideLanes = std::array<std::int64_t, kLanes>;

inline std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
    return npu_divide_up(value, multiple) * multiple;
}

inline __m256i load256(const std::byte* from) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}

inline __m128i load128(const std::byte* from) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
}

inline void store256(std::byte* to, __m256i value) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), value);
}

inline __m256 as_floats(__m256i bits) {
    return _mm256_castsi256_ps(bits);
}

inline __m256i as_bits(__m256 floats) {
    return _mm256_castps_si256(floats);
}

// Stores the first `size` bytes, at most all of them.
[[gnu::always_inline]] inline void store_prefix(std::byte* to, __m128i value, std::size_t size) {
    if (size >= sizeof value) [[likely]] {
        return _mm_storeu_si128(reinterpret_cast<__m128i*>(to), value);
    }
    // The size does not change within a loop, and compilers would copy the loop for each one.
    asm volatile("" : "+r"(size));
    std::uint64_t word = _mm_cvtsi128_si64(value);
    if ((size & 8) != 0) {
        write(to, word);
        word = _mm_extract_epi64(value, 1);
        to += 8;
    }
    if ((size & 4) != 0) {
        write<std::uint32_t>(to, word);
        word >>= 32;
        to += 4;
    }
    if ((size & 2) != 0) {
        write<std::uint16_t>(to, word);
        word >>= 16;
        to += 2;
    }
    if ((size & 1) != 0) {
        write<std::uint8_t>(to, word);
    }
}

[[gnu::always_inline]] inline void store_prefix(std::byte* to, __m256i value, std::size_t size) {
    if (size >= sizeof value) {
        return store256(to, value);
    }
    store_prefix(to, _mm256_castsi256_si128(value), size);
    if (size > 16) {
        store_prefix(to + 16, _mm256_extracti128_si256(value, 1), size - 16);
    }
}

// A vector may be loaded past the elements that are wanted, but never past the end of the operand:
// what follows may be outside SRAM, or being written by another thread. This reads `Size` bytes,
// as zeros from `end` on.
template <std::size_t Size>
class Bounded {
public:
    Bounded(const std::byte* from, const std::byte* end) : data_(from) {
        if (end - from < static_cast<std::ptrdiff_t>(Size)) [[unlikely]] {
            copy_ = {};
            std::memcpy(copy_.data(), from, std::max<std::ptrdiff_t>(end - from, 0));
            data_ = copy_.data();
        }
    }
    Bounded(const Bounded&) = delete;

    const std::byte* data() const { return data_; }

private:
    const std::byte* data_;
    std::array<std::byte, Size> copy_;
};

inline const std::byte* end_of(Sram sram, const npu_feature_map& map, ElementType type) {
    return sram.pixel(map, map.height - 1, map.width - 1) + map.channels * size_of(type);
}

template <ElementType Type>
using TypeTag = std::integral_constant<ElementType, Type>;

template <ElementType Type>
inline constexpr bool kIsFloat =
    Type == NPU_TYPE_F16 || Type == NPU_TYPE_BF16 || Type == NPU_TYPE_F32;

template <ElementType Type>
inline constexpr std::size_t kSize = Type <= NPU_TYPE_I8                            ? 1
                                     : Type == NPU_TYPE_I32 || Type == NPU_TYPE_F32 ? 4
                                                                                    : 2;

// Calls body with the TypeTag of a type of number that load8 takes, and says whether it is one.
template <typename Body>
bool with_lane_type(ElementType type, Body body) {
    switch (type) {
    case NPU_TYPE_U8: body(TypeTag<NPU_TYPE_U8>{}); return true;
    case NPU_TYPE_I8: body(TypeTag<NPU_TYPE_I8>{}); return true;
    case NPU_TYPE_I16: body(TypeTag<NPU_TYPE_I16>{}); return true;
    case NPU_TYPE_I32: body(TypeTag<NPU_TYPE_I32>{}); return true;
    case NPU_TYPE_F16: body(TypeTag<NPU_TYPE_F16>{}); return true;
    case NPU_TYPE_BF16: body(TypeTag<NPU_TYPE_BF16>{}); return true;
    case NPU_TYPE_F32: body(TypeTag<NPU_TYPE_F32>{}); return true;
    default: return false;
    }
}

// Eight elements as int32 or fp32.
template <ElementType Type>
__m256i load8(const std::byte* from) {
    if constexpr (Type == NPU_TYPE_U8) {
        return _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(read<std::int64_t>(from)));
    } else if constexpr (Type == NPU_TYPE_BOOL) {
        return _mm256_min_epi32(load8<NPU_TYPE_U8>(from), _mm256_set1_epi32(1));
    } else if constexpr (Type == NPU_TYPE_I8) {
        return _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(read<std::int64_t>(from)));
    } else if constexpr (Type == NPU_TYPE_I16) {
        return _mm256_cvtepi16_epi32(load128(from));
    } else if constexpr (Type == NPU_TYPE_F16) {
        return as_bits(_mm256_cvtph_ps(load128(from)));
    } else if constexpr (Type == NPU_TYPE_BF16) {
        return _mm256_slli_epi32(_mm256_cvtepu16_epi32(load128(from)), 16);
    } else {
        return load256(from);
    }
}

template <ElementType Type>
[[gnu::always_inline]] inline Lanes load16(const std::byte* from, const std::byte* end) {
    const Bounded<kLanes * kSize<Type>> source(from, end);
    return {{load8<Type>(source.data()), load8<Type>(source.data() + 8 * kSize<Type>)}};
}

inline void convert_to_floats(std::span<Lanes> values) {
    for (Lanes& lanes : values) {
        for (__m256i& half : lanes.half) {
            half = as_bits(_mm256_cvtepi32_ps(half));
        }
    }
}

// Lane `index` of an array of Lanes.
template <typename T>
T lane(const Lanes* lanes, std::size_t index) {
    return read<T>(reinterpret_cast<const std::byte*>(lanes) + index * sizeof(T));
}

template <typename T>
void set_lane(Lanes* lanes, std::size_t index, T value) {
    write(reinterpret_cast<std::byte*>(lanes) + index * sizeof(T), value);
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
