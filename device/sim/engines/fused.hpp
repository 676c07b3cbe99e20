// SPDX-License-Identifier: MIT
// FUSED with weights that stream: the product is taken for a few panels of channels at a time.
#pragma once

#include <functional>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/weight_feed.hpp"

namespace npu::sim {

// `weights` is their address in the job's memory.
void run_streamed(const Convolution& whole, DeviceAddress weights, std::uint32_t region,
                  WeightFeed& feed, JobMemory& memory,
                  const std::function<void(const Convolution&)>& compute);

}  // namespace npu::sim
