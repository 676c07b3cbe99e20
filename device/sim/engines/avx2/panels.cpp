// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx2/panels.hpp"

#include <algorithm>

#include "device/sim/engines/avx2/transpose.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

// Where weights in one of the two plain layouts end.
const std::byte* end_of_weights(const Convolution& conv, const std::byte* weights) {
    const npu_weights& w = conv.mac.weights;
    const bool by_channel = w.layout == NPU_WEIGHTS_NK;
    const std::uint64_t rows = by_channel ? conv.output.channels : conv.depth();
    const std::uint64_t columns = by_channel ? conv.depth() : conv.output.channels;
    return weights + (rows - 1) * w.stride + columns * size_of(w.type);
}

// Each lane of four bytes gives two steps.
void widen_packed_bytes(const std::byte* from, std::size_t rows, const npu_weights& weights,
                        Lanes* to) {
    const bool is_signed = weights.type == NPU_TYPE_I8;
    const __m256i flip = _mm256_set1_epi8(is_signed ? INT8_MIN : 0);
    const __m256i zero_point = _mm256_set1_epi16(weights.zero_point + (is_signed ? 128 : 0));
    const __m256i first = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, -1, 1, -1, 4, -1, 5, -1, 8, -1, 9, -1, 12, -1, 13, -1));
    const __m256i second = _mm256_add_epi16(first, _mm256_set1_epi16(2));
    for (std::size_t row = 0; row < rows; ++row, to += 2) {
        for (int h = 0; h < 2; ++h, from += kVectorBytes) {
            const __m256i bytes = _mm256_xor_si256(load256(from), flip);
            to[0].half[h] = _mm256_sub_epi16(_mm256_shuffle_epi8(bytes, first), zero_point);
            to[1].half[h] = _mm256_sub_epi16(_mm256_shuffle_epi8(bytes, second), zero_point);
        }
    }
}

// Each lane of eight nibbles gives four steps.
void widen_packed_nibbles(const std::byte* from, std::size_t rows, std::int32_t zero_point,
                          Lanes* to) {
    const __m256i centre = _mm256_set1_epi16(zero_point);
    for (std::size_t row = 0; row < rows; ++row, to += 4) {
        for (int h = 0; h < 2; ++h, from += kVectorBytes) {
            __m256i nibbles = load256(from);
            for (int step = 0; step < 4; ++step, nibbles = _mm256_srli_epi32(nibbles, 8)) {
                const __m256i on_top = _mm256_blend_epi16(_mm256_slli_epi32(nibbles, 12),
                                                          _mm256_slli_epi32(nibbles, 24), 0xaa);
                to[step].half[h] = _mm256_sub_epi16(_mm256_srai_epi16(on_top, 12), centre);
            }
        }
    }
}

