// SPDX-License-Identifier: MIT
#include "device/vfio-user/control.hpp"

#include <poll.h>

#include <algorithm>
#include <stdexcept>

namespace npu::vfio_user {
namespace {

constexpr int kPatienceMs = 10'000;

// Empty if none comes.
std::string receive_packet(const Fd& socket) {
    pollfd wanted{socket.get(), POLLIN};
    ::poll(&wanted, 1, kPatienceMs);
    const auto receive = [&](std::string& room, int flags) {
        return std::max<ssize_t>(::recv(socket.get(), room.data(), room.size(), flags), 0);
    };
    std::string packet;
    packet.resize(receive(packet, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC));
    receive(packet, MSG_DONTWAIT);
    return packet;
}

void send_packet(const Fd& socket, const std::string& packet) {
    ::send(socket.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
}

}  // namespace

void answer_control(const Listener& control,
                    const std::function<std::string(const std::string&)>& inject) {
    if (const Fd client = control.accept()) {
        const std::string reason = inject(receive_packet(client));
        send_packet(client, (reason.empty() ? "0" : "1") + reason);
    }
}

void inject_into(const std::string& socket, const std::string& faults) {
    const std::string what = "reach the server at " + socket;
    const Fd server = connect_to(control_path(socket), kControlType);
    check(server.get(), what);
    send_packet(server, faults);
    if (const std::string reply = receive_packet(server); reply != "0") {
        throw std::runtime_error(reply.empty() ? "the server does not answer" : reply.substr(1));
    }
}

}  // namespace npu::vfio_user
