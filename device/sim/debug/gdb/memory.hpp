// SPDX-License-Identifier: MIT
// What is at a thread's addresses. The two kinds of core have none in common, so every thread sees
// the memories of both, but for a kernel core's local memory, which is its own.
#pragma once

#include <span>
#include <vector>

#include "device/sim/debug/gdb/target.hpp"

namespace npu::sim::gdb {

// Whether the device may call its host now, which it may not while it is paused.
enum class Host { Reachable, Unreachable };

// As many of the bytes as there are from `address` on. It has no effect on the device.
std::vector<std::byte> read_memory(const Target& target, Thread thread, Host host,
                                   std::uint32_t address, std::size_t size);

// All of the bytes, or it throws Refused. The window and a kernel's code cannot be written.
void write_memory(const Target& target, Thread thread, std::uint32_t address,
                  std::span<const std::byte> bytes);

}  // namespace npu::sim::gdb
