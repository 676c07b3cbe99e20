// SPDX-License-Identifier: MIT
// One partition of a method, loaded on a device. Failures throw npu::Error.
#pragma once

#include <executorch/runtime/core/evalue.h>

#include <memory>
#include <mutex>
#include <npu/npu.hpp>
#include <span>
#include <vector>

namespace npu::et {

// Delegates share a queue, since a device has few and a model may have many partitions.
class SharedQueue {
public:
    explicit SharedQueue(npu_device* device);

    // One job at a time, so that a fault in one thread's job never cancels another's.
    void run(const Executable& executable, std::span<const npu_binding> bindings);

private:
    std::mutex mutex_;
    Queue queue_;
};

class Delegate {
public:
    // `blob` is what python/npu_stack/executorch/_backend.py wrote.
    Delegate(npu_device* device, std::shared_ptr<SharedQueue> queue,
             std::span<const std::byte> blob);

    // `arguments` are the inputs and then the outputs.
    void run(std::span<executorch::runtime::EValue* const> arguments);

private:
    struct Port {
        Tensor tensor;
        std::vector<std::size_t> axes;  // as they lie in the buffer, the outermost first
        Buffer buffer;
    };

    std::shared_ptr<SharedQueue> queue_;
    Executable executable_;
    std::vector<Port> ports_;  // in the arguments' order
    std::vector<npu_binding> bindings_;
};

}  // namespace npu::et
