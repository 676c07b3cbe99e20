// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/listener.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <set>
#include <system_error>

namespace npu::sim::gdb {
namespace {

// After accept() has failed. For want of descriptors it would fail again at once.
constexpr std::chrono::milliseconds kRetryAfter{50};

int check(int result, std::uint16_t port) {
    if (result < 0) {
        const int error = errno;
        throw std::system_error(error, std::generic_category(),
                                fmt::format("cannot listen for gdb on 127.0.0.1:{}", port));
    }
    return result;
}

Descriptor listen_on(std::uint16_t port) {
    Descriptor socket(
        check(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), port));
    // Otherwise the last run's connection would keep the port for a minute.
    const int on = 1;
    check(::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), port);
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), port);
    check(::listen(socket.get(), 1), port);
    return socket;
}

std::uint16_t port_of(const Descriptor& socket) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin_port);
}

void close_connection(const Listener& listener) {
    if (const auto connection = listener.connection()) {
        connection->close();
    }
}

// QEMU, and many a program, exits without destroying its device.
class ClosedAtExit {
public:
    // Never destroyed, since a device may be destroyed later still.
    static ClosedAtExit& instance() {
        static auto* const only = new ClosedAtExit;
        return *only;
    }

    void add(const Listener& listener) {
        const std::lock_guard lock(mutex_);
        listeners_.insert(&listener);
    }

    void remove(const Listener& listener) {
        const std::lock_guard lock(mutex_);
        listeners_.erase(&listener);
    }

private:
    ClosedAtExit() {
        std::atexit([] { instance().close_all(); });
    }

    void close_all() {
        // A forked child shares the sockets, but its end is not the device's.
        if (::getpid() == process_) {
            const std::lock_guard lock(mutex_);
            for (const Listener* listener : listeners_) {
                close_connection(*listener);
            }
        }
    }

    const pid_t process_ = ::getpid();
    std::mutex mutex_;
    std::set<const Listener*> listeners_;
};

}  // namespace

Listener::Listener(std::uint16_t port, std::function<void()> wake)
    : socket_(listen_on(port)),
      stop_(check(::eventfd(0, EFD_CLOEXEC), port)),
      port_(port_of(socket_)),
      wake_(std::move(wake)),
      thread_([this] { listen(); }) {
    ClosedAtExit::instance().add(*this);
}

Listener::~Listener() {
    ClosedAtExit::instance().remove(*this);
    ::eventfd_write(stop_.get(), 1);
    thread_.join();
    close_connection(*this);
    // Frees the port even if a forked child has the socket too.
    ::shutdown(socket_.get(), SHUT_RDWR);
}

std::shared_ptr<Connection> Listener::connection() const {
    const std::lock_guard lock(mutex_);
    return connection_;
}

void Listener::listen() {
    pthread_setname_np(pthread_self(), "npu-gdb");
    while (true) {
        const std::shared_ptr<Connection> peer = connection();
        enum Source { Stop, Peer, Newcomer };
        std::array<pollfd, 3> sources{{{stop_.get(), POLLIN},
                                       {peer && peer->is_open() ? peer->socket() : -1, POLLIN},
                                       {socket_.get(), POLLIN}}};
        ::poll(sources.data(), sources.size(), -1);
        if (sources[Stop].revents != 0) {
            return;
        }
        // The peer comes first, since it may have left to make room for the newcomer.
        if (sources[Peer].revents != 0) {
            peer->receive();
        } else if (sources[Newcomer].revents != 0) {
            admit();
        }
        wake_();
    }
}

void Listener::admit() {
    Descriptor socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.get() < 0) {
        std::this_thread::sleep_for(kRetryAfter);
        return;
    }
    const std::lock_guard lock(mutex_);
    if (!connection_ || !connection_->is_open()) {
        connection_ = std::make_shared<Connection>(std::move(socket));
    }
}

}  // namespace npu::sim::gdb
