// SPDX-License-Identifier: MIT
// The command processor's walk through a stream, without the engines.
#include <npu_sim_timing.h>

#include <map>

#include "device/sim/stream/cycle_model.hpp"
#include "device/sim/stream/validate.hpp"

namespace {

using namespace npu::sim;

// The stream is at address 0, and the table of regions above the longest stream.
constexpr DeviceAddress kRegionTable = DeviceAddress{1} << 32;

class DryMemory : public JobMemory {
public:
    explicit DryMemory(const npu_sim_dry_job& job) : job_(job) {}

    // Whatever reaches memory holds the DMA engine, which works in order. So timing does not depend
    // on where the regions lie, and they all start at 0.
    std::span<std::byte> map(DeviceAddress address, std::size_t size, Access) override {
        if (address < kRegionTable) {
            return {static_cast<std::byte*>(const_cast<void*>(job_.stream)) + address, size};
        }
        region_.size = job_.region_sizes[(address - kRegionTable) / sizeof region_];
        return std::as_writable_bytes(std::span(&region_, 1));
    }

private:
    const npu_sim_dry_job& job_;
    npu_region region_{};
};

// With no data, a branch backwards is taken as if it counted the passes of its loop. No other is.
class Loops {
public:
    bool repeats(const npu_cmd_branch& branch, std::uint32_t position, std::size_t commands) {
        if (branch.target > position) {
            return false;
        }
        const bool is_counted = branch.type == NPU_TYPE_U32 && commands < NPU_SIM_TIMED_COMMANDS;
        has_open_loop |= !is_counted;
        if (is_counted && ++passes_[position] < branch.limit) {
            return true;
        }
        passes_.erase(position);
        return false;
    }

    bool has_open_loop = false;

private:
    std::map<std::uint32_t, std::uint32_t> passes_;  // by the branch's position
};

}  // namespace

size_t npu_sim_time_job(const npu_cost_config* config, const npu_sim_dry_job* job,
                        npu_sim_timing* timings, size_t capacity, npu_sim_dry_outcome* outcome) {
    DryMemory memory(*job);
    JobContext context{.regions = kRegionTable,
                       .stream_size = job->stream_size,
                       .region_count = job->region_count,
                       .sram_size = job->sram_size};
    std::size_t count = 0;
    Loops loops;
    *outcome = {};
    try {
        for (; !context.finished(); ++count) {
            const Command command = fetch(context, memory);
            OperandChecker operands(context, context.sram_size, memory);
            std::visit([&](const auto& c) { validate(c, operands); }, command);
            const Slot slot = schedule(context, *config, command, operands.footprint());
            retire(context, slot, operands.footprint());
            const auto* branch = std::get_if<npu_cmd_branch>(&command);
            context.position = branch != nullptr && loops.repeats(*branch, context.position, count)
                                   ? branch->target
                                   : context.position + header_of(command).length;
            if (count < capacity) {
                timings[count] = {context.tag, static_cast<std::uint32_t>(slot.engine), slot.start,
                                  slot.cost};
            }
        }
    } catch (const Fault& found) {
        *outcome = {0, found.code, context.position, context.tag, found.address};
    }
    outcome->cycles = context.counters.cycles;
    outcome->has_open_loop = loops.has_open_loop ? 1 : 0;
    return count;
}
