// SPDX-License-Identifier: MIT
#include "device/sim/engines/simd/widen_panel.hpp"

#include <algorithm>

#include "device/sim/engines/simd/transpose.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

// Where weights in one of the two plain layouts end.
const std::byte* end_of_weights(const Convolution& conv, const std::byte* weights) {
    const npu_weights& w = conv.mac.weights;
    const bool by_channel = w.layout == NPU_WEIGHTS_NK;
    const std::uint64_t rows = by_channel ? conv.output.channels : conv.depth();
    const std::uint64_t columns = by_channel ? conv.depth() : conv.output.channels;
    return weights + (rows - 1) * w.stride + columns * size_of(w.type);
}

// Each lane of `Bits`-bit integers gives a step for every two of them.
template <int Bits>
void widen_packed_integers(const std::byte* from, std::size_t rows, const npu_weights& weights,
                           Lanes* to) {
    // Made unsigned, they need no sign extended.
    const std::uint32_t flip = weights.type == NPU_TYPE_U8 ? 0
                               : Bits == 8                 ? 0x80808080
                                                           : 0x88888888;
    const auto zero_point =
        all(static_cast<std::int16_t>(weights.zero_point + (flip != 0 ? 1 << (Bits - 1) : 0)));
    constexpr int kSteps = 16 / Bits;
    for (std::size_t row = 0; row < rows; ++row, to += kSteps) {
        for (std::size_t p = 0; p < kParts; ++p, from += kVectorBytes) {
            auto rest = hn::Xor(load(kOf<std::uint32_t>, from), all(flip));
            NPU_UNROLL(4)
            for (int step = 0; step < kSteps; ++step, rest = hn::ShiftRight<2 * Bits>(rest)) {
                const auto pair = hn::OddEven(as<std::int16_t>(hn::ShiftLeft<16 - Bits>(rest)),
                                              as<std::int16_t>(rest));
                to[step].part[p] = as<std::int32_t>(
                    hn::Sub(hn::And(pair, all<std::int16_t>((1 << Bits) - 1)), zero_point));
            }
        }
    }
}

// Each lane of two 16-bit floats gives two steps.
template <ElementType Type>
void widen_packed_halves(const std::byte* from, std::size_t rows, Lanes* to) {
    for (std::size_t row = 0; row < rows; ++row, to += 2) {
        for (std::size_t p = 0; p < kParts; ++p, from += kVectorBytes) {
            const Ints low = load_elements<Type>(kOf<std::int32_t>, from);
            const Ints high = load_elements<Type>(kOf<std::int32_t>, from + kVectorBytes / 2);
            to[0].part[p] = hn::ConcatEven(kOf<std::int32_t>, high, low);
            to[1].part[p] = hn::ConcatOdd(kOf<std::int32_t>, high, low);
        }
    }
}

void widen_packed(const Convolution& conv, const std::byte* from, Lanes* to) {
    const npu_weights& weights = conv.mac.weights;
    const std::size_t rows = conv.panel_bytes() / Convolution::kPanelRowBytes;
    switch (weights.type) {
    case NPU_TYPE_F16: return widen_packed_halves<NPU_TYPE_F16>(from, rows, to);
    case NPU_TYPE_BF16: return widen_packed_halves<NPU_TYPE_BF16>(from, rows, to);
    case NPU_TYPE_I4: return widen_packed_integers<4>(from, rows, weights, to);
    case NPU_TYPE_U8:
    case NPU_TYPE_I8: return widen_packed_integers<8>(from, rows, weights, to);
    default: std::memcpy(to, from, conv.panel_bytes());
    }
}

