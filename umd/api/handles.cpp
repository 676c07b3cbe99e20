// SPDX-License-Identifier: MIT
#include "umd/api/handles.hpp"

#include "umd/api/boundary.hpp"

namespace npu::umd {

const std::shared_ptr<Device>& own(const npu_device* device) {
    required(device, "device")->device->require_own();
    return device->device;
}

Buffer& own(npu_buffer* buffer) {
    required(buffer, "buffer")->buffer->device()->require_own();
    return *buffer->buffer;
}

Queue& own(npu_queue* queue) {
    required(queue, "queue")->queue->device()->require_own();
    return *queue->queue;
}

Executable& own(npu_executable* executable) {
    required(executable, "executable")->executable.device()->require_own();
    return executable->executable;
}

Fence& own(npu_fence* fence) {
    from_handle(required(fence, "fence"))->device().require_own();
    return *from_handle(fence);
}

}  // namespace npu::umd
