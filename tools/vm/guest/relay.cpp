// SPDX-License-Identifier: MIT
#include "tools/vm/guest/relay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

namespace npu::vm {
namespace {

// Enough to empty a pipe of the greatest size, or a terminal. What a command has left running may
// write for ever.
constexpr int kLastReads = 64;

sigset_t our_signals() {
    sigset_t signals{};
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    return signals;
}

Fd watch_children() {
    const sigset_t signals = our_signals();
    return {signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch children"};
}

void discard(const Fd& stream) {
    fcntl(stream.get(), F_SETFL, 0);
    for (std::array<char, 4096> data; read(stream.get(), data.data(), data.size()) > 0;) {
    }
}

}  // namespace

void block_signals() {
    const sigset_t signals = our_signals();
    sigprocmask(SIG_BLOCK, &signals, nullptr);
}

Relay::Relay(const Launch& launch, Channel& channel)
    : channel_(channel), children_(watch_children()), command_(Command::start(launch)) {
    channel_.send(Kind::WantInput);
}

std::optional<Message> Relay::step(std::vector<pollfd>& others) {
    enum Source { Host, Output, Errors, Input, Children, Others };
    std::vector<pollfd> sources{
        {channel_.fd(), POLLIN},         {command_.output.get(), POLLIN},
        {command_.errors.get(), POLLIN}, {unwritten_.empty() ? -1 : command_.input.get(), POLLOUT},
        {children_.get(), POLLIN},
    };
    sources.insert(sources.end(), others.begin(), others.end());
    check(TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), -1)), "poll");
    std::copy(sources.begin() + Others, sources.end(), others.begin());
    const auto ready = [&](Source source) { return sources[source].revents != 0; };

    quiet_ = !ready(Output) && !ready(Errors);
    if (ready(Output) && !forward(command_.output, Kind::Stdout)) {
        command_.output.close();
    }
    if (ready(Errors) && !forward(command_.errors, Kind::Stderr)) {
        command_.errors.close();
    }
    if (ready(Input)) {
        feed_input();
    }
    if (ready(Children)) {
        reap();
    }
    if (ready(Host)) {
        if (Message message = channel_.receive(); !obey(message)) {
            return message;
        }
    }
    return std::nullopt;
}

void Relay::flush() {
    for (int reads = 0; reads < kLastReads && forward(command_.output, Kind::Stdout); ++reads) {
    }
    for (int reads = 0; reads < kLastReads && forward(command_.errors, Kind::Stderr); ++reads) {
    }
}

void Relay::discard_the_rest() {
    for (Fd* stream : {&command_.output, &command_.errors}) {
        if (*stream) {
            std::thread(discard, std::move(*stream)).detach();
        }
    }
}

bool Relay::forward(const Fd& stream, Kind kind) {
    const std::string data = read_some(stream.get());
    if (!data.empty()) {
        channel_.send(kind, data);
    }
    return !data.empty();
}

void Relay::feed_input() {
    const long size = write(command_.input.get(), unwritten_.data(), unwritten_.size());
    if (size < 0 && errno != EAGAIN) {
        command_.input.close();
    } else if (size > 0 && unwritten_.erase(0, size).empty()) {
        channel_.send(Kind::WantInput);
    }
}

bool Relay::obey(const Message& message) {
    switch (message.kind) {
    case Kind::Input:
        unwritten_ += message.data;
        if (message.data.empty()) {
            command_.input.close();
        }
        break;
    case Kind::CloseOutput:
        (message.data == "1" ? command_.output : command_.errors).close();
        break;
    case Kind::Signal:
        // The group does not exist until the child has started its session.
        if (const int number = std::stoi(message.data); kill(-command_.pid, number) < 0) {
            kill(command_.pid, number);
        }
        break;
    case Kind::WindowSize: ioctl(command_.input.get(), TIOCSWINSZ, message.data.data()); break;
    default: return false;
    }
    return true;
}

void Relay::reap() {
    read_some(children_.get());
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == command_.pid) {
            status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
        }
    }
}

}  // namespace npu::vm
