// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "device/sim/engines/isa.hpp"
#include "device/sim/stream/job.hpp"

namespace npu::sim {

class CoreDebugger;
class KernelCores;
struct Slot;

struct EngineConfig {
    std::uint32_t sram_bytes;
    std::uint32_t macs_per_cycle;
    std::uint64_t clock_hz;
    std::uint64_t bandwidth_bytes_per_second;
    unsigned threads;  // the device thread included
    Isa simd;          // the most that the engines may use, if the host has it
    unsigned cores = 4;
    bool checks_kernels = false;
};

// These are called on the device thread alone.
struct EngineHooks {
    // Called every millisecond or so during a long command, while no pointer from JobMemory is in
    // use. The workers carry on meanwhile, so it must leave SRAM alone. Returning false abandons
    // the command, and so the job.
    std::function<bool()> poll;
    // If set, receives a line of text for each command.
    std::function<void(std::string_view)> trace;
    // If set, receives the place of each command that has run, and the tag that it counts for.
    std::function<void(std::uint32_t tag, const Slot&)> timed;
    // If set, receives at the end of a launch the cycles of each instruction, waiting included.
    std::function<void(std::uint32_t tag, std::uint32_t pc, std::uint64_t cycles)> spent;
    CoreDebugger* debugger = nullptr;
};

// Walks a job's stream and drives the engines. It owns SRAM and the worker threads.
class CommandProcessor {
public:
    CommandProcessor(const EngineConfig& config, EngineHooks hooks);
    ~CommandProcessor();

    std::span<std::byte> sram();
    KernelCores& cores();

    // Says that this job goes on after a preemption, with its SRAM and its cores restored.
    void resume(const JobContext& job);

    // Runs the next command of an unfinished job, or a bounded part of a launch, and updates the
    // context; or throws a Fault.
    // Returns false if poll abandoned the command. The workers touch no memory once it returns.
    bool step(JobContext& job, JobMemory& memory);

    // Says that no command follows at once, so that the workers sleep.
    void rest();

    // Rises with every command, and with every chunk of a long one. Any thread may read it.
    std::uint32_t progress() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace npu::sim
