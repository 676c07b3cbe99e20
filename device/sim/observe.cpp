// SPDX-License-Identifier: MIT
// A job on engines of its own, for a profile.
#include <npu_sim_timing.h>

#include <algorithm>
#include <new>
#include <vector>

#include "device/sim/stream/command_processor.hpp"
#include "device/sim/stream/cycle_model.hpp"

namespace {

using namespace npu::sim;

// The stream, the table of regions and each region start at a multiple of this.
constexpr DeviceAddress kApart = DeviceAddress{1} << 40;

class HostMemory : public JobMemory {
public:
    HostMemory(const npu_sim_dry_job& job, void* const* contents) : table_(job.region_count) {
        parts_.emplace_back(static_cast<std::byte*>(const_cast<void*>(job.stream)),
                            job.stream_size);
        parts_.emplace_back(std::as_writable_bytes(std::span(table_)));
        for (std::uint32_t i = 0; i < job.region_count; ++i) {
            table_[i] = {parts_.size() * kApart, job.region_sizes[i]};
            parts_.emplace_back(static_cast<std::byte*>(contents[i]), job.region_sizes[i]);
        }
    }

    std::span<std::byte> map(DeviceAddress address, std::size_t size, Access) override {
        const std::size_t part = address / kApart;
        const std::size_t offset = address % kApart;
        if (part >= parts_.size() || offset >= parts_[part].size()) {
            throw Fault{NPU_FAULT_UNMAPPED, address};
        }
        return parts_[part].subspan(offset, std::min(size, parts_[part].size() - offset));
    }

private:
    std::vector<npu_region> table_;
    std::vector<std::span<std::byte>> parts_;
};

EngineHooks hooks_for(const npu_sim_observer& observer) {
    return {.timed =
                [&](std::uint32_t tag, const Slot& slot) {
                    const npu_sim_timing timing{tag, static_cast<std::uint32_t>(slot.engine),
                                                slot.start, slot.cost};
                    observer.timed(observer.opaque, &timing);
                },
            .spent = std::bind_front(observer.spent, observer.opaque)};
}

}  // namespace

void npu_sim_observe_job(const npu_cost_config* config, const npu_sim_dry_job* job,
                         const npu_sim_observer* observer, npu_sim_dry_outcome* outcome) {
    JobContext context{.regions = kApart,
                       .cycle_budget = observer->cycle_budget,
                       .stream_size = job->stream_size,
                       .region_count = job->region_count,
                       .sram_size = job->sram_size};
    Fault fault{NPU_FAULT_NONE, 0};
    try {
        HostMemory memory(*job, observer->regions);
        CommandProcessor processor({.sram_bytes = job->sram_size,
                                    .macs_per_cycle = config->macs_per_cycle,
                                    .clock_hz = config->clock_hz,
                                    .bandwidth_bytes_per_second = config->bytes_per_second,
                                    .threads = 1,
                                    .simd = Isa::Avx512,
                                    .cores = observer->cores},
                                   hooks_for(*observer));
        while (!context.finished()) {
            processor.step(context, memory);
        }
    } catch (const Fault& found) {
        fault = found;
    } catch (const std::bad_alloc&) {
        fault = {NPU_FAULT_BUS, 0};
    }
    *outcome = {context.counters.cycles, fault.code, context.position, context.tag, fault.address};
}
