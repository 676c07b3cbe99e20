// SPDX-License-Identifier: MIT
#pragma once

#include <poll.h>

#include <optional>

#include "tools/vm/guest/channel.hpp"
#include "tools/vm/guest/command.hpp"

namespace npu::vm {

// Blocks SIGCHLD for Relay to hear of, and SIGPIPE. Call it before there are threads.
void block_signals();

// Runs a command, and carries its streams and signals to and from the host.
class Relay {
public:
    Relay(const Launch& launch, Channel& channel);

    // Once it has ended: its status, or minus the signal that ended it.
    std::optional<int> status() const { return status_; }

    // Waits until there is work, or one of the caller's `others` is ready, and does the work.
    // Returns a message from the host that is not for the command.
    std::optional<Message> step(std::vector<pollfd>& others);
    // Whether the last step found no output.
    bool is_quiet() const { return quiet_; }

    // Sends what the command had written by its end.
    void flush();
    // Lets what it has left in the background go on writing, to nobody.
    void discard_the_rest();

private:
    bool forward(const Fd& stream, Kind kind);
    void feed_input();
    bool obey(const Message& message);
    void reap();

    Channel& channel_;
    Fd children_;
    Command command_;
    std::string unwritten_;
    bool quiet_ = true;
    std::optional<int> status_;
};

}  // namespace npu::vm
