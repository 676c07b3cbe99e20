// SPDX-License-Identifier: MIT
#include "tools/vm/guest/network.hpp"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace npu::vm {

void set_up_network(const Plan& plan) {
    check(sethostname(plan.host_name.data(), plan.host_name.size()), "set the host name");

    // Any socket takes this request, and a kernel of the user's own need not have IP.
    const Fd any(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
    ifreq request{};
    std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_flags = IFF_UP;
    check(ioctl(any.get(), SIOCSIFFLAGS, &request), "bring loopback up");
}

}  // namespace npu::vm
