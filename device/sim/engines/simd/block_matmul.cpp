// SPDX-License-Identifier: MIT
// BLOCK_MATMUL. A vector holds four values of k for each of some of a panel's channels, so no sum
// crosses lanes.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/factors.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

// How far ahead the weights are asked for. The host's own prefetcher stops at each page.
constexpr std::ptrdiff_t kPrefetchBytes = 2048;

// Lane j of a slice's codes, a byte each.
template <unsigned Bits>
HWY_INLINE Ints codes_of(const std::byte* rows, int j) {
    const auto row = [rows](int number) {
        return load(kOf<std::uint16_t>, rows + number * NPU_CODE_ROW_BYTES);
    };
    if constexpr (Bits == 8) {
        return as<std::int32_t>(row(j));
    }
    auto codes =
        hn::And(j < 4 ? row(j) : hn::ShiftRight<4>(row(j - 4)), all<std::uint16_t>(0x0f0f));
    if constexpr (Bits != 4) {
        const auto high = row(Bits == 5 ? 4 : 4 + j / 4);
        const int at = Bits == 5 ? j : 2 * (j % 4);
        const auto moved =
            at < 4 ? hn::ShiftLeftSame(high, 4 - at) : hn::ShiftRightSame(high, at - 4);
        codes = hn::OrAnd(codes, moved, all<std::uint16_t>(Bits == 5 ? 0x1010 : 0x3030));
    }
    return as<std::int32_t>(codes);
}

// A block's scales or offsets. Without multipliers, they are the group's.
HWY_INLINE Floats factors(const std::byte* shared, const std::byte* multipliers, bool multiplied) {
    const Floats values = as<float>(load_elements<NPU_TYPE_F16>(kOf<std::int32_t>, shared));
    return multiplied
               ? hn::Mul(values, hn::ConvertTo(kOf<float>, load_elements<NPU_TYPE_I8>(
                                                               kOf<std::int32_t>, multipliers)))
               : values;
}

HWY_INLINE Ints four_codes(const InputSlice& slice, int j) {
    return all(read<std::int32_t>(reinterpret_cast<const std::byte*>(&slice.codes[4 * j])));
}

HWY_INLINE std::int32_t sum_of(const std::int8_t* codes, unsigned count) {
    std::int32_t sum = 0;
    for (unsigned i = 0; i < count; ++i) {
        sum += codes[i];
    }
    return sum;
}

// For each row, one block's sum of products of codes, less the weights' zero.
template <unsigned Bits, unsigned Block, unsigned Rows>
HWY_INLINE void dot_in_quads(const std::byte* rows, const InputSlice* input, int block,
                             Ints (&dots)[Rows]) {
    constexpr int kSteps = Block / kStepBytes;
    NPU_UNROLL(8)
    for (unsigned r = 0; r < Rows; ++r) {
        dots[r] = all(input[r].start[block]);
    }
    NPU_UNROLL(8)
    for (int step = 0; step < kSteps; ++step) {
        const Ints codes = codes_of<Bits>(rows, block * kSteps + step);
        NPU_UNROLL(8)
        for (unsigned r = 0; r < Rows; ++r) {
            dots[r] = multiply_add<Factors::Quads>(dots[r], codes,
                                                   four_codes(input[r], block * kSteps + step));
        }
    }
}

