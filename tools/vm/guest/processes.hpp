// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace npu::vm {

// A line for each process but init and the kernel's: its id, state, wait channel and arguments.
std::string describe_processes();

// Whether any process runs another program than this one.
bool has_foreign_processes();

}  // namespace npu::vm
