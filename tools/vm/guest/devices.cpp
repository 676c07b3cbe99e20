// SPDX-License-Identifier: MIT
#include "tools/vm/guest/devices.hpp"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <stdexcept>
#include <thread>

namespace npu::vm {
namespace {

// kmemleak reports no object that is younger than five seconds.
constexpr std::chrono::milliseconds kLeakAge{5100};

std::vector<Path> npus() {
    std::vector<Path> found;
    for (const Path& device : list("/sys/bus/pci/devices")) {
        if (read_file(device / "class").starts_with("0x1200")) {
            found.push_back(device);
        }
    }
    for (const Path& device : list("/sys/bus/platform/devices")) {
        if (device.extension() == ".npu") {
            found.push_back(device);
        }
    }
    return found;
}

}  // namespace

void load_module(const Path& file) {
    const Fd module = open_file(file, O_RDONLY);
    const std::string what = "load " + file.filename().string();
    check(syscall(SYS_finit_module, module.get(), "", 0), what);
}

void load_driver() {
    load_module(kOwnFolder / "npu.ko");
    for (const Path& device : npus()) {
        if (!exists(device / "driver")) {
            throw std::runtime_error("the driver's probe of " + device.filename().string() +
                                     " failed");
        }
    }
}

std::string driver_sections() {
    std::string lines;
    for (const Path& section : list("/sys/module/npu/sections")) {
        lines += section.filename().string() + " " + read_file(section);
    }
    return lines;
}

void scan_for_leaks() {
    const Path kmemleak = "/sys/kernel/debug/kmemleak";
    if (!exists(kmemleak)) {
        return;
    }
    // Unloading the module would cost the reports their function names.
    for (const Path& device : npus()) {
        if (exists(device / "driver")) {
            write_file(device / "driver/unbind", device.filename().string());
        }
    }
    // An object is reported only if it has not changed since the scan before.
    write_file("/sys/module/kmemleak/parameters/verbose", "1");
    const auto old_enough = std::chrono::steady_clock::now() + kLeakAge;
    write_file(kmemleak, "scan");
    std::this_thread::sleep_until(old_enough);
    write_file(kmemleak, "scan");
}

NodeOwner::NodeOwner(const Plan& plan)
    : events_(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT),
              "listen for devices"),
      user_(plan.user),
      group_(plan.group) {
    const sockaddr_nl kernel{.nl_family = AF_NETLINK, .nl_groups = 1};
    check(bind(fd(), reinterpret_cast<const sockaddr*>(&kernel), sizeof kernel),
          "listen for devices");
    for (const char* folder : {"/dev/accel", "/dev/dri"}) {
        for (const Path& node : list(folder)) {
            give(node);
        }
    }
    give("/dev/udmabuf");
}

void NodeOwner::handle_event() {
    const std::string event = read_some(fd());
    if (!event.starts_with("add@")) {
        return;
    }
    for (const std::string& word : split_words(event)) {
        if (word.starts_with("DEVNAME=accel/") || word.starts_with("DEVNAME=dri/")) {
            give(Path("/dev") / word.substr(word.find('=') + 1));
        }
    }
}

void NodeOwner::give(const Path& node) const {
    if (chown(node.c_str(), user_, group_) == 0) {
        chmod(node.c_str(), 0660);
    }
}

}  // namespace npu::vm
