// SPDX-License-Identifier: MIT
#pragma once

#include "tools/vm/guest/plan.hpp"

namespace npu::vm {

// Names the guest, and brings loopback up.
void set_up_network(const Plan& plan);

}  // namespace npu::vm
