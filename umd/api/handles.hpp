// SPDX-License-Identifier: MIT
// What stands behind the runtime's opaque handles.
#pragma once

#include <npu/npu.h>

#include <memory>

#include "umd/runtime/device.hpp"
#include "umd/runtime/executable.hpp"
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

struct npu_executable {
    npu::umd::Executable executable;
};

namespace npu::umd {

// An npu_fence is the Fence itself, so that handing one out allocates nothing.
inline npu_fence* to_handle(FencePtr fence) {
    return reinterpret_cast<npu_fence*>(fence.release());
}

inline Fence* from_handle(npu_fence* fence) {
    return reinterpret_cast<Fence*>(fence);
}

// What stands behind a handle that this process may use. Each throws for any other.
const std::shared_ptr<Device>& own(const npu_device* device);
Buffer& own(npu_buffer* buffer);
Queue& own(npu_queue* queue);
Executable& own(npu_executable* executable);
Fence& own(npu_fence* fence);

// From the binding's offset to the end of its buffer.
Region to_region(const npu_binding& binding);

struct JobArguments {
    std::span<const Region> bindings;
    std::span<Fence* const> waits;
};

// The result lasts until this thread's next call.
JobArguments read_job(const npu_job* job);

}  // namespace npu::umd
