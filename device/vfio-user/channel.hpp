// SPDX-License-Identifier: MIT
// Whole messages, with their descriptors, on the socket to a VMM.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/vfio-user/protocol.hpp"
#include "device/vfio-user/system.hpp"

namespace npu::vfio_user {

struct Request {
    Header header{};
    std::string payload;
    std::vector<Fd> fds;
};

// Empty if the peer has left. Throws std::runtime_error if what it sends is no request.
std::optional<Request> receive_request(int socket);

// Sends nothing if the peer has asked for that. An `error` is an errno value.
void send_reply(int socket, const Header& request, int error, std::string_view payload);

}  // namespace npu::vfio_user
