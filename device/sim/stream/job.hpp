// SPDX-License-Identifier: MIT
// What the job unit and the command processor exchange.
#pragma once

#include <hw/commands.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace npu::sim {

// An address in a client's address space.
using DeviceAddress = std::uint64_t;

enum class Access { Read, Write };

// Thrown to fail the running job. enum npu_fault says what the address holds.
struct Fault {
    npu_fault code;
    std::uint64_t address;
};

// The running job's address space. Only the device thread calls it.
class JobMemory {
public:
    virtual ~JobMemory() = default;

    // The host memory behind a non-empty prefix of [address, address + size), or a Fault. Any
    // thread may use it until the present command ends or polls.
    virtual std::span<std::byte> map(DeviceAddress address, std::size_t size, Access access) = 0;
};

// Modelled, and the same on every host.
struct Counters {
    std::uint64_t cycles = 0;
    std::uint64_t macs = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
};

// All of a job's state but its SRAM and its cores. Preemption stores it in memory, so no bit
// pattern in it may make the command processor misbehave.
struct JobContext {
    DeviceAddress stream = 0;
    DeviceAddress regions = 0;
    std::uint64_t cycle_budget = 0;
    std::uint32_t stream_size = 0;
    std::uint32_t region_count = 0;
    std::uint32_t sram_size = 0;

    std::uint32_t position = 0;        // offset of the next command; after a fault, of the culprit
    std::uint32_t tag = 0;             // of the last command fetched
    std::uint32_t launched_cores = 0;  // not 0 while that command is a launch that has begun
    std::uint64_t launch_issued = 0;
    std::uint64_t launch_start = 0;
    Counters counters;
    std::array<std::uint64_t, 256> pipeline{};  // the cycle model's own; zero when a job starts

    bool finished() const { return position >= stream_size; }
};
static_assert(std::is_trivially_copyable_v<JobContext>);

}  // namespace npu::sim
