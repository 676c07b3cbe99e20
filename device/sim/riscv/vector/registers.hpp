// SPDX-License-Identifier: MIT
// Elements of vector registers, one at a time.
#pragma once

#include <algorithm>

#include "device/sim/riscv/context.hpp"

namespace npu::sim::riscv {

template <int Width>
using Element = std::conditional_t<Width <= 0, std::uint8_t,
                                   std::conditional_t<Width == 1, std::uint16_t, Word>>;

// Calls `function` with a zero of the unsigned type of that width.
template <typename Function>
[[gnu::always_inline]] inline auto with_type(int width, Function function) {
    return width == 0   ? function(Element<0>{})
           : width == 1 ? function(Element<1>{})
                        : function(Element<2>{});
}

inline Word get_element(const std::byte* group, int width, Word index) {
    return with_type(width, [&](auto type) -> Word { return get<decltype(type)>(group, index); });
}

inline void put_element(std::byte* group, int width, Word index, Word value) {
    with_type(width, [&](auto type) { put<decltype(type)>(group, index, value); });
}

inline bool get_bit(const std::byte* mask, Word index) {
    return (get<std::uint8_t>(mask, index / 8) >> index % 8 & 1) != 0;
}

inline void put_bit(std::byte* mask, Word index, bool value) {
    const std::byte bit = std::byte{1} << index % 8;
    mask[index / 8] = value ? mask[index / 8] | bit : mask[index / 8] & ~bit;
}

// Which elements an instruction works on.
class Active {
public:
    Active(const Context& context, bool masked)
        : mask_(context.group(0)), masked_(masked), end_(context.hart.vl) {}

    Word end() const { return end_; }
    // Of an index before the end.
    bool has(Word index) const { return !masked_ || get_bit(mask_, index); }

    bool has_all() const {
        std::uint64_t missing = 0;
        for (Word first = 0; masked_ && first < end_; first += 64) {
            missing |= ~get<std::uint64_t>(mask_ + first / 8) << (64 - std::min(end_ - first, 64U));
        }
        return missing == 0;
    }

    // A bit for each element from `first`, which is before the end and a multiple of their number.
    template <typename Bits>
    [[gnu::always_inline]] Bits from(Word first) const {
        constexpr auto kAll = static_cast<Bits>(~Bits{0});
        const Word left = end_ - first;
        const Bits in_body = left < 8 * sizeof(Bits) ? (Bits{1} << left) - 1 : kAll;
        return in_body & (masked_ ? get<Bits>(mask_ + first / 8) : kAll);
    }

private:
    const std::byte* mask_;
    bool masked_;
    Word end_;
};

}  // namespace npu::sim::riscv
