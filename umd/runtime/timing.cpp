// SPDX-License-Identifier: MIT
#include "umd/runtime/timing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "umd/runtime/failure.hpp"

namespace npu::umd {
namespace {

// A kernel may issue commands without end, and each is a record in the host's memory.
constexpr std::size_t kMostObserved = 1 << 22;

std::vector<std::uint64_t> region_sizes(const Program& program) {
    std::vector<std::uint64_t> sizes(kFirstTensorRegion);
    sizes[kConstantsRegion] = program.constants.bytes.size();
    sizes[kScratchRegion] = program.scratch_bytes;
    for (const TensorInfo& tensor : program.tensors) {
        sizes.push_back(tensor.byte_size());
    }
    sizes.resize(program.first_shared_region(), kReportBytes);
    for (const SharedBlock& block : program.shared) {
        sizes.push_back(block.size);
    }
    return sizes;
}

npu_sim_dry_job job_of(const Program& program, const std::vector<std::uint64_t>& sizes) {
    return {program.stream.bytes.data(), sizes.data(),
            static_cast<std::uint32_t>(program.stream.bytes.size()),
            static_cast<std::uint32_t>(sizes.size()), program.sram_bytes};
}

// Gives the number of commands that pass, and describes as many as `timings` holds.
std::size_t time_job(const Program& program, const DeviceInfo& device,
                     std::span<npu_sim_timing> timings, npu_sim_dry_outcome& outcome) {
    const npu_cost_config config = costs_of(device);
    const std::vector<std::uint64_t> sizes = region_sizes(program);
    const npu_sim_dry_job job = job_of(program, sizes);
    return npu_sim_time_job(&config, &job, timings.data(), timings.size(), &outcome);
}

std::string failure_of(const npu_sim_dry_outcome& outcome, const Program& program,
                       std::span<const std::byte> report = {}) {
    const Failure failure{Failure::Cause::Fault, outcome.fault, outcome.address,
                          outcome.stream_offset, outcome.tag};
    return outcome.fault != NPU_FAULT_NONE
               ? describe(failure, name_nodes(program), program.stream.bytes, report)
               : "";
}

std::vector<std::vector<std::byte>> first_contents(const Program& program,
                                                   const std::vector<std::uint64_t>& sizes,
                                                   std::span<const void* const> inputs) {
    std::vector<std::vector<std::byte>> regions(sizes.begin(), sizes.end());
    std::ranges::copy(program.constants.bytes, regions[kConstantsRegion].begin());
    for (std::size_t i = 0; i < program.tensors.size(); ++i) {
        std::vector<std::byte>& region = regions[kFirstTensorRegion + i];
        if (program.tensors[i].role == TensorRole::State) {
            reset_state(program.tensors[i], region);
        } else if (i < inputs.size() && inputs[i] != nullptr) {
            std::copy_n(static_cast<const std::byte*>(inputs[i]), region.size(), region.begin());
        }
    }
    for (std::size_t i = 0; i < program.shared.size(); ++i) {
        program.shared[i].write(regions[program.first_shared_region() + i]);
    }
    return regions;
}

}  // namespace

npu_cost_config costs_of(const DeviceInfo& device) {
    return {device.clock_hz, device.bandwidth, device.macs_per_cycle};
}

npu_sim_dry_outcome time_run(const Program& program, const DeviceInfo& device) {
    npu_sim_dry_outcome outcome{};
    time_job(program, device, {}, outcome);
    return outcome;
}

Timeline time_commands(const Program& program, const DeviceInfo& device) {
    npu_sim_dry_outcome outcome{};
    Timeline timeline{std::vector<npu_sim_timing>(time_job(program, device, {}, outcome))};
    time_job(program, device, timeline.commands, outcome);
    timeline.failure = failure_of(outcome, program);
    return timeline;
}

Timeline observe_run(const Program& program, const DeviceInfo& device, std::uint64_t budget,
                     std::span<const void* const> inputs) {
    const std::vector<std::uint64_t> sizes = region_sizes(program);
    std::vector<std::vector<std::byte>> regions = first_contents(program, sizes, inputs);
    std::vector<void*> contents(regions.size());
    std::ranges::transform(regions, contents.begin(), [](auto& bytes) { return bytes.data(); });

    Timeline timeline;
    const npu_sim_observer observer{
        .regions = contents.data(),
        .cycle_budget = budget,
        .cores = std::max(device.cores, 1U),
        .opaque = &timeline,
        .timed =
            [](void* self, const npu_sim_timing* timing) {
                if (auto& commands = static_cast<Timeline*>(self)->commands;
                    commands.size() <= kMostObserved) {
                    commands.push_back(*timing);
                }
            },
        .spent =
            [](void* self, std::uint32_t tag, std::uint32_t pc, std::uint64_t cycles) {
                static_cast<Timeline*>(self)->spent[tag][pc] += cycles;
            }};
    const npu_cost_config config = costs_of(device);
    const npu_sim_dry_job job = job_of(program, sizes);
    npu_sim_dry_outcome outcome{};
    npu_sim_observe_job(&config, &job, &observer, &outcome);
    timeline.failure = failure_of(outcome, program, regions[program.report_region()]);
    if (timeline.failure.empty() && timeline.commands.size() > kMostObserved) {
        timeline.failure = fmt::format("a profile holds at most {} commands", kMostObserved);
    }
    return timeline;
}

}  // namespace npu::umd
