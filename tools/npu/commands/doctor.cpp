// SPDX-License-Identifier: MIT
#include <npu/npu.hpp>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"

namespace npu::cli {
namespace {

void print_problem(std::string_view subject, std::string_view problem, std::string_view fix) {
    fmt::print("{}: {}\n  fix: {}\n", subject, problem, fix);
}

// Even an empty job passes through the driver, the firmware and the interrupt.
bool try_job(const std::string& spec, std::string_view subject, std::string_view fix) {
    try {
        const Device device(spec);
        Queue(device).submit(Buffer(device, 0), 0, {}).wait();
        fmt::print("{}: ok, with firmware {}\n", subject, device.info().firmware_version);
        return true;
    } catch (const Error& error) {
        print_problem(subject, error.what(), fix);
        return false;
    }
}

bool examine(const DeviceEntry& entry) {
    const std::string subject =
        fmt::format("NPU at {}{}{}", entry.bus_id, entry.node.empty() ? "" : ", ", entry.node);
    if (entry.state != NPU_DEVICE_READY) {
        print_problem(subject, entry.problem, entry.fix);
        return false;
    }
    return try_job(entry.node, subject, "try again, and if it still fails read `sudo dmesg`");
}

}  // namespace

int doctor() {
    const std::vector<DeviceEntry> entries = list_devices();
    bool healthy = !entries.empty();
    if (entries.empty()) {
        print_problem("PCI bus", "this machine has no NPU",
                      "run your command in a guest that has one, with `npu-vm -- COMMAND`, or use "
                      "the in-process device");
    }
    for (const DeviceEntry& entry : entries) {
        healthy = examine(entry) && healthy;
    }
    healthy = try_job("sim", "in-process device", "correct or unset NPU_SIM") && healthy;
    return healthy ? 0 : kExitFailure;
}

}  // namespace npu::cli
