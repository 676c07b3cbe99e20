// SPDX-License-Identifier: MIT
#pragma once

#include "tools/vm/guest/plan.hpp"

namespace npu::vm {

// Names the guest, and brings up loopback and, if the plan has it, QEMU's user network.
void set_up_network(const Plan& plan);

}  // namespace npu::vm
