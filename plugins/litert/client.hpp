// SPDX-License-Identifier: MIT
#pragma once

#include <unistd.h>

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

    // Handles do not survive fork(), so a child may neither use nor release them.
    bool inherited() const { return getpid() != owner_; }

    void require_own() const {
        if (inherited()) {
            throw std::logic_error("a delegate does not survive fork(); load it in this process");
        }
    }

    const Settings settings;
    const Device device;

private:
    Queue queue_{device};
    std::mutex turn_;
    pid_t owner_ = getpid();
};

}  // namespace npu::litert
