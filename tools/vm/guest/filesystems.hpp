// SPDX-License-Identifier: MIT
#pragma once

#include "tools/vm/guest/plan.hpp"

namespace npu::vm {

// Holds what the guest has written in /tmp.
inline const Path kTmpChanges = kOwnFolder / "overlay/upper";

// /dev, /proc and /sys under `root`.
void mount_kernel_filesystems(const Path& root);

// Leaves the initramfs for the host's files, and takes kOwnFolder along.
void enter_host_root(const Plan& plan);

}  // namespace npu::vm
