// SPDX-License-Identifier: MIT
#include "tools/vm/guest/keeper.hpp"

#include <unistd.h>

#include <csignal>

#include "tools/vm/guest/relay.hpp"

namespace npu::vm {
namespace {

// An overlay holds on to what is below it, which so goes only in a second round.
void forget_files() {
    for (int round = 0; round < 2; ++round) {
        write_file("/proc/sys/vm/drop_caches", "3");
    }
}

int run(const Launch& launch, Channel& channel) {
    if (launch.stale) {
        forget_files();
    }
    Relay relay(launch, channel);
    for (std::vector<pollfd> none;; relay.step(none)) {
        if (const std::optional<int> status = relay.status()) {
            relay.flush();
            return *status;
        }
    }
}

[[noreturn]] void serve(const char* port) {
    Channel channel(port);
    while (true) {
        const Launch launch(channel.await(Kind::Start));
        try {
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
