// SPDX-License-Identifier: MIT
#include <hw/commands.h>

#include <algorithm>
#include <npu/npu.hpp>
#include <numeric>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"

namespace npu::cli {
namespace {

void print_problem(std::string_view subject, std::string_view problem, std::string_view fix) {
    fmt::print("{}: {}\n  fix: {}\n", subject, problem, fix);
}

npu_cmd_copy copy(std::uint32_t from, std::uint32_t to, std::uint32_t bytes) {
    return {.header = {NPU_OP_COPY, sizeof(npu_cmd_copy)},
            .extent = {1, 1, 1, 1},
            .run = bytes,
            .source = {.region = from},
            .destination = {.region = to}};
}

// This takes the driver, the firmware, the interrupt, and DMA in both directions.
bool copies_through_sram(const Device& device) {
    constexpr std::uint32_t kBytes = 8192;
    const Buffer input(device, kBytes);
    const Buffer output(device, kBytes);
    const Buffer commands(device, 2 * sizeof(npu_cmd_copy));
    commands.map<npu_cmd_copy>()[0] = copy(0, NPU_REGION_SRAM, kBytes);
    commands.map<npu_cmd_copy>()[1] = copy(NPU_REGION_SRAM, 1, kBytes);
    const auto words = input.map<std::uint32_t>();
    std::iota(words.begin(), words.end(), 1U);

    Queue(device).submit(commands, kBytes, {input, output}).wait();
    return std::ranges::equal(words, output.map<std::uint32_t>());
}

bool try_job(const std::string& spec, std::string_view subject, std::string_view fix) {
    try {
        const Device device(spec);
        if (!copies_through_sram(device)) {
            print_problem(subject, "a job that copies memory gave the wrong bytes", fix);
            return false;
        }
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
        print_problem("PCI and the device tree", "this machine has no NPU",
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
