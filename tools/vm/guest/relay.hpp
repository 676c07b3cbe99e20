// SPDX-License-Identifier: MIT
#pragma once

#include "tools/vm/guest/channel.hpp"
#include "tools/vm/guest/plan.hpp"

namespace npu::vm {

// Runs the command, and carries its streams, signals and requests to and from the host. When it
// ends, so do all other processes. Returns its status, or minus the signal that ended it.
int relay_command(const Plan& plan, Channel& channel);

}  // namespace npu::vm
