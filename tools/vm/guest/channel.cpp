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

Fd open_port() {
    for (int attempt = 0; attempt < 6000; ++attempt) {
        for (const Path& port : list("/sys/class/virtio-ports")) {
            if (exists(port / "name") && read_file(port / "name") == "npu-vm\n") {
                return open_file("/dev" / port.filename(), O_RDWR);
            }
        }
        usleep(10'000);
    }
    throw std::runtime_error("no virtio-serial port; the kernel needs CONFIG_VIRTIO_CONSOLE");
}

}  // namespace

Channel::Channel() : port_(open_port()) {
    send(Kind::Hello);
}

void Channel::send(Kind kind, std::string_view data) {
    const Header header{kind, static_cast<uint32_t>(data.size())};
    std::string message(reinterpret_cast<const char*>(&header), sizeof header);
    write_all(fd(), message.append(data));
}

Message Channel::receive() {
    Header header{};
    read_exactly(&header, sizeof header);
    Message message{header.kind, std::string(header.size, '\0')};
    read_exactly(message.data.data(), message.data.size());
    return message;
}

void Channel::read_exactly(void* data, size_t size) {
    for (size_t done = 0; done < size;) {
        const long part =
            TEMP_FAILURE_RETRY(read(fd(), static_cast<char*>(data) + done, size - done));
        if (part <= 0) {
            throw std::runtime_error("the port to npu-vm has closed");
        }
        done += part;
    }
}

}  // namespace npu::vm
