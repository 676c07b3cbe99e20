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

// Later on: mounts what the host has come to show in the scratch folders and, if its files have
// `changed`, forgets those that no process has open.
void follow_host(const std::vector<std::string>& in_scratch, bool changed);

}  // namespace npu::vm
