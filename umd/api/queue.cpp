// SPDX-License-Identifier: MIT
#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"

namespace npu::umd {

Region to_region(const npu_binding& binding) {
    if (binding.buffer == nullptr) {
        return {};
    }
    Buffer& buffer = *binding.buffer->buffer;
    if (binding.offset > buffer.size()) {
        fail(ErrorKind::InvalidArgument, "offset {} is past the end of a buffer of {} bytes",
             binding.offset, buffer.size());
    }
    return {&buffer, binding.offset, buffer.size() - binding.offset};
}

JobArguments read_job(const npu_job* job) {
    thread_local std::vector<Region> bindings;
    thread_local std::vector<Fence*> waits;
    bindings.clear();
    waits.clear();
    const npu_job given = copy_in(job, "job");
    for (const npu_binding& binding : array_of(given.bindings, given.binding_count, "bindings")) {
        bindings.push_back(to_region(binding));
    }
    for (npu_fence* fence : array_of(given.wait_fences, given.wait_count, "wait_fences")) {
        waits.push_back(from_handle(required(fence, "wait_fences[]")));
    }
    return {bindings, waits};
}

}  // namespace npu::umd

using namespace npu::umd;

namespace {

Priority to_priority(npu_priority priority) {
    switch (priority) {
    case NPU_PRIORITY_LOW: return Priority::Low;
    case NPU_PRIORITY_NORMAL: return Priority::Normal;
    case NPU_PRIORITY_HIGH: return Priority::High;
    }
    fail(ErrorKind::InvalidArgument, "unknown priority {}", static_cast<std::uint32_t>(priority));
}

}  // namespace

npu_status npu_queue_create(npu_device* device, npu_priority priority, npu_queue** queue) {
    return guarded([&] {
        const auto& owner = own(device);
        required(queue, "queue");
        *queue = new npu_queue{std::make_shared<Queue>(owner, to_priority(priority))};
    });
}

void npu_queue_release(npu_queue* queue) {
    if (queue != nullptr && !queue->queue->device()->is_inherited()) {
        delete queue;
    }
}

npu_status npu_queue_finish(npu_queue* queue) {
    return guarded([&] { own(queue).finish(); });
}

npu_status npu_queue_cancel(npu_queue* queue) {
    return guarded([&] { own(queue).cancel(); });
}

npu_status npu_queue_submit(npu_queue* queue, const npu_stream* stream, const npu_job* job,
                            npu_fence** fence) {
    return guarded([&] {
        const npu_stream given = copy_in(stream, "stream");
        Region commands = to_region(given.commands);
        if (given.size > commands.size) {
            fail(ErrorKind::InvalidArgument, "the stream has {} bytes, but its buffer only {}",
                 given.size, commands.size);
        }
        commands.size = given.size;
        const JobArguments arguments = read_job(job);
        FencePtr done =
            own(queue).submit({commands, given.sram_bytes, arguments.bindings, arguments.waits});
        if (fence != nullptr) {
            *fence = to_handle(std::move(done));
        }
    });
}
