// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <atomic>
#include <csignal>
#include <vector>

namespace npu::cli {

// Puts off each signal that would end the process. A mask would not do: the device's threads
// could still take one.
class SignalHold {
public:
    SignalHold() {
        // These end no process, or come from a fault that returning from a handler would repeat.
        constexpr int kLeftAlone[] = {SIGCHLD,  SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG,
                                      SIGWINCH, SIGBUS,  SIGFPE,  SIGILL,  SIGSEGV};
        struct sigaction hold {};
        hold.sa_handler = [](int number) { held_signal_ = number; };
        hold.sa_flags = SA_RESTART;
        for (int number = 1; number < NSIG; ++number) {
            struct sigaction before {};
            if (std::ranges::count(kLeftAlone, number) == 0 &&
                ::sigaction(number, nullptr, &before) == 0 && before.sa_handler == SIG_DFL &&
                ::sigaction(number, &hold, nullptr) == 0) {
                held_.push_back(number);
            }
        }
    }
    SignalHold(const SignalHold&) = delete;
    SignalHold& operator=(const SignalHold&) = delete;

    ~SignalHold() {
        for (const int number : held_) {
            std::signal(number, SIG_DFL);
        }
        if (const int number = held_signal_.exchange(0); number != 0) {
            std::raise(number);
        }
    }

    static bool has_signal() { return held_signal_ != 0; }

private:
    static inline std::atomic<int> held_signal_;
    std::vector<int> held_;
};

}  // namespace npu::cli
