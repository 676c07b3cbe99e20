// SPDX-License-Identifier: MIT
// What stands behind the runtime's opaque handles.
#pragma once

#include <npu/npu.h>

#include <memory>

#include "umd/runtime/device.hpp"
#include "umd/runtime/queue.hpp"

struct npu_device {
    std::shared_ptr<npu::umd::Device> device;
};

struct npu_buffer {
    std::shared_ptr<npu::umd::Buffer> buffer;
};

struct npu_queue {
    std::shared_ptr<npu::umd::Queue> queue;
};

namespace npu::umd {

// An npu_fence is the Fence itself, so that handing one out allocates nothing.
inline npu_fence* to_handle(FencePtr fence) {
    return reinterpret_cast<npu_fence*>(fence.release());
}

inline Fence* from_handle(npu_fence* fence) {
    return reinterpret_cast<Fence*>(fence);
}

// From the binding's offset to the end of its buffer.
Region to_region(const npu_binding& binding);

struct JobArguments {
    std::span<const Region> bindings;
    std::span<Fence* const> waits;
};

// The result lasts until this thread's next call.
JobArguments read_job(const npu_job* job);

}  // namespace npu::umd
