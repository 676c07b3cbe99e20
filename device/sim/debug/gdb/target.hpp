// SPDX-License-Identifier: MIT
// The device as gdb sees it: one process, with a thread for each core.
#pragma once

#include <string>

#include "device/sim/control/core.hpp"
#include "device/sim/control/window.hpp"
#include "device/sim/cores/context.hpp"
#include "device/sim/job_unit.hpp"

namespace npu::sim::gdb {

using Thread = unsigned;

inline constexpr Thread kControlThread = 1;
inline constexpr Thread kFirstKernelThread = 2;

struct Target {
    Core& control_core;
    CoreBus& control_bus;
    const Window& window;
    JobUnit& job_unit;
    unsigned kernel_cores;

    Thread end_of_threads() const { return kFirstKernelThread + kernel_cores; }
    // Null unless the thread is a kernel core that takes part in a launch.
    CoreContext* context(Thread thread) const;
    // Whether it is a kernel core that is within its kernel.
    bool is_in_kernel(Thread thread) const;
    // For qXfer:threads.
    std::string describe_threads() const;
};

}  // namespace npu::sim::gdb
