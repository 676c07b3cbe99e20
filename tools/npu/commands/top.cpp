// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/quit_key.hpp"
#include "tools/npu/reports.hpp"

namespace npu::cli {
namespace {

double mebibytes(std::uint64_t bytes) {
    return static_cast<double>(bytes) / (1 << 20);
}

void print(const DeviceUsage& device) {
    const Load& total = device.load;
    fmt::print("{} ({}, {}): load {:.1f}%, {:.1f} jobs/s, {:.1f} MiB\n", device.node, device.bus_id,
               device.power, total.percent, total.jobs_per_second, mebibytes(total.memory_bytes));
    fmt::print("jobs: {} done, {} failed, {} cancelled\n", total.jobs, device.failed_jobs,
               device.cancelled_jobs);
    fmt::print("resets: {} queue aborts, {} engine resets, {} firmware reloads\n",
               device.queue_aborts, device.engine_resets, device.firmware_reloads);
    fmt::print("{:>8}  {:10}{:>7}{:>10}{:>10}{:>10}  {}\n", "PID", "USER", "LOAD%", "JOBS/S",
               "JOBS", "MIB", "COMMAND");
    for (const ProcessUsage& process : device.processes) {
        const Load& load = process.load;
        fmt::print("{:8}  {:10}{:7.1f}{:10.1f}{:10}{:10.1f}  {}\n", process.pid, process.user,
                   load.percent, load.jobs_per_second, load.jobs, mebibytes(load.memory_bytes),
                   printable(process.command));
    }
    fmt::print("\n");
}

}  // namespace

int top(const TopArguments& arguments) {
    UsageMonitor monitor;
    if (monitor.sample().devices.empty()) {
        fail("there is no NPU with a driver to watch; `npu doctor` says why");
    }
    const bool interactive =
        ::isatty(STDOUT_FILENO) != 0 && !arguments.json && arguments.count == 0;
    const std::size_t count = std::max<std::size_t>(arguments.count, 1);
    const QuitKey quit(interactive);
    for (std::size_t shown = 0; interactive || shown < count; ++shown) {
        if (quit.is_pressed_within(std::chrono::duration<double>(arguments.seconds))) {
            break;
        }
        const UsageReport report = monitor.sample();
        if (arguments.json) {
            fmt::print("{}\n", to_json(report));
        } else {
            constexpr const char* kClearScreen = "\x1b[H\x1b[J";
            fmt::print("{}{}{}\n", interactive ? kClearScreen : "", report.time,
                       interactive ? "  (q quits)" : "");
            std::ranges::for_each(report.devices, print);
            if (::geteuid() != 0) {
                fmt::print("Only your own processes are listed; root sees everyone's.\n");
            }
        }
        std::fflush(stdout);
    }
    return 0;
}

}  // namespace npu::cli
