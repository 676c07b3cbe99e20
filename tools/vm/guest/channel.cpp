// SPDX-License-Identifier: MIT
#include "tools/vm/guest/channel.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <stdexcept>

namespace npu::vm {
namespace {

struct [[gnu::packed]] Header {
    Kind kind;
    uint32_t size;
};

}  // namespace

Fd open_port(const std::string& name) {
    for (int attempt = 0; attempt < 6000; ++attempt) {
        for (const Path& port : list("/sys/class/virtio-ports")) {
            if (exists(port / "name") && read_file(port / "name") == name + "\n") {
                return open_file("/dev" / port.filename(), O_RDWR);
            }
        }
        usleep(10'000);
    }
    throw std::runtime_error("no virtio-serial port; the kernel needs CONFIG_VIRTIO_CONSOLE");
}

Channel::Channel(const std::string& port) : port_(open_port(port)) {
    send(Kind::Hello);
}

void Channel::send(Kind kind, std::string_view data) {
    const Header header{kind, static_cast<uint32_t>(data.size())};
    std::string message(reinterpret_cast<const char*>(&header), sizeof header);
    write_all(fd(), message.append(data));
}

Message Channel::receive() {
    Header header{};
    read_exactly(fd(), &header, sizeof header);
    Message message{header.kind, std::string(header.size, '\0')};
    read_exactly(fd(), message.data.data(), message.data.size());
    return message;
}

std::string Channel::await(Kind kind) {
    while (true) {
        if (Message message = receive(); message.kind == kind) {
            return std::move(message.data);
        }
    }
}

}  // namespace npu::vm
