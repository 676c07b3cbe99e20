// SPDX-License-Identifier: MIT
#include <span>

#include "device/sim/engines/dma.hpp"
#include "device/sim/stream/command.hpp"

namespace npu::sim {
namespace {

template <typename Descriptor>
Command fetch_body(const JobContext& job, JobMemory& memory, const npu_cmd_header& header) {
    if (header.length != sizeof(Descriptor) || header.length > job.stream_size - job.position) {
        throw Fault{NPU_FAULT_DESCRIPTOR, 0};
    }
    // The header is not read again, since it may have changed.
    Descriptor descriptor{header};
    read_memory(memory, job.stream + job.position + sizeof header,
                std::as_writable_bytes(std::span(&descriptor, 1)).subspan(sizeof header));
    return descriptor;
}

}  // namespace

Command fetch(JobContext& job, JobMemory& memory) {
    npu_cmd_header header{};
    if (job.finished() || job.stream_size - job.position < sizeof header) {
        throw Fault{NPU_FAULT_DESCRIPTOR, 0};
    }
    read_memory(memory, job.stream + job.position, std::as_writable_bytes(std::span(&header, 1)));
    job.tag = header.tag;

    switch (header.opcode) {
    case NPU_OP_NOP: return fetch_body<Nop>(job, memory, header);
    case NPU_OP_BRANCH: return fetch_body<npu_cmd_branch>(job, memory, header);
    case NPU_OP_COPY: return fetch_body<npu_cmd_copy>(job, memory, header);
    case NPU_OP_FILL: return fetch_body<npu_cmd_fill>(job, memory, header);
    case NPU_OP_GATHER:
    case NPU_OP_SCATTER: return fetch_body<npu_cmd_indexed>(job, memory, header);
    case NPU_OP_DECOMPRESS: return fetch_body<npu_cmd_decompress>(job, memory, header);
    case NPU_OP_CONV:
    case NPU_OP_DEPTHWISE: return fetch_body<npu_cmd_conv>(job, memory, header);
    case NPU_OP_MATMUL: return fetch_body<npu_cmd_matmul>(job, memory, header);
    case NPU_OP_STREAM_MATMUL: return fetch_body<npu_cmd_stream_matmul>(job, memory, header);
    case NPU_OP_BLOCK_MATMUL: return fetch_body<npu_cmd_block_matmul>(job, memory, header);
    case NPU_OP_ELEMENTWISE: return fetch_body<npu_cmd_elementwise>(job, memory, header);
    case NPU_OP_CHAIN: return fetch_body<npu_cmd_chain>(job, memory, header);
    case NPU_OP_FUSED: return fetch_body<npu_cmd_fused>(job, memory, header);
    case NPU_OP_LOOKUP: return fetch_body<npu_cmd_lookup>(job, memory, header);
    case NPU_OP_POOL: return fetch_body<npu_cmd_pool>(job, memory, header);
    case NPU_OP_REDUCE: return fetch_body<npu_cmd_reduce>(job, memory, header);
    case NPU_OP_RESIZE: return fetch_body<npu_cmd_resize>(job, memory, header);
    case NPU_OP_LAUNCH: return fetch_body<npu_cmd_launch>(job, memory, header);
    default: throw Fault{NPU_FAULT_OPCODE, header.opcode};
    }
}

}  // namespace npu::sim