template <ElementType Type>
void widen_nk(Widener<Type> widener, const Convolution& conv, const std::byte* weights,
              std::size_t first, Lanes* to) {
    constexpr std::size_t kPiece = 4 * kStepBytes / Widener<Type>::kFactorSize;
    const hn::Full128<std::int32_t> block;
    const std::size_t last = conv.output.channels - 1;
    const std::size_t stride = conv.mac.weights.stride;
    const std::size_t depth = conv.depth();
    for (std::size_t p = 0; p < kParts; ++p, first += kVectorLanes) {
        for (std::size_t k = 0; k < depth; k += kPiece) {
            const std::byte* from = weights + k * kSize<Type>;
            Ints steps[4];
            if (first + kVectorLanes - 1 <= last && k + kPiece <= depth) {
                take_columns(kOf<std::int32_t>, steps, [&](std::size_t i) {
                    return widener.inner(block, from + (first + i) * stride);
                });
            } else {
                std::byte pieces[kVectorLanes][4 * kStepBytes];
                for (std::size_t i = 0; i < kVectorLanes; ++i) {
                    store(pieces[i],
                          widener.vector(block, from + std::min(first + i, last) * stride));
                }
                load_columns(kOf<std::int32_t>, pieces[0], sizeof pieces[0], steps);
            }
            for (std::size_t i = 0; i < 4; ++i) {
                to[k / kPiece * 4 + i].part[p] = steps[i];
            }
        }
    }
}

template <ElementType Type>
void widen_kn(const Widener<Type>&, const Convolution& conv, const std::byte* weights,
              std::size_t first, Lanes* to) {
    const std::size_t stride = conv.mac.weights.stride;
    const std::size_t depth = conv.depth();
    const std::byte* end = end_of_weights(conv, weights);
    const auto row = [&](std::size_t k) {
        return load16<Type>(weights + first * kSize<Type> + std::min(k, depth - 1) * stride, end);
    };
    if constexpr (kIsFloat<Type>) {
        for (std::size_t k = 0; k < depth; ++k) {
            to[k] = row(k);
        }
    } else {
        const auto zero_point = all(static_cast<std::int16_t>(conv.mac.weights.zero_point));
        for (std::size_t k = 0; k < depth; k += 2) {
            const Lanes a = row(k);
            const Lanes b = row(k + 1);
            for (std::size_t p = 0; p < kParts; ++p) {
                const auto pair = hn::OddEven(as<std::int16_t>(hn::ShiftLeft<16>(b.part[p])),
                                              as<std::int16_t>(a.part[p]));
                to[k / 2].part[p] = as<std::int32_t>(hn::Sub(pair, zero_point));
            }
        }
    }
}

void widen_nibbles(const Convolution& conv, const std::byte* weights, std::size_t first,
                   Lanes* to) {
    const std::size_t width = std::min<std::size_t>(conv.output.channels - first, kLanes);
    for (std::size_t i = 0; i < width; ++i) {
        for (std::size_t k = 0; k < conv.depth(); ++k) {
            set_lane(to + k / 2, 2 * i + k % 2, conv.weight<std::int16_t>(weights, first + i, k));
        }
    }
}

void widen_stored(const Convolution& conv, const std::byte* weights, std::uint32_t panel,
                  Lanes* to) {
    const npu_weights& w = conv.mac.weights;
    const std::size_t first = panel * kLanes;
    if (w.layout == NPU_WEIGHTS_PACKED) {
        return widen_packed(conv, weights + panel * conv.panel_bytes(), to);
    }
    if (w.type == NPU_TYPE_I4) {
        return widen_nibbles(conv, weights, first, to);
    }
    with_widener(w.type, w.zero_point, end_of_weights(conv, weights), [&](const auto& widener) {
        if (w.layout == NPU_WEIGHTS_NK) {
            widen_nk(widener, conv, weights, first, to);
        } else {
            widen_kn(widener, conv, weights, first, to);
        }
    });
}

// Turns steps of two integer factors into steps of one float, from the last so as to stay in place.
void split_into_floats(Lanes* panel, std::size_t depth) {
    for (std::size_t step = npu_divide_up(depth, 2); step-- > 0;) {
        for (std::size_t p = 0; p < kParts; ++p) {
            const Ints pairs = panel[step].part[p];
            panel[2 * step].part[p] = hn::ShiftRight<16>(hn::ShiftLeft<16>(pairs));
            panel[2 * step + 1].part[p] = hn::ShiftRight<16>(pairs);
        }
    }
    convert_to_floats({panel, depth});
}