// The same in 16-bit sums, which are widened only as often as the codes' size demands. Codes of 8
// bits lose 128, and give their signs to the input.
template <unsigned Bits, unsigned Block, unsigned Rows>
HWY_INLINE void dot_in_pairs(const std::byte* rows, const InputSlice* input, int block,
                             bool offsets, Ints (&dots)[Rows]) {
    constexpr int kSteps = Block / kStepBytes;
    constexpr int kStepsIn16Bits = std::min(Bits == 8 ? 1 : 128 >> Bits, kSteps);
    hn::Vec<hn::ScalableTag<std::int16_t>> narrow[Rows];
    NPU_UNROLL(4)
    for (unsigned r = 0; r < Rows; ++r) {
        dots[r] = all(Bits != 8 ? input[r].start[block]
                      : offsets ? 128 * sum_of(&input[r].codes[block * Block], Block)
                                : 0);
    }
    NPU_UNROLL(8)
    for (int step = 0; step < kSteps; ++step) {
        const int j = block * kSteps + step;
        const auto codes = hn::Xor(as<std::int8_t>(codes_of<Bits>(rows, j)),
                                   all<std::int8_t>(Bits == 8 ? -128 : 0));
        const Bytes magnitudes = as<std::uint8_t>(Bits == 8 ? hn::Abs(codes) : codes);
        NPU_UNROLL(4)
        for (unsigned r = 0; r < Rows; ++r) {
            const auto four = as<std::int8_t>(four_codes(input[r], j));
            const auto pairs = hn::SatWidenMulPairwiseAdd(
                kOf<std::int16_t>, magnitudes,
                Bits == 8 ? hn::IfNegativeThenNegOrUndefIfZero(codes, four) : four);
            narrow[r] = step % kStepsIn16Bits == 0 ? pairs : hn::Add(narrow[r], pairs);
            pin(narrow[r]);
            if ((step + 1) % kStepsIn16Bits == 0) {
                dots[r] = multiply_add<Factors::Pairs>(dots[r], as<std::int32_t>(narrow[r]),
                                                       all(0x10001));
            }
        }
    }
}

template <unsigned Bits, unsigned Block, unsigned Rows>
void multiply_rows(const PanelProduct& product, std::uint32_t first_row, unsigned channel) {
    const npu_block_format format = product.command.format;
    const std::uint32_t multiplier_bytes = npu_multiplier_bytes(format);
    const std::size_t bytes =
        std::min<std::size_t>((product.channels - channel) * sizeof(float), kVectorBytes);
    const auto output = [&](unsigned r) {
        return product.output_of(first_row + r) + channel * sizeof(float);
    };
    // Kept out of the unrolled loops, where a part of a vector would take much code.
    Floats ends[Rows];
    clear(ends);
    for (unsigned r = 0; r < Rows && product.command.accumulate != 0; ++r) {
        std::memcpy(&ends[r], output(r), bytes);
    }
    Floats sums[Rows];
    NPU_UNROLL(8)
    for (unsigned r = 0; r < Rows; ++r) {
        sums[r] = ends[r];
    }

    const InputSlice* input = product.slices_of(first_row);
    const std::byte* at = product.weights;
    // Each pass over the panel asks for its share of what comes next, so that memory never rests.
    const std::byte* const ahead =
        at + kPrefetchBytes +
        (kParts - 1 + channel / kVectorLanes) * npu_panel_bytes(format, product.command.k) / kParts;
    const std::byte* scales = nullptr;
    for (std::uint32_t k = 0; k < product.command.k; k += NPU_SLICE, input += PanelProduct::kBand) {
        if ((k & (format.group - 1)) == 0) {
            scales = at + 2 * channel;
            at += npu_group_head_bytes(format);
        }
        if (first_row == 0) {
            NPU_UNROLL(9)
            for (unsigned line = 0; line <= Bits / kParts; ++line) {
                __builtin_prefetch(ahead + (at - product.weights) / kParts + line * kCacheLine);
            }
        }
        const std::byte* head = at + channel;
        at += NPU_SLICE / Block * multiplier_bytes;
        NPU_UNROLL(2)
        for (unsigned block = 0; block < NPU_SLICE / Block; ++block, head += multiplier_bytes) {
            Ints dots[Rows];
            if constexpr (kIsAvx512) {
                dot_in_quads<Bits, Block>(at, input, block, dots);
            } else {
                dot_in_pairs<Bits, Block>(at + channel * kStepBytes, input, block,
                                          format.offsets != 0, dots);
            }
            const Floats scale = factors(scales, head, multiplier_bytes != 0);
            NPU_UNROLL(8)
            for (unsigned r = 0; r < Rows; ++r) {
                sums[r] = hn::MulAdd(hn::ConvertTo(kOf<float>, dots[r]),
                                     hn::Mul(scale, all(input[r].scale)), sums[r]);
            }
            if (format.offsets != 0) {
                const Floats offset = factors(scales + NPU_SCALE_ROW_BYTES,
                                              head + NPU_PANEL_CHANNELS, multiplier_bytes != 0);
                NPU_UNROLL(8)
                for (unsigned r = 0; r < Rows; ++r) {
                    sums[r] = hn::MulAdd(offset, all(input[r].total[block]), sums[r]);
                }
            }
        }
        at += Bits * NPU_CODE_ROW_BYTES;
    }

    NPU_UNROLL(8)
    for (unsigned r = 0; r < Rows; ++r) {
        ends[r] = with_plain_nans(sums[r]);
    }
    NPU_UNROLL(1)
    for (unsigned r = 0; r < Rows; ++r) {
        store_prefix(output(r), ends[r], bytes);
    }
}

