// SPDX-License-Identifier: MIT
#include "tools/npu/profile/report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace npu::cli {
namespace {

double ratio(std::uint64_t dividend, std::uint64_t divisor) {
    return divisor != 0 ? static_cast<double>(dividend) / static_cast<double>(divisor) : 0;
}

}  // namespace

Profile::Profile(const Device& target, const ModelArguments& model)
    : device(target.info()), layers(Program(model.path, target, model.options).profile(target)) {
    device.name = device.firmware_version = nullptr;
    using Figures = npu_node_profile;
    for (const NodeProfile& layer : layers) {
        for (const auto field :
             {&Figures::cycles, &Figures::macs, &Figures::bytes_read, &Figures::bytes_written,
              &Figures::dma_cycles, &Figures::mac_cycles, &Figures::vector_cycles}) {
            total.*field += layer.figures.*field;
        }
        total.sram_bytes = std::max(total.sram_bytes, layer.figures.sram_bytes);
    }
    const std::uint64_t most = std::max({total.dma_cycles, total.mac_cycles, total.vector_cycles});
    total.bound = most == 0                  ? NPU_ENGINE_NONE
                  : most == total.dma_cycles ? NPU_ENGINE_DMA
                  : most == total.mac_cycles ? NPU_ENGINE_MAC
                                             : NPU_ENGINE_VECTOR;
}

double Profile::seconds(std::uint64_t cycles) const {
    return ratio(cycles, device.clock_hz);
}

double Profile::bytes_per_cycle() const {
    return ratio(device.bandwidth_bytes_per_second, device.clock_hz);
}

double Profile::mac_use(const npu_node_profile& figures) const {
    return ratio(figures.macs, figures.cycles) / device.macs_per_cycle;
}

double Profile::share(std::uint64_t cycles) const {
    return ratio(cycles, total.cycles);
}

std::string_view bound_name(npu_engine engine) {
    switch (engine) {
    case NPU_ENGINE_DMA: return "memory";
    case NPU_ENGINE_MAC: return "mac";
    case NPU_ENGINE_VECTOR: return "vector";
    default: return "none";
    }
}

std::string describe(const npu_device_info& device) {
    return fmt::format("{} MACs a cycle, {} MHz, {:g} GB/s, {} KiB of SRAM", device.macs_per_cycle,
                       device.clock_hz / 1'000'000,
                       ratio(device.bandwidth_bytes_per_second, 1'000'000'000),
                       device.sram_bytes >> 10);
}

}  // namespace npu::cli
