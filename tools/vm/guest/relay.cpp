// SPDX-License-Identifier: MIT
#include "tools/vm/guest/relay.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <optional>

#include "tools/vm/guest/command.hpp"
#include "tools/vm/guest/control.hpp"
#include "tools/vm/guest/devices.hpp"
#include "tools/vm/guest/leftovers.hpp"
#include "tools/vm/guest/processes.hpp"

namespace npu::vm {
namespace {

// Also keeps SIGPIPE from us.
Fd watch_children() {
    sigset_t signals{};
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    return {signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch children"};
}

class Relay {
public:
    Relay(const Plan& plan, Channel& channel)
        : plan_(plan),
          channel_(channel),
          nodes_(plan),
          children_(watch_children()),
          requests_(listen_for_requests()),
          command_(Command::start(plan)) {}

    int run() {
        channel_.send(Kind::WantInput);
        while (!status_) {
            step();
        }
        kill(-1, SIGKILL);
        while (wait(nullptr) > 0) {
        }
        while (forward(command_.output, Kind::Stdout) || forward(command_.errors, Kind::Stderr)) {
        }
        return *status_;
    }

private:
    void step() {
        enum Source { Host, Output, Errors, Input, Nodes, Requests, Children };
        std::array<pollfd, 7> sources{{
            {channel_.fd(), POLLIN},
            {command_.output.get(), POLLIN},
            {command_.errors.get(), POLLIN},
            {unwritten_.empty() ? -1 : command_.input.get(), POLLOUT},
            {nodes_.fd(), POLLIN},
            {requests_.get(), POLLIN},
            {children_.get(), POLLIN},
        }};
        check(TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), -1)), "poll");
        const auto ready = [&](Source source) { return sources[source].revents != 0; };

        if (ready(Output) && !forward(command_.output, Kind::Stdout)) {
            command_.output.close();
        }
        if (ready(Errors) && !forward(command_.errors, Kind::Stderr)) {
            command_.errors.close();
        }
        if (ready(Input)) {
            feed_input();
        }
        if (ready(Nodes)) {
            nodes_.handle_event();
        }
        // What the command printed before it asked for a reboot must get out first.
        if (ready(Requests) && !ready(Output) && !ready(Errors)) {
            accept_request();
        }
        if (ready(Host)) {
            obey(channel_.receive());
        }
        if (ready(Children)) {
            reap();
        }
    }

    bool forward(const Fd& stream, Kind kind) {
        const std::string data = read_some(stream.get());
        if (!data.empty()) {
            channel_.send(kind, data);
        }
        return !data.empty();
    }

    void feed_input() {
        const long size = write(command_.input.get(), unwritten_.data(), unwritten_.size());
        if (size < 0 && errno != EAGAIN) {
            command_.input.close();
        } else if (size > 0 && unwritten_.erase(0, size).empty()) {
            channel_.send(Kind::WantInput);
        }
    }

    void accept_request() {
        Fd client(accept4(requests_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept a request");
        const std::string ticket = std::to_string(client.get());
        channel_.send(Kind::Request, ticket + '\0' + read_some(client.get()));
        clients_.emplace(ticket, std::move(client));
    }

    void reply(const std::string& data) {
        const size_t end = data.find('\0');
        if (const auto client = clients_.extract(data.substr(0, end))) {
            send(client.mapped().get(), &data[end + 1], data.size() - end - 1, MSG_DONTWAIT);
        }
    }

    void obey(const Message& message) {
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
        case Kind::Reply: reply(message.data); break;
        case Kind::ListProcesses: channel_.send(Kind::Processes, describe_processes()); break;
        case Kind::Reboot:
            send_leftovers(plan_, channel_);
            sync();
            reboot(RB_AUTOBOOT);
            break;
        default: break;
        }
    }

    void reap() {
        read_some(children_.get());
        int status = 0;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (pid == command_.pid) {
                status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
            }
        }
    }

    const Plan& plan_;
    Channel& channel_;
    NodeOwner nodes_;
    Fd children_;
    Fd requests_;
    Command command_;
    std::string unwritten_;
    std::map<std::string, Fd> clients_;
    std::optional<int> status_;
};

}  // namespace

int relay_command(const Plan& plan, Channel& channel) {
    return Relay(plan, channel).run();
}

}  // namespace npu::vm
