// SPDX-License-Identifier: MIT
// A device, and the one queue that a plug-in's programs share on it.
//
// A child of fork() must not write to its parent's buffers, nor wait for a lock that it inherited
// held. So Client::turn() and Loaded::memory() throw there, and one of them starts every run.
#pragma once

#include <chrono>
#include <mutex>
#include <npu/npu.hpp>
#include <span>
#include <string>
#include <vector>
#include "plugins/kit/loaded.hpp"

namespace npu::kit {

// A device has few queues, and a model may have many partitions. They take turns at one queue,
// because a failure would cancel the jobs behind it.
class SharedQueue {
public:
    using Turn = std::unique_lock<std::timed_mutex>;

    explicit SharedQueue(npu_device* device)
        : queue_(detail::result_of<npu_queue*>(npu_queue_create, device, NPU_PRIORITY_NORMAL)) {}

    Turn turn() { return Turn(mutex_); }
    void run(const Loaded& program, List<npu_binding> bindings, const Turn& /*held*/) {
        program.executable().run(queue_, bindings).wait();
    }
    void run(const Loaded& program) { run(program, program.bindings(), turn()); }

    // Calls `attend` now and then while it waits. If that throws, the job is cancelled.
    template <typename Attend>
    void run_attending(const Loaded& program, Attend attend) {
        constexpr std::chrono::milliseconds kSlice{50};
        Turn held(mutex_, std::defer_lock);
        while (!held.try_lock_for(kSlice)) {
            attend();
        }
        for (const Fence done = program.executable().run(queue_, program.bindings());
             !done.wait_for(kSlice);) {
            try {
                attend();
            } catch (...) {
                queue_.cancel();
                // That takes note of the cancellation, so that the queue accepts the next run.
                npu_queue_finish(queue_.get());
                throw;
            }
        }
    }

private:
    Queue queue_;
    std::timed_mutex mutex_;
};

struct Client {
    explicit Client(const std::string& spec) : device(spec), queue(device.get()) {}

    // For a run whose buffers other threads use too.
    SharedQueue::Turn turn() {
        device.check();
        return queue.turn();
    }

    const Device device;
    SharedQueue queue;
};

}  // namespace npu::kit
