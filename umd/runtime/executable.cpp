// SPDX-License-Identifier: MIT
#include "umd/runtime/executable.hpp"

#include <algorithm>

#include "umd/program/host_step.hpp"
#include "umd/runtime/budget.hpp"
#include "umd/runtime/device.hpp"

namespace npu::umd {
namespace {

std::shared_ptr<Buffer> upload(const std::shared_ptr<Device>& device,
                               std::span<const std::byte> bytes) {
    auto buffer = std::make_shared<Buffer>(device, bytes.size(), Access::ReadOnly, Sharing::Pooled);
    std::copy_n(bytes.data(), bytes.size(), buffer->data());  // gcc 12's ranges::copy goes by bytes
    return buffer;
}

std::shared_ptr<Buffer> share(const std::shared_ptr<Device>& device, const SharedBlock& block) {
    return device->weights().get(block.name, [&] {
        auto buffer =
            std::make_shared<Buffer>(device, block.size, Access::ReadOnly, Sharing::Pooled);
        std::fill_n(buffer->data(), block.size, std::byte{0});
        block.write({buffer->data(), block.size});
        return buffer;
    });
}

Region fit(const TensorInfo& tensor, const Region& binding) {
    const auto size = static_cast<std::uint64_t>(tensor.byte_size());
    if (binding.size < size) {
        fail(ErrorKind::InvalidArgument,
             "tensor '{}' ({} {}) needs {} bytes, but its buffer has {} from offset {}",
             tensor.name, name_of(tensor.type), to_string(tensor.shape), size, binding.size,
             binding.offset);
    }
    return {binding.buffer, binding.offset, size};
}

}  // namespace

Executable::Executable(std::shared_ptr<Device> device, const Program& program)
    : device_(std::move(device)),
      sram_bytes_(program.sram_bytes),
      scratch_bytes_(program.scratch_bytes),
      tensors_(program.tensors),
      first_state_(std::ranges::find(tensors_, TensorRole::State, &TensorInfo::role) -
                   tensors_.begin()),
      host_steps_(program.host_steps),
      has_kernels_(!program.kernel_files.empty()),
      nodes_(std::make_shared<NodeLabels>(name_nodes(program))) {
    const DeviceInfo& info = device_->info();
    check_runs_on(program, info.command_set, static_cast<std::uint32_t>(info.features),
                  info.sram_bytes);
    cycle_budget_ = budget_for(program, info, device_->backend().limits());
    stream_ = upload(device_, program.stream.bytes);
    constants_ = upload(device_, program.constants.bytes);
    for (const SharedBlock& block : program.shared) {
        shared_.push_back(share(device_, block));
    }
    if (!host_steps_.empty()) {
        host_scratch_ =
            std::make_shared<Buffer>(device_, scratch_bytes_, Access::ReadWrite, Sharing::Pooled);
    }
}

FencePtr Executable::run(Queue& queue, std::span<const Region> bindings,
                         std::span<Fence* const> waits) {
    if (queue.device() != device_) {
        fail(ErrorKind::InvalidArgument,
             "the queue and the executable belong to different device handles");
    }
    if (bindings.size() != tensors_.size() && bindings.size() != first_state_) {
        fail(ErrorKind::InvalidArgument,
             "the run has {} bindings, but the program has {} inputs and outputs and {} states",
             bindings.size(), first_state_, tensors_.size() - first_state_);
    }
    const auto scratch = host_scratch_ ? host_scratch_ : queue.scratch(scratch_bytes_);

    thread_local std::vector<Region> regions;
    regions.resize(kFirstTensorRegion);
    regions[kConstantsRegion] = Region::whole(*constants_);
    regions[kScratchRegion] = {scratch.get(), 0, scratch_bytes_};
    std::vector<std::shared_ptr<Buffer>> own;
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
        if (i < first_state_ || (i < bindings.size() && bindings[i].buffer != nullptr)) {
            regions.push_back(fit(tensors_[i], bindings[i]));
            continue;
        }
        if (own.empty()) {
            own = own_state()->buffers_for(device_, with_role(tensors_, TensorRole::State));
        }
        regions.push_back(Region::whole(*own[i - first_state_]));
    }
    std::optional<std::size_t> report;
    if (has_kernels_) {
        report = regions.size();
        regions.emplace_back();
    }
    for (const auto& buffer : shared_) {
        regions.push_back(Region::whole(*buffer));
    }
    const Work work{Region::whole(*stream_), sram_bytes_, regions, waits, nodes_,
                    cycle_budget_,           report};
    return host_steps_.empty() ? queue.submit(work) : run_with_host_steps(queue, work);
}

void Executable::share_state(Executable& other) {
    if (other.device_ != device_) {
        fail(ErrorKind::InvalidArgument, "the executables belong to different device handles");
    }
    std::shared_ptr<State> state = other.own_state();
    const std::lock_guard lock(state_mutex_);
    state_.swap(state);
}

std::shared_ptr<State> Executable::own_state() {
    const std::lock_guard lock(state_mutex_);
    return state_;
}

FencePtr Executable::run_with_host_steps(Queue& queue, const Work& work) {
    const std::lock_guard lock(host_mutex_);
    FencePtr fence = queue.submit(work);
    fence->wait(kNever);

    thread_local std::vector<std::span<std::byte>> memory;
    memory.clear();
    for (const Region& region : work.regions) {
        memory.emplace_back(region.size > 0 ? region.buffer->data() + region.offset : nullptr,
                            region.size);
    }
    for (const HostStep& step : host_steps_) {
        run_host_step(step, memory);
    }
    return fence;
}

}  // namespace npu::umd
