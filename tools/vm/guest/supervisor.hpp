// SPDX-License-Identifier: MIT
#pragma once

#include "tools/vm/guest/channel.hpp"
#include "tools/vm/guest/command.hpp"
#include "tools/vm/guest/plan.hpp"

namespace npu::vm {

// Runs the guest's main command, and meanwhile looks after new devices and npu-vm-ctl. When the
// command ends, so do all other processes. Returns what Relay::status() does.
int supervise(const Plan& plan, const Launch& launch, Channel& channel);

}  // namespace npu::vm
