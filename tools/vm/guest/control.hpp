// SPDX-License-Identifier: MIT
// npu-vm-ctl. Its arguments travel through init to npu-vm, which alone knows what they mean.
#pragma once

#include <span>

#include "tools/vm/guest/system.hpp"

namespace npu::vm {

// For init: each connection brings one packet of words, and gets a status digit and a text back.
Fd listen_for_requests();

// The program's body.
int control(std::span<char*> arguments);

}  // namespace npu::vm
