// SPDX-License-Identifier: MIT
#include "device/vfio-user/listener.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <stdexcept>

namespace npu::vfio_user {
namespace {

int attach(int (*call)(int, const sockaddr*, socklen_t), const Fd& socket,
           const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.size() >= sizeof address.sun_path) {
        throw std::runtime_error(fmt::format("{} is too long for a socket, which may have {} bytes",
                                             path, sizeof address.sun_path - 1));
    }
    path.copy(address.sun_path, path.size());
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Fd new_socket(int type) {
    return Fd(check(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "make a socket"));
}

}  // namespace

Listener::Listener(std::string path, int type)
    : path_(std::move(path)), socket_(new_socket(type | SOCK_NONBLOCK)) {
    if (struct stat status{}; ::lstat(path_.c_str(), &status) == 0) {
        if (!S_ISSOCK(status.st_mode)) {
            throw std::runtime_error(path_ + " exists, and is no socket");
        }
        if (connect_to(path_, type | SOCK_NONBLOCK) || errno != ECONNREFUSED) {
            throw std::runtime_error(path_ + " is in use");
        }
        ::unlink(path_.c_str());
    }
    // Linux gives the file the socket's own mode.
    check(::fchmod(fd(), S_IRUSR | S_IWUSR), "protect a socket");
    const std::string what = "listen on " + path_;
    check(attach(::bind, socket_, path_), what);
    check(::listen(fd(), SOMAXCONN), what);
}

Listener::~Listener() {
    ::unlink(path_.c_str());
}

Fd Listener::accept() const {
    return Fd(::accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC));
}

Fd connect_to(const std::string& path, int type) {
    Fd socket = new_socket(type);
    return attach(::connect, socket, path) == 0 ? std::move(socket) : Fd();
}

}  // namespace npu::vfio_user
