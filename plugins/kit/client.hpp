// SPDX-License-Identifier: MIT
// A device, the one queue that a plug-in's programs share on it, and a program with its buffers.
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

namespace npu::kit {

// A program on a device, with a buffer for each input and then for each output.
class Loaded {
public:
    // With `binds_states`, buffers for the states follow. Otherwise the executable keeps those.
    Loaded(npu_device* device, const Program& program, bool binds_states = false)
        : executable_(
              detail::result_of<npu_executable*>(npu_executable_create, device, program.get())) {
        for (const auto& tensors : {program.inputs(), program.outputs(),
                                    binds_states ? program.states() : std::vector<Tensor>()}) {
            for (const Tensor& tensor : tensors) {
                tensors_.push_back(tensor);
                bindings_.push_back(buffers_.emplace_back(
                    detail::result_of<npu_buffer*>(npu_buffer_create, device, tensor.size, 0U)));
            }
        }
    }

    const Executable& executable() const { return executable_; }
    // Those that have a buffer, in the buffers' order.
    const std::vector<Tensor>& tensors() const { return tensors_; }
    std::span<std::byte> memory(std::size_t index) const { return buffers_.at(index).map(); }
    Fence start(const Queue& queue) const { return executable_.run(queue, bindings_); }

private:
    Executable executable_;
    std::vector<Tensor> tensors_;
    std::vector<Buffer> buffers_;
    std::vector<npu_binding> bindings_;
};

// A device has few queues, and a model may have many partitions. They take turns at one queue,
// because a failure would cancel the jobs behind it.
class SharedQueue {
public:
    using Turn = std::unique_lock<std::timed_mutex>;

    explicit SharedQueue(npu_device* device)
        : queue_(detail::result_of<npu_queue*>(npu_queue_create, device, NPU_PRIORITY_NORMAL)) {}

    Turn turn() { return Turn(mutex_); }
    void run(const Loaded& program, const Turn& /*held*/) { program.start(queue_).wait(); }
    void run(const Loaded& program) { run(program, turn()); }

    // Calls `attend` now and then while it waits. If that throws, the job is cancelled.
    template <typename Attend>
    void run_attending(const Loaded& program, Attend attend) {
        constexpr std::chrono::milliseconds kSlice{50};
        Turn held(mutex_, std::defer_lock);
        while (!held.try_lock_for(kSlice)) {
            attend();
        }
        for (const Fence done = program.start(queue_); !done.wait_for(kSlice);) {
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
