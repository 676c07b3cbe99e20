// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "device/sim/debug/gdb/connection.hpp"

namespace npu::sim::gdb {

// A port on 127.0.0.1, and the thread that reads from it. It lets in one debugger at a time, whose
// connection is closed with the listener, or when the process exits.
class Listener {
public:
    // Port 0 is any free one. `wake` is called, on the listener's thread, whenever a connection has
    // opened, closed or received something. Throws std::system_error.
    Listener(std::uint16_t port, std::function<void()> wake);
    ~Listener();

    std::uint16_t port() const { return port_; }
    // The latest, which may have closed; or null.
    std::shared_ptr<Connection> connection() const;

private:
    void listen();
    void admit();

    const Descriptor socket_;
    const Descriptor stop_;  // an eventfd
    const std::uint16_t port_;
    const std::function<void()> wake_;
    mutable std::mutex mutex_;
    std::shared_ptr<Connection> connection_;  // guarded by mutex_
    std::thread thread_;
};

}  // namespace npu::sim::gdb
