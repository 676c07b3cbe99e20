// SPDX-License-Identifier: MIT
#include "tools/vm/guest/control.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "tools/vm/guest/plan.hpp"

namespace npu::vm {
namespace {

Fd open_socket(int (*attach)(int, const sockaddr*, socklen_t)) {
    Fd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "make a socket");
    sockaddr_un address{.sun_family = AF_UNIX};
    kControlSocket.string().copy(address.sun_path, sizeof address.sun_path - 1);
    check(attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "reach npu-vm");
    return fd;
}

}  // namespace

Fd listen_for_requests() {
    Fd fd = open_socket(bind);
    check(chmod(kControlSocket.c_str(), 0666), "open the control socket to all");
    check(listen(fd.get(), SOMAXCONN), "listen for requests");
    return fd;
}

int control(std::span<char*> arguments) {
    std::string request;
    for (const char* word : arguments) {
        request.append(word).push_back('\0');
    }
    const Fd fd = open_socket(connect);
    write_all(fd.get(), request);
    const std::string reply = read_some(fd.get());
    const int status = reply.at(0) - '0';
    write_all(status == 0 ? STDOUT_FILENO : STDERR_FILENO, reply.substr(1));
    return status;
}

}  // namespace npu::vm
