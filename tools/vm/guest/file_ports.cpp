// SPDX-License-Identifier: MIT
#include "tools/vm/guest/file_ports.hpp"

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <thread>

#include "tools/vm/guest/channel.hpp"

namespace npu::vm {
namespace {

// A message at a time: the port gives only a page to each read, and a write wakes the kernel's
// side.
void carry(const std::shared_ptr<Fd>& from, const std::shared_ptr<Fd>& to) {
    try {
        for (std::string message;;) {
            uint32_t size = 0;
            read_exactly(from->get(), &size, sizeof size);
            message.resize(size);
            std::memcpy(message.data(), &size, sizeof size);
            read_exactly(from->get(), &message.at(sizeof size), size - sizeof size);
            write_all(to->get(), message);
        }
    } catch (const std::exception&) {
        // The export was unmounted, or else its users should fail and not wait.
        shutdown(from->get(), SHUT_RDWR);
        shutdown(to->get(), SHUT_RDWR);
    }
}

}  // namespace

Fd connect_to_export(const std::string& tag) {
    const auto port = std::make_shared<Fd>(open_port("npu-vm-" + tag));
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket");
    const auto ours = std::make_shared<Fd>(ends[0], "");
    std::thread(carry, ours, port).detach();
    std::thread(carry, port, ours).detach();
    return {ends[1], ""};
}

}  // namespace npu::vm
