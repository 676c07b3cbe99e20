// SPDX-License-Identifier: MIT
// Lays constant weights out as NPU_WEIGHTS_PACKED.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "umd/compiler/plan/view.hpp"

namespace npu::umd {

// The narrowest of the device's types that holds the weights in `data` exactly.
std::uint8_t packed_type(DataType type, std::span<const std::byte> data, std::int32_t zero_point);

std::int64_t packed_bytes(std::uint8_t packed_type, std::int64_t channels, std::int64_t depth);

// The first dimension of `weights`, a view of `data`, is the output channel. `packed` starts
// zeroed.
void pack_weights(const View& weights, std::span<const std::byte> data, std::uint8_t packed_type,
                  std::span<std::byte> packed);

}  // namespace npu::umd
