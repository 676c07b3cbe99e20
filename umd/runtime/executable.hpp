// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "umd/program/program.hpp"
#include "umd/runtime/queue.hpp"
#include "umd/runtime/state.hpp"

namespace npu::umd {

// A program on a device. It keeps no reference to the Program, whose constants may be large.
class Executable {
public:
    Executable(std::shared_ptr<Device> device, const Program& program);

    const std::shared_ptr<Device>& device() const { return device_; }

    // Each binding reaches to the end of its buffer. See npu_executable_run().
    FencePtr run(Queue& queue, std::span<const Region> bindings, std::span<Fence* const> waits);

    void reset_state() { own_state()->reset(); }
    void share_state(Executable& other);

private:
    std::shared_ptr<State> own_state();
    FencePtr run_with_host_steps(Queue& queue, const Work& work);

    std::shared_ptr<Device> device_;
    std::uint32_t sram_bytes_;
    std::uint64_t scratch_bytes_;
    std::uint64_t cycle_budget_ = 0;
    std::vector<TensorInfo> tensors_;
    std::size_t first_state_;
    std::vector<HostStep> host_steps_;
    bool has_kernels_;
    std::shared_ptr<const NodeLabels> nodes_;
    std::shared_ptr<Buffer> stream_;
    std::shared_ptr<Buffer> constants_;
    std::vector<std::shared_ptr<Buffer>> shared_;

    std::mutex state_mutex_;
    std::shared_ptr<State> state_ = std::make_shared<State>();

    // Host steps read the scratch after the job, when the queue's may already serve the next.
    std::mutex host_mutex_;
    std::shared_ptr<Buffer> host_scratch_;
};

}  // namespace npu::umd
