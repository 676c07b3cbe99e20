// SPDX-License-Identifier: MIT
#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/reports.hpp"

namespace npu::cli {

int info(const InfoArguments& arguments) {
    const Device device(arguments.device);
    const npu_device_info about = device.info();
    if (arguments.json) {
        fmt::print("{}\n", to_json(about));
        return 0;
    }
    const auto row = [](const char* name, const auto& value) {
        fmt::print("{:20}{}\n", name, value);
    };
    const auto has = [&](std::uint32_t bit) {
        return (about.capabilities & bit) != 0 ? "yes" : "no";
    };
    row("device", about.name);
    row("library", npu_version());
    row("firmware protocol", about.firmware_version);
    row("command set", about.command_set_version);
    row("SRAM", fmt::format("{} KiB", about.sram_bytes >> 10));
    row("kernel cores", about.kernel_cores);
    row("modelled MACs", fmt::format("{} a cycle", about.macs_per_cycle));
    row("modelled clock", fmt::format("{:g} MHz", static_cast<double>(about.clock_hz) / 1e6));
    row("modelled bandwidth",
        fmt::format("{:g} GB/s", static_cast<double>(about.bandwidth_bytes_per_second) / 1e9));
    row("dma-buf", has(NPU_CAPABILITY_DMA_BUF));
    row("sync_file, syncobj", has(NPU_CAPABILITY_SYNC));
    return 0;
}

}  // namespace npu::cli
