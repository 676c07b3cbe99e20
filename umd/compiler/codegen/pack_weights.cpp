// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/pack_weights.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {
namespace {

constexpr std::int64_t kPanelRowBytes = NPU_PANEL_CHANNELS * NPU_LANE_BYTES;

std::int64_t lanes(std::uint8_t packed_type, std::int64_t depth) {
    return divide_up(depth * npu_type_bits(packed_type), 8 * NPU_LANE_BYTES);
}

// Copies the elements of dimensions `d` and up, in row-major order.
std::byte* flatten(const View& view, std::size_t d, const std::byte* from, std::byte* to) {
    const std::int64_t size = size_of(view.type);
    if (d == view.rank()) {
        return std::copy_n(from, size, to);
    }
    if (d + 1 == view.rank() && view.strides[d] == size) {
        return std::copy_n(from, view.shape[d] * size, to);
    }
    for (std::int64_t i = 0; i < view.shape[d]; ++i) {
        to = flatten(view, d + 1, from + i * view.strides[d], to);
    }
    return to;
}

// For weights of a lane each whose channels are neighbours, as in a [K][N] matrix.
void pack_columns(const View& weights, const std::byte* data, std::span<std::byte> packed) {
    constexpr std::int64_t kRowsAtOnce = 32;
    const std::int64_t depth = weights.shape[1];
    for (std::int64_t first = 0; first < depth; first += kRowsAtOnce) {
        for (std::int64_t n = 0; n < weights.shape[0]; n += NPU_PANEL_CHANNELS) {
            const std::int64_t bytes =
                std::min(kPanelRowBytes, (weights.shape[0] - n) * NPU_LANE_BYTES);
            for (std::int64_t k = first; k < std::min(first + kRowsAtOnce, depth); ++k) {
                std::copy_n(data + n * NPU_LANE_BYTES + k * weights.strides[1], bytes,
                            &packed[(n / NPU_PANEL_CHANNELS * depth + k) * kPanelRowBytes]);
            }
        }
    }
}

}  // namespace

std::uint8_t packed_type(DataType type, std::span<const std::byte> data, std::int32_t zero_point) {
    const auto is_nibble = [](std::byte value) {
        return static_cast<std::uint8_t>(static_cast<int>(value) + 8) < 16;
    };
    const bool nibbles =
        type == DataType::Int8 && zero_point == 0 && std::ranges::all_of(data, is_nibble);
    return nibbles ? std::uint8_t{NPU_TYPE_I4} : device_type(type);
}

std::int64_t packed_bytes(std::uint8_t packed_type, std::int64_t channels, std::int64_t depth) {
    return element_count(
        {divide_up(channels, NPU_PANEL_CHANNELS), lanes(packed_type, depth), kPanelRowBytes});
}

void pack_weights(const View& weights, std::span<const std::byte> data, std::uint8_t packed_type,
                  std::span<std::byte> packed) {
    if (packed_type == NPU_TYPE_F32 && weights.rank() == 2 &&
        weights.strides[0] == NPU_LANE_BYTES) {
        return pack_columns(weights, &data[weights.offset], packed);
    }
    View channel = weights.indexed(0, 0);
    coalesce({&channel}, 1);
    const std::int64_t depth = element_count(channel.shape);
    const std::int64_t lane_count = lanes(packed_type, depth);
    std::vector<std::byte> row(lane_count * NPU_LANE_BYTES * 2);
    for (std::int64_t n = 0; n < weights.shape[0]; ++n) {
        std::byte* end =
            flatten(channel, 0, &data[weights.offset + n * weights.strides[0]], row.data());
        if (packed_type == NPU_TYPE_I4) {
            std::fill(end, row.data() + row.size(), std::byte{0});
            for (std::size_t i = 0; i < row.size() / 2; ++i) {
                row[i] = (row[2 * i] & std::byte{0xf}) | row[2 * i + 1] << 4;
            }
        }
        std::byte* lane = &packed[n / NPU_PANEL_CHANNELS * lane_count * kPanelRowBytes +
                                  n % NPU_PANEL_CHANNELS * NPU_LANE_BYTES];
        for (std::int64_t i = 0; i < lane_count; ++i) {
            std::memcpy(lane + i * kPanelRowBytes, &row[i * NPU_LANE_BYTES], NPU_LANE_BYTES);
        }
    }
}

}  // namespace npu::umd
