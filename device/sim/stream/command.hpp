// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>

#include <string>
#include <variant>

#include "device/sim/stream/job.hpp"

namespace npu::sim {

struct Nop {
    npu_cmd_header header;
};

// A private copy of a descriptor, which the client can no longer change.
using Command =
    std::variant<Nop, npu_cmd_branch, npu_cmd_copy, npu_cmd_fill, npu_cmd_indexed,
                 npu_cmd_decompress, npu_cmd_conv, npu_cmd_matmul, npu_cmd_stream_matmul,
                 npu_cmd_block_matmul, npu_cmd_elementwise, npu_cmd_lookup, npu_cmd_pool,
                 npu_cmd_reduce, npu_cmd_resize, npu_cmd_chain, npu_cmd_fused, npu_cmd_launch>;

inline const npu_cmd_header& header_of(const Command& command) {
    return std::visit([](const auto& c) -> const npu_cmd_header& { return c.header; }, command);
}

// Copies the command at the job's position and records its tag, or throws a Fault.
Command fetch(JobContext& job, JobMemory& memory);

// The opcode's name and the main operands, for a trace.
std::string describe(const Command& command);

}  // namespace npu::sim
