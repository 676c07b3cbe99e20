// SPDX-License-Identifier: MIT
// The MAC engine's inputs and weights as the multipliers take them.
#pragma once

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/simd/elements.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Products are taken in steps of 32 bits along k. Each value is the size of a factor.
enum class Factors {
    Quads = 1,    // unsigned input bytes and signed weight bytes, where the host multiplies those
    Pairs = 2,    // int16, less the zero point
    Singles = 4,  // fp32
};

inline constexpr std::size_t kStepBytes = 4;

// This many steps of pairs cannot overflow 32 bits, unless both operands have 16.
inline constexpr std::size_t kExactSteps = 128;

inline bool fits_factor(ElementType type, std::int32_t zero_point) {
    return type != NPU_TYPE_I16 || zero_point == 0;
}

// Whether the factors of a command are floats or fit 16 bits, and 64-bit sums can be taken in
// parts.
inline bool has_narrow_factors(const npu_mac& mac) {
    if (mac.accumulator_type == NPU_TYPE_I64 && mac.weights.type == NPU_TYPE_I16) {
        return false;
    }
    return fits_factor(mac.input_type, mac.input_zero_point) &&
           fits_factor(mac.weights.type, mac.weights.zero_point);
}

inline Factors factors_of(const npu_mac& mac) {
    if (is_float(mac.input_type)) {
        return Factors::Singles;
    }
    const bool bytes = is_8_bit_integer(mac.input_type) && mac.accumulator_type == NPU_TYPE_I32 &&
                       mac.weights.type != NPU_TYPE_I16;
    return kIsAvx512 && bytes ? Factors::Quads : Factors::Pairs;
}

inline std::size_t factor_size(const npu_mac& mac) {
    return static_cast<std::size_t>(factors_of(mac));
}

// In quads, an operand of the other kind has its top bit flipped, which moves it and its zero point
// by 128. The zero points then come out of the sum, exactly, since int32 wraps:
//
//     sum((a - za) * (w - zw)) = sum(a * w) - zw * sum(a) - za * (sum(w) - K * zw)
//
// With other factors all four fields are zero.
struct QuadOffsets {
    explicit QuadOffsets(const npu_mac& mac) {
        if (factors_of(mac) == Factors::Quads) {
            input_flip = mac.input_type == NPU_TYPE_I8 ? 128 : 0;
            weight_flip = mac.weights.type == NPU_TYPE_U8 ? 128 : 0;
            input_zero_point = mac.input_zero_point + input_flip;
            weight_zero_point = mac.weights.zero_point - weight_flip;
        }
    }

    std::uint8_t input_flip = 0;
    std::uint8_t weight_flip = 0;
    std::int32_t input_zero_point = 0;
    std::int32_t weight_zero_point = 0;
};

// Adds one step's products to each lane. With intrinsics, gcc copies each accumulator from register
// to register at every step.
template <Factors Kind, typename V>
HWY_INLINE V multiply_add(V sum, V input, V weights) {
    const hn::DFromV<V> d;
#if HWY_ARCH_X86
    if constexpr (Kind == Factors::Singles) {
        asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(input.raw), "v"(weights.raw));
        return sum;
    }
    if constexpr (Kind == Factors::Quads && kIsAvx512) {
        asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(input.raw), "v"(weights.raw));
        return sum;
    }
#endif
    if constexpr (Kind == Factors::Singles) {
        sum = as<std::int32_t>(hn::MulAdd(as<float>(input), as<float>(weights), as<float>(sum)));
    } else if constexpr (Kind == Factors::Quads) {
        sum = hn::SumOfMulQuadAccumulate(d, as<std::uint8_t>(input), as<std::int8_t>(weights), sum);
    } else {
        sum = hn::Add(
            sum, hn::WidenMulPairwiseAdd(d, as<std::int16_t>(input), as<std::int16_t>(weights)));
        pin(sum);
    }
    return sum;
}

