// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/strided_copy.hpp"
#include "device/sim/engines/workers.hpp"
#include "device/sim/stream/job.hpp"

namespace npu::sim {

// Fills `to` from a job's memory, or throws a Fault.
void read_memory(JobMemory& memory, DeviceAddress from, std::span<std::byte> to);

// Runs validated DMA commands. `region` is the address of the region that the command's one memory
// operand names, if it has one.
class DmaEngine {
public:
    DmaEngine(Sram sram, Workers& workers);

    void run(const npu_cmd_copy& command, JobMemory& memory, DeviceAddress region);
    void run(const npu_cmd_fill& command, JobMemory& memory, DeviceAddress region);
    void run(const npu_cmd_indexed& command, JobMemory& memory, DeviceAddress region);
    void run(const npu_cmd_decompress& command, JobMemory& memory, DeviceAddress region);

private:
    class Port;
    struct Line;

    void begin();
    void queue(Port& to, std::uint64_t to_offset, Port& from, std::uint64_t from_offset,
               std::size_t size);
    void queue_line(Port& to, std::uint64_t to_offset, Port& from, std::uint64_t from_offset,
                    const Line& line);
    void push(const StridedCopy& piece);
    void flush();
    void add_run(Port& table, std::uint64_t offset, const std::byte* data, std::size_t size,
                 ElementType type);
    void pace(std::size_t bytes);

    Sram sram_;
    Workers& workers_;
    std::vector<StridedCopy> pieces_;  // mapped but not yet copied
    std::vector<std::byte> compressed_;
    std::size_t queued_bytes_ = 0;
    std::size_t effort_ = 0;  // since the last checkpoint
};

}  // namespace npu::sim
