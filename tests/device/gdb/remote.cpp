// SPDX-License-Identifier: MIT
#include "tests/device/gdb/remote.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <numeric>
#include <stdexcept>

namespace npu::test {
namespace {

std::string checksum_of(const std::string& payload) {
    return fmt::format("{:02x}", std::accumulate(payload.begin(), payload.end(), 0U) % 256);
}

}  // namespace

Remote::Remote(std::uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience{.tv_sec = 60};
    ::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        ::close(socket_);
        throw std::runtime_error("cannot connect to the stub");
    }
}

Remote::~Remote() {
    ::close(socket_);
}

void Remote::write(const std::string& bytes) const {
    ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

int Remote::read() const {
    unsigned char byte = 0;
    const ssize_t size = ::recv(socket_, &byte, 1, 0);
    if (size < 0 && errno == EAGAIN) {
        throw std::runtime_error("the stub does not answer");
    }
    return size == 1 ? byte : -1;
}

void Remote::send(const std::string& payload) const {
    write(fmt::format("${}#{}", payload, checksum_of(payload)));
}

std::string Remote::receive() const {
    std::string packet;
    while (packet.size() < 4 || packet[packet.size() - 3] != '#') {
        const int byte = read();
        if (byte < 0) {
            return "(closed)";
        }
        if (!packet.empty() || byte != '+') {
            packet += static_cast<char>(byte);
        }
    }
    std::string payload = packet.substr(1, packet.size() - 4);
    if (packet != fmt::format("${}#{}", payload, checksum_of(payload))) {
        throw std::runtime_error("the stub sent " + packet);
    }
    return payload;
}

std::string Remote::ask(const std::string& payload) const {
    send(payload);
    return receive();
}

}  // namespace npu::test
