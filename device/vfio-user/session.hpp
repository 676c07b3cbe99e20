// SPDX-License-Identifier: MIT
#pragma once

#include "device/vfio-user/function.hpp"

namespace npu::vfio_user {

// Answers a VMM's requests in order, until it leaves. Throws std::runtime_error with the reason if
// it cannot be served.
void converse(int socket, Function& function);

}  // namespace npu::vfio_user
