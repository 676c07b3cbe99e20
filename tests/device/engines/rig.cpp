// SPDX-License-Identifier: MIT
#include "tests/device/engines/rig.hpp"

#include <algorithm>
#include <utility>

namespace npu::test {

std::span<std::byte> PagedMemory::map(sim::DeviceAddress address, std::size_t size,
                                      sim::Access access) {
    const std::pair<sim::DeviceAddress, std::span<std::byte>> parts[] = {
        {kStream, stream}, {kRegions, std::as_writable_bytes(std::span(regions))}, {kData, data}};
    for (const auto& [base, bytes] : parts) {
        const std::size_t offset = address - base;
        if (offset >= bytes.size()) {
            continue;
        }
        if (access == sim::Access::Write && base != kData) {
            throw sim::Fault{NPU_FAULT_PERMISSION, address};
        }
        return bytes.subspan(offset,
                             std::min({size, bytes.size() - offset, kPage - offset % kPage}));
    }
    throw sim::Fault{NPU_FAULT_UNMAPPED, address};
}

Rig::Rig(const sim::EngineConfig& config, sim::EngineHooks hooks)
    : processor(config, std::move(hooks)) {
    memory.data.resize(kDataBytes);
    memory.regions = {{PagedMemory::kData, kDataBytes}};
}

void Rig::load(const Bytes& stream) {
    memory.stream = stream;
    job = {.stream = PagedMemory::kStream,
           .regions = PagedMemory::kRegions,
           .cycle_budget = UINT64_MAX,
           .stream_size = static_cast<std::uint32_t>(stream.size()),
           .region_count = static_cast<std::uint32_t>(memory.regions.size()),
           .sram_size = static_cast<std::uint32_t>(processor.sram().size())};
}

sim::Fault Rig::finish() {
    sim::Fault outcome{NPU_FAULT_NONE, 0};
    try {
        while (!job.finished() && processor.step(job, memory)) {
        }
    } catch (const sim::Fault& fault) {
        outcome = fault;
    }
    processor.rest();
    return outcome;
}

}  // namespace npu::test
