// SPDX-License-Identifier: MIT
#include "tools/vm/guest/keeper.hpp"

#include <unistd.h>

#include <csignal>

#include "tools/vm/guest/filesystems.hpp"
#include "tools/vm/guest/processes.hpp"
#include "tools/vm/guest/relay.hpp"

namespace npu::vm {
namespace {

int run(const Launch& launch, Channel& channel) {
    Relay relay(launch, channel);
    for (std::vector<pollfd> none;; relay.step(none)) {
        if (const std::optional<int> status = relay.status()) {
            relay.flush();
            relay.discard_the_rest();
            return *status;
        }
    }
}

[[noreturn]] void serve(const char* port) {
    Channel channel(port);
    unsigned changes_followed = 0;
    while (true) {
        const Launch launch(channel.await(Kind::Start));
        try {
            const bool changed = launch.changes != changes_followed;
            // What a process has open cannot be forgotten, so the next command must try again.
            if (changed && !has_foreign_processes()) {
                changes_followed = launch.changes;
            }
            follow_host(launch.in_scratch, changed);
            channel.send(Kind::Exit, std::to_string(run(launch, channel)));
        } catch (const std::exception& error) {
            channel.send(Kind::Failure, error.what());
        }
    }
}

}  // namespace

void keep(std::span<char*> ports) {
    block_signals();
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
        std::signal(number, [](int) { _exit(0); });
    }
    // Dropping caches is routine here, and no news for the log.
    write_file("/proc/sys/vm/drop_caches", "4");
    for (const char* port : ports) {
        if (check(fork(), "fork") == 0) {
            serve(port);
        }
    }
    while (true) {
        pause();
    }
}

}  // namespace npu::vm
