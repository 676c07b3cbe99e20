// SPDX-License-Identifier: MIT
// 9p over a virtio-serial port, for a QEMU that cannot keep the host's files from the guest itself.
#pragma once

#include "tools/vm/guest/system.hpp"

namespace npu::vm {

// A socket to npu-vm's server of this export, for the kernel, which cannot use the port directly.
// Threads of this process carry the messages from then on.
Fd connect_to_export(const std::string& tag);

}  // namespace npu::vm
