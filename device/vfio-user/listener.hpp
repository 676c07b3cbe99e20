// SPDX-License-Identifier: MIT
// Unix sockets that have a path.
#pragma once

#include <string>

#include "device/vfio-user/system.hpp"

namespace npu::vfio_user {

// Only its owner can connect. It replaces a socket that nobody listens on, and no other file.
class Listener {
public:
    Listener(std::string path, int type);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener();

    int fd() const { return socket_.get(); }
    // None if the peer has left again.
    Fd accept() const;

private:
    std::string path_;
    Fd socket_;
};

// None on failure, with errno set.
Fd connect_to(const std::string& path, int type);

}  // namespace npu::vfio_user
