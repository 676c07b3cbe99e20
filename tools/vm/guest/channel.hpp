// SPDX-License-Identifier: MIT
// The guest's end of the virtio-serial port to npu-vm. channel.py describes each kind of message.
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

class Channel {
public:
    // Waits for the port to appear, and says hello.
    Channel();

    int fd() const { return port_.get(); }
    void send(Kind kind, std::string_view data = {});
    Message receive();

private:
    void read_exactly(void* data, size_t size);

    Fd port_;
};

}  // namespace npu::vm
