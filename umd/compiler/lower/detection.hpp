// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/lower/lowering.hpp"

namespace npu::umd {

// Does the device's share of detection post-processing, and says what is left for the host.
HostCall lower_detection(Lowering& l);

}  // namespace npu::umd