// Calls body(begin, end, scales, offsets) for each block of k. Adding -0 changes nothing, so that
// stands for the offsets if there are none.
template <ElementType Type, typename Body>
HWY_INLINE void for_each_block(const Convolution& conv, Sram sram, std::size_t first, Body body) {
    const std::size_t table_bytes = conv.weight_scale_count() * kSize<Type>;
    const std::byte* end = sram.at(conv.mac.weight_scales + table_bytes);
    const bool has_offsets = conv.mac.weight_offsets != 0;
    const std::size_t depth = conv.depth();
    const std::size_t block = conv.weight_block();
    const std::size_t pitch = conv.output.channels * kSize<Type>;
    const std::byte* entry = conv.weight_scale(sram, first, 0);
    for (std::size_t k = 0; k < depth; k += block, entry += pitch) {
        body(
            k, std::min(k + block, depth), load16<Type>(entry, end),
            has_offsets ? load16<Type>(entry + table_bytes, end + table_bytes) : spread(INT32_MIN));
    }
}

HWY_INLINE Ints scaled(Floats weights, Ints scales, Ints offsets) {
    return as<std::int32_t>(hn::MulAdd(weights, as<float>(scales), as<float>(offsets)));
}

template <ElementType Type>
void apply_scales(const Convolution& conv, Sram sram, std::size_t first, Lanes* panel) {
    for_each_block<Type>(conv, sram, first, [=](auto k, auto end, Lanes scale, Lanes offset) {
        for (; k < end; ++k) {
            for (std::size_t p = 0; p < kParts; ++p) {
                panel[k].part[p] =
                    scaled(as<float>(panel[k].part[p]), scale.part[p], offset.part[p]);
            }
        }
    });
}

// With has_scaled_lanes(), codes become floats in one pass.
template <ElementType Type, int Bits>
void widen_codes(const Convolution& conv, Sram sram, const std::byte* from, std::size_t first,
                 Lanes* to) {
    constexpr std::size_t kInLane = 32 / Bits;
    for_each_block<Type>(conv, sram, first, [=](auto k, auto end, Lanes scale, Lanes offset) {
        for (; k < end; k += kInLane) {
            for (std::size_t p = 0; p < kParts; ++p) {
                const Ints codes = load(from + k / kInLane * sizeof(Lanes) + p * kVectorBytes);
                NPU_UNROLL(8)
                for (std::size_t i = 0; i < kInLane; ++i) {
                    to[k + i].part[p] =
                        scaled(code_of<Bits>(codes, i), scale.part[p], offset.part[p]);
                }
            }
        }
    });
}

}  // namespace

bool has_scaled_lanes(const Convolution& conv) {
    const npu_weights& w = conv.mac.weights;
    return is_float(conv.mac.weight_scale_type) && w.layout == NPU_WEIGHTS_PACKED &&
           (w.type == NPU_TYPE_I4 || w.type == NPU_TYPE_I8) && w.zero_point == 0 &&
           w.block % conv.weights_per_lane() == 0 && conv.depth() % conv.weights_per_lane() == 0;
}

void widen_scales(const Convolution& conv, Sram sram, std::uint32_t panel, Lanes* to) {
    with_lane_type(conv.mac.weight_scale_type, [&]<ElementType Type>(TypeTag<Type>) {
        if constexpr (kIsFloat<Type>) {
            for_each_block<Type>(conv, sram, panel * kLanes,
                                 [&](auto, auto, Lanes scale, Lanes offset) {
                                     *to++ = scale;
                                     *to++ = offset;
                                 });
        }
    });
}

void widen_panel(const Convolution& conv, Sram sram, std::uint32_t batch, std::uint32_t panel,
                 Lanes* to) {
    const npu_mac& mac = conv.mac;
    const std::byte* weights = conv.weights(sram, batch);
    if (has_scaled_lanes(conv)) {
        with_lane_type(mac.weight_scale_type, [&]<ElementType Type>(TypeTag<Type>) {
            if constexpr (kIsFloat<Type>) {
                (mac.weights.type == NPU_TYPE_I4
                     ? widen_codes<Type, 4>
                     : widen_codes<Type, 8>)(conv, sram, weights + panel * conv.panel_bytes(),
                                             panel * kLanes, to);
            }
        });
        return;
    }
    widen_stored(conv, weights, panel, to);
    if (is_float(mac.input_type) && !is_float(mac.weights.type)) {
        split_into_floats(to, conv.depth());
        with_lane_type(mac.weight_scale_type, [&]<ElementType Type>(TypeTag<Type>) {
            if constexpr (kIsFloat<Type>) {
                apply_scales<Type>(conv, sram, panel * kLanes, to);
            }
        });
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
