// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "umd/program/program.hpp"
#include "umd/runtime/allocator.hpp"
#include "umd/runtime/backend.hpp"
#include "umd/runtime/directory.hpp"

namespace npu::umd {

class Buffer;
class Queue;

// One client of an NPU: an address space and its queues. Everything made from it keeps it alive.
// Locks nest in this order: a Directory's, the Device's, a Queue's, the Allocator's, the back
// end's.
class Device {
public:
    // `spec` is as npu_device_open() describes it.
    explicit Device(std::string_view spec);

    Backend& backend() const { return *backend_; }
    const DeviceInfo& info() const { return backend_->info(); }
    Allocator& allocator() { return allocator_; }
    // The programs' shared blocks, by name.
    Directory<Digest, Buffer>& weights() { return weights_; }
    // The buffers that npu_device_find_buffer() knows.
    Directory<const std::byte*, Buffer>& findable() { return findable_; }

    // What opens this one again, once it has been shared.
    const std::string& shared_spec() const { return shared_spec_; }

    // After fork(), the child has neither the back end's threads nor the right to its memory, and
    // any lock may be held for good. So it must not use or destroy anything of this device.
    bool is_inherited() const;
    void require_own() const;

    // Lets go of the buffers of jobs that have ended although nobody waited for them.
    void retire_jobs();

    WorkCounters counters();

    void attach(Queue& queue);
    void detach(Queue& queue);

private:
    unsigned generation_;
    std::string shared_spec_;
    std::unique_ptr<Backend> backend_;
    Allocator allocator_;
    Directory<Digest, Buffer> weights_;
    Directory<const std::byte*, Buffer> findable_;
    std::mutex mutex_;
    std::vector<Queue*> queues_;
    WorkCounters of_past_queues_;
};

}  // namespace npu::umd
