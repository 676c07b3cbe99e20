// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

#include "umd/runtime/backend.hpp"

namespace npu::umd {

class Device;

// The end of a job, ours or another driver's.
class Fence {
public:
    // Returns false if the deadline came first, and throws if the work failed.
    virtual bool wait(Deadline deadline) = 0;
    virtual Sync& sync() = 0;
    virtual const Device& device() const = 0;
    // In place of delete, so that a queue can use its fences again.
    virtual void release() = 0;

protected:
    ~Fence() = default;
};

struct ReleaseFence {
    void operator()(Fence* fence) const { fence->release(); }
};
using FencePtr = std::unique_ptr<Fence, ReleaseFence>;

// A fence for a Sync that the device's back end imported.
FencePtr adopt_sync(std::shared_ptr<Device> device, std::unique_ptr<Sync> sync);

}  // namespace npu::umd
