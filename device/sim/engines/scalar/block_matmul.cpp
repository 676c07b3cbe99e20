// SPDX-License-Identifier: MIT
#include "device/sim/engines/block_matmul.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace npu::sim::scalar {
namespace {

// `lanes` is the channel's part of a slice's first row of codes.
std::int32_t code_at(const std::byte* lanes, unsigned bits, unsigned index) {
    const unsigned j = index / NPU_LANE_BYTES;
    const auto row = [&](unsigned number) {
        return read<std::uint8_t>(lanes + number * NPU_CODE_ROW_BYTES + index % NPU_LANE_BYTES);
    };
    if (bits == 8) {
        return row(j);
    }
    const std::int32_t high = bits == 5   ? (row(4) >> j) & 1
                              : bits == 6 ? (row(4 + j / 4) >> (2 * (j % 4))) & 3
                                          : 0;
    return (high << 4) | ((row(j % 4) >> (4 * (j / 4))) & 15);
}

float accumulate(const PanelProduct& product, std::uint32_t row, unsigned channel, float sum) {
    const npu_block_format format = product.command.format;
    for (std::uint32_t k = 0; k < product.command.k; k += format.block) {
        const std::byte* group = product.weights + k / format.group * npu_group_bytes(format);
        const std::byte* slice = group + npu_group_head_bytes(format) +
                                 k % format.group / NPU_SLICE * npu_slice_bytes(format);
        const std::byte* lanes = slice + npu_slice_head_bytes(format) + channel * NPU_LANE_BYTES;
        const unsigned block = k % NPU_SLICE / format.block;
        // The block's scale (0) or offset (1).
        const auto factor = [&](unsigned which) {
            const float shared =
                read_float(group + which * NPU_SCALE_ROW_BYTES + 2 * channel, NPU_TYPE_F16);
            const std::byte* multipliers =
                slice + block * npu_multiplier_bytes(format) + which * NPU_PANEL_CHANNELS;
            return format.group == format.block
                       ? shared
                       : shared * static_cast<float>(read<std::int8_t>(multipliers + channel));
        };

        const InputSlice& input = product.slices_of(row)[k / NPU_SLICE * PanelProduct::kBand];
        std::int32_t dot = input.start[block];
        for (unsigned i = block * format.block; i < (block + 1U) * format.block; ++i) {
            dot += input.codes[i] * code_at(lanes, format.bits, i);
        }
        sum = std::fma(static_cast<float>(dot), factor(0) * input.scale, sum);
        if (format.offsets != 0) {
            sum = std::fma(factor(1), input.total[block], sum);
        }
    }
    return sum;
}

}  // namespace

void quantize(const std::byte* values, npu_block_format format, InputSlice& slice) {
    // As integers, the bits of a NaN are above those of every number.
    std::uint32_t largest_bits = 0;
    for (unsigned i = 0; i < NPU_SLICE; ++i) {
        largest_bits = std::max(largest_bits, read<std::uint32_t>(values + 4 * i) & ~kSignBit);
    }
    const auto largest = std::bit_cast<float>(largest_bits);
    const float inverse = 127 / largest;
    const bool usable = std::isfinite(largest) && std::isfinite(inverse);

    slice.scale = largest / 127;
    std::array<std::int32_t, 2> sums{};
    for (unsigned i = 0; i < NPU_SLICE; ++i) {
        const float steps = usable ? std::nearbyint(read<float>(values + 4 * i) * inverse) : 0;
        slice.codes[i] = static_cast<std::int8_t>(steps);
        sums[i / format.block] += slice.codes[i];
    }
    for (unsigned block = 0; block < sums.size(); ++block) {
        slice.start[block] = -npu_code_zero(format) * sums[block];
        slice.total[block] = slice.scale * static_cast<float>(sums[block]);
    }
}

void multiply_panel(const PanelProduct& product) {
    for (std::uint32_t row = 0; row < product.command.m; ++row) {
        for (unsigned channel = 0; channel < product.channels; ++channel) {
            std::byte* output = product.output_of(row) + channel * sizeof(float);
            const float start = product.command.accumulate != 0 ? read<float>(output) : 0;
            write_float(output, NPU_TYPE_F32, accumulate(product, row, channel, start));
        }
    }
}

}  // namespace npu::sim::scalar
