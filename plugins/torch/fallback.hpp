// SPDX-License-Identifier: MIT
// Running an operator on the CPU in the device's place.
#pragma once

#include <string>

#include "python.hpp"

namespace npu::pytorch {

// Counts and warns, or in strict mode throws.
void report_fallback(const c10::OperatorHandle& op, const std::string& reason);

// Replaces the arguments on the stack with the results of the CPU's kernel for that kind of tensor.
void run_on_cpu(const c10::OperatorHandle& op, Stack& stack,
                c10::DispatchKey kind = c10::DispatchKey::CPU);

}  // namespace npu::pytorch
