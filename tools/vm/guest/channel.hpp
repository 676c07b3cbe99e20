// SPDX-License-Identifier: MIT
// The guest's end of a virtio-serial port to npu-vm. channel.py describes each message.
#pragma once

#include "tools/vm/guest/system.hpp"

namespace npu::vm {

enum class Kind : char {
    Hello = 'H',
    Ready = 'R',
    Stdout = '1',
    Stderr = '2',
    WantInput = 'A',
    Request = 'Q',
    Processes = 'L',
    Leftover = 'T',
    Exit = 'X',
    Failure = 'F',
    Welcome = 'h',
    Start = 's',
    Input = '0',
    CloseOutput = 'c',
    Signal = 'k',
    WindowSize = 'w',
    Reply = 'q',
    ListProcesses = 'l',
    Reboot = 'b',
    PowerOff = 'p',
};

struct Message {
    Kind kind;
    std::string data;
};

// Waits for the port to appear.
Fd open_port(const std::string& name);

class Channel {
public:
    // Says hello.
    explicit Channel(const std::string& port);

    int fd() const { return port_.get(); }
    void send(Kind kind, std::string_view data = {});
    Message receive();
    // The data of the next message of this kind. Those before it are dropped.
    std::string await(Kind kind);

private:
    Fd port_;
};

}  // namespace npu::vm
