// SPDX-License-Identifier: MIT
// Sixteen 32-bit values at a time, in as many of the host's vectors as that takes.
//
// These sources are built once for each instruction set, into the namespace NPU_TARGET. Only the
// code between HWY_BEFORE_NAMESPACE and its end may use that set, and no #include goes there.
// Compiling whole files with -mavx2 would let the linker pick such a copy of an inline function for
// every caller.
#pragma once

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <type_traits>

#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/spec.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// For a loop over an array that is meant to live in registers. Sanitizers instrument each copy of
// the body, and would take a minute over one kernel.
#ifdef NPU_SANITIZED
#define NPU_UNROLL(count)
#else
#define NPU_UNROLL(count) HWY_PRAGMA(GCC unroll count)
#endif

namespace hn = hwy::HWY_NAMESPACE;

// Highway names a vector's type by a tag.
template <typename T>
inline constexpr hn::ScalableTag<T> kOf;
using Ints = hn::Vec<hn::ScalableTag<std::int32_t>>;
using Floats = hn::Vec<hn::ScalableTag<float>>;
using Bytes = hn::Vec<hn::ScalableTag<std::uint8_t>>;

inline constexpr std::uint32_t kLanes = 16;
inline constexpr std::size_t kVectorBytes = sizeof(Ints);
inline constexpr std::uint32_t kVectorLanes = kVectorBytes / 4;
inline constexpr std::size_t kParts = kLanes / kVectorLanes;
inline constexpr bool kIsAvx512 = HWY_TARGET == HWY_AVX3_DL;

// int32 or fp32 values, according to the command.
struct alignas(64) Lanes {
    Ints part[kParts];
};

using WideLanes = std::array<std::int64_t, kLanes>;

inline std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
    return npu_divide_up(value, multiple) * multiple;
}

// The same bits as lanes of another type.
template <typename T, typename V>
HWY_INLINE auto as(V vector) {
    return hn::BitCast(hn::Repartition<T, hn::DFromV<V>>(), vector);
}

template <typename T>
HWY_INLINE auto all(T value) {
    return hn::Set(kOf<T>, value);
}

HWY_INLINE Lanes spread(std::int32_t value) {
    Lanes lanes;
    for (Ints& part : lanes.part) {
        part = all(value);
    }
    return lanes;
}

// On NEON, `{}` leaves a vector uninitialised. So zeros come from all(), from spread() or from
// this.
template <typename V, std::size_t Count>
HWY_INLINE void clear(V (&vectors)[Count]) {
    for (V& vector : vectors) {
        if constexpr (std::is_same_v<V, Lanes>) {
            vector = spread(0);
        } else {
            vector = hn::Zero(hn::DFromV<V>());
        }
    }
}

// These go by way of bytes, which may alias anything.
template <typename D>
HWY_INLINE hn::Vec<D> load(D d, const void* from) {
    return hn::BitCast(
        d, hn::LoadU(hn::Repartition<std::uint8_t, D>(), static_cast<const std::uint8_t*>(from)));
}

HWY_INLINE Ints load(const void* from) {
    return load(kOf<std::int32_t>, from);
}

template <typename V>
HWY_INLINE void store(void* to, V vector) {
    const auto bytes = as<std::uint8_t>(vector);
    hn::StoreU(bytes, hn::DFromV<decltype(bytes)>(), static_cast<std::uint8_t*>(to));
}

// Reads no more than `size` bytes, and gives zeros after them.
template <typename D>
HWY_INLINE hn::Vec<D> load_prefix(D d, const void* from, std::size_t size) {
    return hn::BitCast(d, hn::LoadN(hn::Repartition<std::uint8_t, D>(),
                                    static_cast<const std::uint8_t*>(from), size));
}

// Stores the first `size` bytes, at most all of them.
template <typename V>
HWY_INLINE void store_prefix(void* to, V vector, std::size_t size) {
    const auto bytes = as<std::uint8_t>(vector);
    const hn::DFromV<decltype(bytes)> d;
    if (size >= hn::Lanes(d)) [[likely]] {
        return store(to, bytes);
    }
    // The size does not change within a loop, and compilers would copy the loop for each one.
    asm volatile("" : "+r"(size));
    hn::StoreN(bytes, d, static_cast<std::uint8_t*>(to), size);
}

// Makes the compiler have the value in a register here. Left to itself, it puts additions off and
// spills their terms meanwhile, or loads an operand twice.
template <typename V>
HWY_INLINE void pin([[maybe_unused]] V& vector) {
#if HWY_ARCH_X86
    asm("" : "+v"(vector.raw));
#endif
}

// a > b ? a : b, and a < b ? a : b. Only x86's instructions treat NaNs and zeros just so.
template <typename V>
HWY_INLINE V greater(V a, V b) {
    return HWY_ARCH_X86 || !hwy::IsFloat<hn::TFromV<V>>() ? hn::Max(a, b)
                                                          : hn::IfThenElse(hn::Gt(a, b), a, b);
}

template <typename V>
HWY_INLINE V lesser(V a, V b) {
    return HWY_ARCH_X86 || !hwy::IsFloat<hn::TFromV<V>>() ? hn::Min(a, b)
                                                          : hn::IfThenElse(hn::Lt(a, b), a, b);
}

template <typename V>
HWY_INLINE V with_plain_nans(V floats) {
    return hn::IfThenElse(hn::IsNaN(floats),
                          hn::Set(hn::DFromV<V>(), std::bit_cast<float>(kNanBits)), floats);
}

// Adds the upper half to the lower until `Count` lanes are left.
template <std::size_t Count, typename V>
HWY_INLINE auto add_halves(V vector) {
    if constexpr (hn::MaxLanes(hn::DFromV<V>()) == Count) {
        return vector;
    } else {
        const hn::Half<hn::DFromV<V>> half;
        return add_halves<Count>(hn::Add(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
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

// Writes whole vectors, so rubbish follows.
inline void fill(std::byte* to, std::size_t size, Bytes value) {
    for (std::size_t done = 0; done < size; done += kVectorBytes) {
        store(to + done, value);
        asm volatile("");  // or the loop becomes a call
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
