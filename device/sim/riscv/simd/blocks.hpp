// SPDX-License-Identifier: MIT
// The fast path goes through a group of registers in blocks of a fixed number of elements. It reads
// whole blocks, even past vl: a group is always a whole number of them.
#pragma once

#include <algorithm>

#include "device/sim/engines/simd/lanes.hpp"
#include "device/sim/riscv/vector/registers.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::riscv::NPU_TARGET {

namespace hn = hwy::HWY_NAMESPACE;
using sim::NPU_TARGET::kOf;
using sim::NPU_TARGET::kVectorBytes;
using sim::NPU_TARGET::load;
using sim::NPU_TARGET::store;

template <typename T>
inline constexpr Word kLanesOf = kVectorBytes / sizeof(T);

// A host vector of the narrowest operand, and at least a byte of a mask.
template <typename Narrowest>
inline constexpr Word kBlockOf = std::max(kLanesOf<Narrowest>, 8U);

template <Word Count>
using BitsFor = hwy::UnsignedFromSize<Count / 8>;

template <typename T>
HWY_INLINE auto mask_from(std::uint64_t lanes) {
    return hn::LoadMaskBits(kOf<T>, reinterpret_cast<const std::uint8_t*>(&lanes));
}

// Results are gathered here, where the compiler can see that they overwrite no operand.
template <typename T, Word Count>
struct Block {
    using Bits = BitsFor<Count>;

    alignas(64) T elements[Count];

    HWY_INLINE auto vector(Word first) const { return hn::Load(kOf<T>, elements + first); }

    HWY_INLINE void store_to(std::byte* to) const {
        for (Word at = 0; at < Count; at += kLanesOf<T>) {
            store(to + at * sizeof(T), vector(at));
        }
    }

    HWY_INLINE void merge_into(std::byte* to, Bits chosen) const {
        // A block of wide results may be longer than their group.
        for (Word at = 0; at < Count && (at == 0 || chosen >> at != 0); at += kLanesOf<T>) {
            std::byte* place = to + at * sizeof(T);
            store(place,
                  hn::IfThenElse(mask_from<T>(chosen >> at), vector(at), load(kOf<T>, place)));
        }
    }

    // Of elements that are all ones or all zeros.
    HWY_INLINE Bits as_bits() const {
        std::uint64_t all = 0;
        for (Word at = 0; at < Count; at += kLanesOf<T>) {
            std::uint64_t part = 0;
            hn::StoreMaskBits(kOf<T>, hn::MaskFromVec(vector(at)),
                              reinterpret_cast<std::uint8_t*>(&part));
            all |= part << at;
        }
        return all;
    }
};

}  // namespace npu::sim::riscv::NPU_TARGET
HWY_AFTER_NAMESPACE();