// Turns elements of an operand that ends at `end` into pairs or floats.
template <ElementType Type>
class Widener {
public:
    static constexpr std::size_t kFactorSize = kIsFloat<Type> ? 4 : 2;
    static constexpr std::size_t kPerVector = kVectorBytes / kFactorSize;
    static constexpr std::size_t kSourceBytes = kPerVector * kSize<Type>;

    Widener(std::int32_t zero_point, const std::byte* end)
        : zero_point_(static_cast<std::int16_t>(zero_point)), end_(end) {}

    // A vector of words of factors, from elements that are all inside the operand.
    template <typename D>
    HWY_INLINE hn::Vec<D> inner(D d, const std::byte* from) const {
        if constexpr (kIsFloat<Type> || Type == NPU_TYPE_I16) {
            return load_elements < kIsFloat<Type> ? Type : ElementType{NPU_TYPE_I32} > (d, from);
        } else {
            const hn::Repartition<std::int16_t, D> halves;
            return hn::BitCast(
                d, hn::Sub(load_elements<Type>(halves, from), hn::Set(halves, zero_point_)));
        }
    }

    template <typename D>
    HWY_INLINE hn::Vec<D> vector(D d, const std::byte* from) const {
        return inner(d, Bounded<D().MaxBytes() / kFactorSize * kSize<Type>>(from, end_).data());
    }

    bool holds(const std::byte* last, std::size_t bytes) const {
        return end_ - last >= static_cast<std::ptrdiff_t>(bytes);
    }

    // Widens `runs` runs of `count` elements, `stride` bytes apart, to `pitch` bytes apart. It
    // writes whole vectors, so rubbish follows the factors of each.
    HWY_INLINE void widen(const std::byte* from, std::size_t count, std::byte* to,
                          std::size_t runs = 1, std::size_t stride = 0,
                          std::size_t pitch = 0) const {
        const std::size_t vectors = npu_divide_up(count, kPerVector);
        if (runs != 0 && !holds(from, (runs - 1) * stride + vectors * kSourceBytes)) [[unlikely]] {
            return widen_near_end(from, vectors, to, runs, stride, pitch);
        }
        const Widener local = *this;  // which the stores cannot alias
        switch (vectors) {
        case 1: return local.widen_inside(from, 1, to, runs, stride, pitch);
        case 2: return local.widen_inside(from, 2, to, runs, stride, pitch);
        case 4: return local.widen_inside(from, 4, to, runs, stride, pitch);
        default: return local.widen_inside(from, vectors, to, runs, stride, pitch);
        }
    }

private:
    HWY_INLINE void widen_inside(const std::byte* from, std::size_t vectors, std::byte* to,
                                 std::size_t runs, std::size_t stride, std::size_t pitch) const {
        for (std::size_t run = 0; run < runs; ++run) {
            for (std::size_t i = 0; i < vectors; ++i) {
                store(to + run * pitch + i * kVectorBytes,
                      inner(kOf<std::int32_t>, from + run * stride + i * kSourceBytes));
            }
        }
    }

    HWY_NOINLINE void widen_near_end(const std::byte* from, std::size_t vectors, std::byte* to,
                                     std::size_t runs, std::size_t stride,
                                     std::size_t pitch) const {
        for (std::size_t run = 0; run < runs; ++run) {
            for (std::size_t i = 0; i < vectors; ++i) {
                store(to + run * pitch + i * kVectorBytes,
                      vector(kOf<std::int32_t>, from + run * stride + i * kSourceBytes));
            }
        }
    }

    std::int16_t zero_point_;
    const std::byte* end_;
};

// Calls body with the operand's Widener.
template <typename Body>
void with_widener(ElementType type, std::int32_t zero_point, const std::byte* end, Body body) {
    with_lane_type(type, [&]<ElementType Type>(TypeTag<Type>) {
        if constexpr (Type != NPU_TYPE_I32) {
            body(Widener<Type>(zero_point, end));
        }
    });
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
