// SPDX-License-Identifier: MIT
#pragma once

#include "tools/vm/guest/channel.hpp"
#include "tools/vm/guest/plan.hpp"

namespace npu::vm {

// Hands the host what has been written in /tmp, /run and /dev/shm, which is about to vanish.
void send_leftovers(const Plan& plan, Channel& channel);

}  // namespace npu::vm