// Each lane of two 16-bit floats gives two steps.
template <ElementType Type>
void widen_packed_halves(const std::byte* from, std::size_t rows, Lanes* to) {
    for (std::size_t row = 0; row < rows; ++row, to += 2) {
        for (int h = 0; h < 2; ++h, from += kVectorBytes) {
            const __m256 a = as_floats(load8<Type>(from));
            const __m256 b = as_floats(load8<Type>(from + 16));
            to[0].half[h] =
                _mm256_permute4x64_epi64(as_bits(_mm256_shuffle_ps(a, b, 0x88)), 0b11'01'10'00);
            to[1].half[h] =
                _mm256_permute4x64_epi64(as_bits(_mm256_shuffle_ps(a, b, 0xdd)), 0b11'01'10'00);
        }
    }
}

void widen_packed(const Convolution& conv, const std::byte* from, Lanes* to) {
    const npu_weights& weights = conv.mac.weights;
    const std::size_t rows = conv.panel_bytes() / Convolution::kPanelRowBytes;
    switch (weights.type) {
    case NPU_TYPE_F16: return widen_packed_halves<NPU_TYPE_F16>(from, rows, to);
    case NPU_TYPE_BF16: return widen_packed_halves<NPU_TYPE_BF16>(from, rows, to);
    case NPU_TYPE_I4: return widen_packed_nibbles(from, rows, weights.zero_point, to);
    case NPU_TYPE_U8:
    case NPU_TYPE_I8: return widen_packed_bytes(from, rows, weights, to);
    default: std::memcpy(to, from, conv.panel_bytes());
    }
}

template <ElementType Type>
void widen_nk(Widener<Type> widener, const Convolution& conv, const std::byte* weights,
              std::size_t first, Lanes* to) {
    const std::size_t last = conv.output.channels - 1;
    const std::size_t stride = conv.mac.weights.stride;
    const std::size_t depth = conv.depth();
    for (int h = 0; h < 2; ++h, first += 8) {
        for (std::size_t k = 0; k < depth; k += widener.kPerVector) {
            __m256i channels[8];
            for (std::size_t i = 0; i < 8; ++i) {
                channels[i] =
                    widener.vector(weights + std::min(first + i, last) * stride + k * kSize<Type>);
            }
            transpose(channels);
            for (std::size_t i = 0; i < kStepBlock; ++i) {
                to[k / widener.kPerVector * kStepBlock + i].half[h] = channels[i];
            }
        }
    }
}

template <ElementType Type>
void widen_kn(Widener<Type> widener, const Convolution& conv, const std::byte* weights,
              std::size_t first, Lanes* to) {
    const std::size_t stride = conv.mac.weights.stride;
    const std::size_t depth = conv.depth();
    const std::byte* column = weights + first * kSize<Type>;
    if constexpr (kIsFloat<Type>) {
        for (std::size_t k = 0; k < depth; ++k) {
            const std::byte* row = column + k * stride;
            to[k] = {{widener.vector(row), widener.vector(row + widener.kSourceBytes)}};
        }
    } else {
        for (std::size_t k = 0; k < depth; k += 2) {
            const __m256i a = widener.vector(column + k * stride);
            const __m256i b = widener.vector(column + std::min(k + 1, depth - 1) * stride);
            to[k / 2] = in_channel_order(_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b));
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
        for (int h = 0; h < 2; ++h) {
            const __m256i pairs = panel[step].half[h];
            const __m256i first = _mm256_srai_epi32(_mm256_slli_epi32(pairs, 16), 16);
            panel[2 * step].half[h] = as_bits(_mm256_cvtepi32_ps(first));
            panel[2 * step + 1].half[h] = as_bits(_mm256_cvtepi32_ps(_mm256_srai_epi32(pairs, 16)));
        }
    }
}

template <ElementType Type>
void apply_scales(const Convolution& conv, Sram sram, std::size_t first, Lanes* panel) {
    const std::size_t table_bytes = conv.weight_scale_count() * kSize<Type>;
    const std::byte* end = sram.at(conv.mac.weight_scales + table_bytes);
    // Adding -0 changes nothing.
    const __m256i nothing = as_bits(_mm256_set1_ps(-0.0F));
    for (std::size_t k = 0; k < conv.depth();) {
        const std::byte* entry = conv.weight_scale(sram, first, k);
        const Lanes scale = load16<Type>(entry, end);
        const Lanes offset = conv.mac.weight_offsets != 0
                                 ? load16<Type>(entry + table_bytes, end + table_bytes)
                                 : Lanes{{nothing, nothing}};
        for (const std::size_t next = std::min(k + conv.weight_block(), conv.depth()); k < next;
             ++k) {
            for (int h = 0; h < 2; ++h) {
                panel[k].half[h] =
                    as_bits(_mm256_fmadd_ps(as_floats(panel[k].half[h]), as_floats(scale.half[h]),
                                            as_floats(offset.half[h])));
            }
        }
    }
}

}  // namespace

void widen_panel(const Convolution& conv, Sram sram, std::uint32_t batch, std::uint32_t panel,
                 Lanes* to) {
    const npu_mac& mac = conv.mac;
    widen_stored(conv, conv.weights(sram, batch), panel, to);
    if (is_float(mac.input_type) && !is_float(mac.weights.type)) {
        split_into_floats(to, conv.depth());
        with_lane_type(mac.weight_scale_type, [&]<ElementType Type>(TypeTag<Type>) {
            if constexpr (kIsFloat<Type>) {
                apply_scales<Type>(conv, sram, panel * kLanes, to);
            }
        });
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
