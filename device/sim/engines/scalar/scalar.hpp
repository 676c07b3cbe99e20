// SPDX-License-Identifier: MIT
// The compute engines in plain C++: the specification that every tuned path must equal.
// Each runs a validated command, one output element at a time.
#pragma once

#include <hw/commands.h>

#include <cstdint>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/workers.hpp"

namespace npu::sim::scalar {

void run(const Convolution& conv, Sram sram, Workers& workers);
void run(const npu_cmd_elementwise& command, Sram sram, Workers& workers);
void run(const npu_cmd_chain& command, Sram sram, Workers& workers);
void run(const npu_cmd_lookup& command, Sram sram, Workers& workers);
void run(const npu_cmd_reduce& command, Sram sram, Workers& workers);
void run(const npu_cmd_pool& command, Sram sram, Workers& workers);
void run(const npu_cmd_resize& command, Sram sram, Workers& workers);

// Calls body(position) for every position, on any thread. `steps` is the work of one call.
template <typename Body>
void for_each_position(Workers& workers, const Extents& extents, std::uint64_t steps, Body body) {
    constexpr std::uint64_t kStepsPerTask = 8192;
    workers.split(count_of(extents), kStepsPerTask / steps,
                  [&](std::uint32_t begin, std::uint32_t end) {
                      Position position = position_at(extents, begin);
                      for (; begin < end; ++begin, advance(position, extents)) {
                          body(position);
                      }
                  });
}

// The same with body(y, x, channel), for every element of a feature map.
template <typename Body>
void for_each_element(Workers& workers, const npu_feature_map& map, std::uint64_t steps,
                      Body body) {
    for_each_position(workers, {1, map.height, map.width, map.channels}, steps,
                      [&](const Position& at) { body(at[1], at[2], at[3]); });
}

}  // namespace npu::sim::scalar
