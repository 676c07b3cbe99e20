// SPDX-License-Identifier: MIT
// The socket beside the VMM's, through which the server's owner injects faults. Each connection
// brings one packet with the faults, and gets one back: "0", or "1" and the reason.
#pragma once

#include <sys/socket.h>

#include <functional>
#include <string>

#include "device/vfio-user/listener.hpp"

namespace npu::vfio_user {

inline constexpr int kControlType = SOCK_SEQPACKET;

inline std::string control_path(const std::string& socket) {
    return socket + ".ctl";
}

// `inject` returns why it has armed nothing, or an empty string.
void answer_control(const Listener& control,
                    const std::function<std::string(const std::string&)>& inject);

// Throws the server's reason.
void inject_into(const std::string& socket, const std::string& faults);

}  // namespace npu::vfio_user