template <unsigned Bits, unsigned Block>
void multiply_all(const PanelProduct& product) {
    constexpr unsigned kRows = PanelProduct::kBand / (kIsAvx512 ? 1 : 2);
    for (std::uint32_t row = 0; row < product.command.m;) {
        const bool several = row + kRows <= product.command.m;
        for (unsigned channel = 0; channel < product.channels; channel += kVectorLanes) {
            (several ? multiply_rows<Bits, Block, kRows>
                     : multiply_rows<Bits, Block, 1>)(product, row, channel);
        }
        row += several ? kRows : 1;
    }
}

}  // namespace

void quantize(const std::byte* values, npu_block_format format, InputSlice& slice) {
    // As integers, the bits of a NaN are above those of every number.
    Ints most = all(0);
    for (std::size_t i = 0; i < NPU_SLICE; i += kVectorLanes) {
        most = hn::Max(most, hn::And(load(values + i * sizeof(float)), all(INT32_MAX)));
    }
    const auto largest = std::bit_cast<float>(hn::ReduceMax(kOf<std::int32_t>, most));
    const float inverse = 127 / largest;
    if (!std::isfinite(largest) || !std::isfinite(inverse)) {
        return scalar::quantize(values, format, slice);
    }
    Ints halves[2];
    clear(halves);
    for (std::size_t i = 0; i < NPU_SLICE; i += kVectorLanes) {
        const Ints steps =
            hn::NearestInt(hn::Mul(load(kOf<float>, values + i * sizeof(float)), all(inverse)));
        store(&slice.codes[i], hn::DemoteTo(hn::Rebind<std::int8_t, hn::DFromV<Ints>>(), steps));
        halves[i / kLanes] = hn::Add(halves[i / kLanes], steps);
    }
    const std::int32_t front = hn::ReduceSum(kOf<std::int32_t>, halves[0]);
    const std::int32_t back = hn::ReduceSum(kOf<std::int32_t>, halves[1]);
    const std::int32_t first = format.block == NPU_SLICE ? front + back : front;
    slice.scale = largest / 127;
    slice.start = {-npu_code_zero(format) * first, -npu_code_zero(format) * back};
    slice.total = {slice.scale * static_cast<float>(first), slice.scale * static_cast<float>(back)};
}

void multiply_panel(const PanelProduct& product) {
    using Kernel = void (*)(const PanelProduct&);
    static constexpr Kernel kKernels[][2] = {{multiply_all<4, 16>, multiply_all<4, 32>},
                                             {multiply_all<5, 16>, multiply_all<5, 32>},
                                             {multiply_all<6, 16>, multiply_all<6, 32>},
                                             {multiply_all<8, 16>, multiply_all<8, 32>}};
    const npu_block_format format = product.command.format;
    kKernels[std::min(format.bits - 4, 3)][format.block / NPU_SLICE](product);
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
