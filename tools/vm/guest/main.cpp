// SPDX-License-Identifier: MIT
// The guest's init, and, under other names, npu-vm-keep and npu-vm-ctl.
#include <sys/reboot.h>
#include <unistd.h>

#include <cstdio>

#include "tools/vm/guest/control.hpp"
#include "tools/vm/guest/devices.hpp"
#include "tools/vm/guest/filesystems.hpp"
#include "tools/vm/guest/keeper.hpp"
#include "tools/vm/guest/leftovers.hpp"
#include "tools/vm/guest/network.hpp"
#include "tools/vm/guest/relay.hpp"
#include "tools/vm/guest/supervisor.hpp"

namespace npu::vm {
namespace {

int run(const Plan& plan, Channel& channel) {
    channel.await(Kind::Welcome);
    enter_host_root(plan);
    set_up_network(plan);
    // The boot was quiet for speed, but the driver's every word belongs in the log.
    if (std::stoi(read_file("/proc/sys/kernel/printk")) < 7) {
        write_file("/proc/sys/kernel/printk", "7");
    }
    if (plan.load_driver) {
        load_driver();
    }

    channel.send(Kind::Ready, driver_sections());
    const int status = supervise(plan, Launch(channel.await(Kind::Start)), channel);
    send_leftovers(plan, channel);
    sync();
    scan_for_leaks();
    return status;
}

void init() {
    mount_kernel_filesystems("/");
    // The host's modprobe knows nothing of this kernel.
    write_file("/proc/sys/kernel/modprobe", "\n");
    block_signals();
    const Plan plan = Plan::read();
    for (const std::string& module : plan.modules) {
        load_module(module);
    }

    Channel channel("npu-vm");
    try {
        channel.send(Kind::Exit, std::to_string(run(plan, channel)));
    } catch (const std::exception& error) {
        channel.send(Kind::Failure, error.what());
    }
    // Closing the port would drop what the host has yet to take.
    channel.await(Kind::PowerOff);
}

}  // namespace
}  // namespace npu::vm

int main(int argc, char** argv) {
    const bool is_init = getpid() == 1 && std::string_view(argv[0]) == "/init";
    try {
        const std::span words(argv, argc);
        if (std::string_view(words[0]).ends_with("/npu-vm-keep")) {
            npu::vm::keep(words.subspan(1));
        }
        if (!is_init) {
            return npu::vm::control(words);
        }
        npu::vm::init();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    }
    if (is_init) {
        reboot(RB_POWER_OFF);
    }
    return 1;
}
