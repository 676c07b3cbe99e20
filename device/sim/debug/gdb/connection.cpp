// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace npu::sim::gdb {
namespace {

constexpr std::size_t kMaxUnanswered = 64;
constexpr int kSendBufferBytes = 8 * kMaxPacket;

}  // namespace

Connection::Connection(Descriptor socket) : socket_(std::move(socket)) {
    // A reply follows its acknowledgement, and would otherwise wait 40 ms behind it.
    const int on = 1;
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDBUF, &kSendBufferBytes, sizeof kSendBufferBytes);
}

bool Connection::is_open() const {
    const std::lock_guard lock(mutex_);
    return is_open_;
}

void Connection::receive() {
    const std::lock_guard lock(mutex_);
    std::array<char, 4096> bytes;
    const ssize_t size = ::recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        drop();
    }
    for (ssize_t i = 0; i < size && is_open_; ++i) {
        take(bytes[i]);
    }
}

void Connection::take(char byte) {
    switch (deframer_.take(byte)) {
        using enum Deframer::Found;
    case Nothing: break;
    case Packet:
        write("+");
        packets_.push_back(deframer_.payload());
        break;
    case BadChecksum: write("-"); break;
    case Interrupt: packets_.emplace_back(kInterrupt); break;
    case Nonsense: drop(); break;
    }
    if (packets_.size() > kMaxUnanswered) {
        drop();
    }
}

std::optional<std::string> Connection::next() {
    const std::lock_guard lock(mutex_);
    if (packets_.empty()) {
        return std::nullopt;
    }
    std::string packet = std::move(packets_.front());
    packets_.pop_front();
    return packet;
}

void Connection::send(std::string_view payload) {
    const std::lock_guard lock(mutex_);
    last_words_.clear();
    write(frame(payload));
}

void Connection::set_last_words(std::string_view payload) {
    const std::lock_guard lock(mutex_);
    last_words_ = frame(payload);
}

void Connection::close() {
    const std::lock_guard lock(mutex_);
    write(last_words_);
    drop();
}

void Connection::write(std::string_view bytes) {
    if (is_open_ && ::send(socket_.get(), bytes.data(), bytes.size(),
                           MSG_DONTWAIT | MSG_NOSIGNAL) != std::ssize(bytes)) {
        drop();
    }
}

// This also wakes a thread that polls the socket.
void Connection::drop() {
    is_open_ = false;
    ::shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace npu::sim::gdb
