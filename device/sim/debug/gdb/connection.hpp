// SPDX-License-Identifier: MIT
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "device/sim/debug/gdb/descriptor.hpp"
#include "device/sim/debug/gdb/packet.hpp"

namespace npu::sim::gdb {

// The socket of one debugger. Any thread may call it, and no call waits for the peer: gdb reads
// each reply before it asks again, so a peer that lets either direction fill up is dropped.
class Connection {
public:
    // What next() gives for Ctrl-C.
    static constexpr std::string_view kInterrupt = "\3";

    explicit Connection(Descriptor socket);

    int socket() const { return socket_.get(); }
    bool is_open() const;

    // Takes what has arrived on the socket, and acknowledges it.
    void receive();
    // The oldest packet that has been received, even if the connection has closed since.
    std::optional<std::string> next();

    void send(std::string_view payload);
    // close() sends this, unless something else has been sent by then.
    void set_last_words(std::string_view payload);
    void close();

private:
    void take(char byte);
    void write(std::string_view bytes);
    void drop();

    const Descriptor socket_;
    mutable std::mutex mutex_;  // guards the rest
    bool is_open_ = true;
    Deframer deframer_;
    std::deque<std::string> packets_;
    std::string last_words_;
};

}  // namespace npu::sim::gdb
