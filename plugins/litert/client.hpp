// SPDX-License-Identifier: MIT
#pragma once

#include <mutex>
#include <npu/npu.hpp>

#include "plugins/litert/settings.hpp"

namespace npu::litert {

// What a delegate's kernels share, in all of its interpreters. It lasts as long as any of them.
class Client {
public:
    explicit Client(Settings given) : settings(std::move(given)), device(settings.device) {}

    // A device has few queues, so the kernels share one. They take turns at it, because a failure
    // would cancel the jobs behind it.
    void run(const Executable& executable, List<npu_binding> bindings) {
        const std::lock_guard turn(turn_);
        executable.run(queue_, bindings).wait();
    }

    const Settings settings;
    const Device device;

private:
    Queue queue_{device};
    std::mutex turn_;
};

}  // namespace npu::litert
