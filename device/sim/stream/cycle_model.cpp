// SPDX-License-Identifier: MIT
#include "device/sim/stream/cycle_model.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

namespace npu::sim {
namespace {

struct InFlight {
    std::uint64_t finish;
    Footprint footprint;
};

// What JobContext::pipeline holds. Any bit pattern is a valid one.
struct Pipeline {
    std::uint64_t commands;
    std::uint64_t issued;
    std::array<std::uint64_t, 5> engine_free;  // by Engine
    std::array<InFlight, NPU_ISSUE_WINDOW> window;
};
static_assert(sizeof(Pipeline) <= sizeof(JobContext::pipeline));

Pipeline pipeline_of(const JobContext& job) {
    Pipeline pipeline;
    std::memcpy(static_cast<void*>(&pipeline), job.pipeline.data(), sizeof pipeline);
    return pipeline;
}

// A MAC command whose weights come from memory holds the DMA engine as well as its own.
std::size_t feeder_of(Engine engine, const npu_cost& cost) {
    return static_cast<std::size_t>(engine == Engine::Mac && cost.bytes_read != 0 ? Engine::Dma
                                                                                  : engine);
}

struct Pricer {
    using Price = std::pair<Engine, npu_cost>;
    const npu_cost_config* config;

    Price operator()(const Nop&) const { return {Engine::None, {}}; }
    Price operator()(const npu_cmd_branch&) const { return {Engine::None, {}}; }
    Price operator()(const npu_cmd_copy& c) const {
        return {Engine::Dma, npu_copy_cost(config, &c)};
    }
    Price operator()(const npu_cmd_fill& c) const {
        return {Engine::Dma, npu_fill_cost(config, &c)};
    }
    Price operator()(const npu_cmd_indexed& c) const {
        return {Engine::Dma, npu_indexed_cost(config, &c)};
    }
    Price operator()(const npu_cmd_decompress& c) const {
        return {Engine::Dma, npu_decompress_cost(config, &c)};
    }
    Price operator()(const npu_cmd_conv& c) const {
        return {Engine::Mac, npu_conv_cost(config, &c)};
    }
    Price operator()(const npu_cmd_matmul& c) const {
        return {Engine::Mac, npu_matmul_cost(config, &c)};
    }
    Price operator()(const npu_cmd_stream_matmul& c) const {
        return {Engine::Mac, npu_stream_matmul_cost(config, &c)};
    }
    Price operator()(const npu_cmd_block_matmul& c) const {
        return {Engine::Mac, npu_block_matmul_cost(config, &c)};
    }
    Price operator()(const npu_cmd_elementwise& c) const {
        return {Engine::Vector, npu_elementwise_cost(config, &c)};
    }
    Price operator()(const npu_cmd_chain& c) const {
        return {Engine::Vector, npu_chain_cost(config, &c)};
    }
    Price operator()(const npu_cmd_fused& c) const {
        return {Engine::Mac, npu_fused_cost(config, &c)};
    }
    Price operator()(const npu_cmd_lookup& c) const {
        return {Engine::Vector, npu_lookup_cost(config, &c)};
    }
    Price operator()(const npu_cmd_pool& c) const {
        return {Engine::Vector, npu_pool_cost(config, &c)};
    }
    Price operator()(const npu_cmd_reduce& c) const {
        return {Engine::Vector, npu_reduce_cost(config, &c)};
    }
    Price operator()(const npu_cmd_resize& c) const {
        return {Engine::Vector, npu_resize_cost(config, &c)};
    }
    Price operator()(const npu_cmd_launch& c) const {
        return {Engine::Cores, npu_launch_cost(config, &c)};
    }
};

}  // namespace

Slot schedule(const JobContext& job, const npu_cost_config& config, const Command& command,
              const Footprint& footprint, std::uint64_t now) {
    const Pipeline pipeline = pipeline_of(job);
    const auto [engine, cost] = std::visit(Pricer{&config}, command);
    const InFlight& oldest = pipeline.window[pipeline.commands % NPU_ISSUE_WINDOW];
    const std::uint64_t issued =
        after(std::max({pipeline.issued, oldest.finish, now}), NPU_ISSUE_CYCLES);

    std::uint64_t start = std::max({issued, pipeline.engine_free[static_cast<std::size_t>(engine)],
                                    pipeline.engine_free[feeder_of(engine, cost)]});
    for (const InFlight& earlier : pipeline.window) {
        if (earlier.finish > start && earlier.footprint.conflicts_with(footprint)) {
            start = earlier.finish;
        }
    }
    // Nothing is fetched until a branch has its value.
    const bool stalls = std::holds_alternative<npu_cmd_branch>(command);
    return {engine, cost, stalls ? start : issued, start, after(start, cost.cycles)};
}

void retire(JobContext& job, const Slot& slot, const Footprint& footprint) {
    Pipeline pipeline = pipeline_of(job);
    pipeline.window[pipeline.commands++ % NPU_ISSUE_WINDOW] = {slot.finish, footprint};
    pipeline.issued = std::max(pipeline.issued, slot.issued);
    pipeline.engine_free[static_cast<std::size_t>(slot.engine)] = slot.finish;
    pipeline.engine_free[feeder_of(slot.engine, slot.cost)] = slot.finish;
    std::memcpy(job.pipeline.data(), &pipeline, sizeof pipeline);

    job.counters.cycles = std::max(job.counters.cycles, slot.finish);
    job.counters.macs += slot.cost.macs;
    job.counters.bytes_read += slot.cost.bytes_read;
    job.counters.bytes_written += slot.cost.bytes_written;
}

}  // namespace npu::sim
