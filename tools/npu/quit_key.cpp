// SPDX-License-Identifier: MIT
#include "tools/npu/quit_key.hpp"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

namespace npu::cli {
namespace {

constexpr std::array kSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

termios original_settings;

// A job in the background would be stopped for touching the terminal.
bool owns_terminal() {
    return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
}

void set_single_keys(bool on) {
    termios settings = original_settings;
    if (on) {
        settings.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
        settings.c_cc[VMIN] = 1;
        settings.c_cc[VTIME] = 0;
    }
    if (owns_terminal()) {
        ::tcsetattr(STDIN_FILENO, TCSANOW, &settings);
    }
}

void handle_once(int signal, void (*handler)(int)) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER | SA_RESTART);
    ::sigaction(signal, &action, nullptr);
}

// Lets the signal take its usual course, which returns only after a stop.
void on_signal(int signal) {
    set_single_keys(false);
    ::raise(signal);
    handle_once(signal, on_signal);
    set_single_keys(true);
}

// Signals that the caller has set to be ignored stay so.
void replace_handlers(void (*from)(int), void (*to)(int)) {
    for (const int signal : kSignals) {
        struct sigaction current {};
        ::sigaction(signal, nullptr, &current);
        if (current.sa_handler == from) {
            handle_once(signal, to);
        }
    }
}

}  // namespace

QuitKey::QuitKey(bool enabled)
    : watching_(enabled && owns_terminal() && ::tcgetattr(STDIN_FILENO, &original_settings) == 0) {
    if (watching_) {
        replace_handlers(SIG_DFL, on_signal);
        set_single_keys(true);
    }
}

QuitKey::~QuitKey() {
    if (watching_) {
        set_single_keys(false);
        replace_handlers(on_signal, SIG_DFL);
    }
}

bool QuitKey::is_pressed_within(std::chrono::duration<double> time) const {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::ceil<Clock::duration>(time);
    while (watching_ && owns_terminal() && Clock::now() < deadline) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
        pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        char key = 0;
        if (::poll(&input, 1, std::max(static_cast<int>(left.count()), 0)) > 0 &&
            (::read(STDIN_FILENO, &key, 1) <= 0 || key == 'q' || key == 'Q')) {
            return true;
        }
    }
    std::this_thread::sleep_until(deadline);
    return false;
}

}  // namespace npu::cli
