// SPDX-License-Identifier: MIT
#include "tools/vm/guest/network.hpp"

#include <arpa/inet.h>
#include <net/if.h>
#include <net/route.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <bit>

namespace npu::vm {
namespace {

ifreq about(std::string_view interface) {
    ifreq request{};
    interface.copy(request.ifr_name, IFNAMSIZ - 1);
    return request;
}

void bring_up(const Fd& any, const std::string& interface) {
    ifreq request = about(interface);
    request.ifr_flags = IFF_UP;
    check(ioctl(any.get(), SIOCSIFFLAGS, &request), "bring " + interface + " up");
}

sockaddr address(const char* text) {
    return std::bit_cast<sockaddr>(sockaddr_in{.sin_family = AF_INET, .sin_addr{inet_addr(text)}});
}

// These are the addresses that QEMU's DHCP server would give.
void join_user_network() {
    const Fd ip(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "use IP");
    ifreq request = about("eth0");
    request.ifr_addr = address("10.0.2.15");
    check(ioctl(ip.get(), SIOCSIFADDR, &request), "use eth0, which needs CONFIG_VIRTIO_NET");
    request.ifr_netmask = address("255.255.255.0");
    check(ioctl(ip.get(), SIOCSIFNETMASK, &request), "set the network's mask");
    bring_up(ip, "eth0");

    rtentry route{.rt_dst = address("0.0.0.0"),
                  .rt_gateway = address("10.0.2.2"),
                  .rt_genmask = address("0.0.0.0"),
                  .rt_flags = RTF_UP | RTF_GATEWAY};
    check(ioctl(ip.get(), SIOCADDRT, &route), "add the default route");
}

}  // namespace

void set_up_network(const Plan& plan) {
    check(sethostname(plan.host_name.data(), plan.host_name.size()), "set the host name");
    // Any socket takes this request, and a kernel of the user's own need not have IP.
    bring_up(Fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"), "lo");
    if (plan.network) {
        join_user_network();
    }
}

}  // namespace npu::vm
