// SPDX-License-Identifier: MIT
// Each VMM is served by a process of its own. A peer can make us fault, by truncating its memory,
// and can make us wait, on a full eventfd or socket. Either way it loses its own device and no
// more, and when it hangs up that process is killed, whatever it is doing.
#include "device/vfio-user/server.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>

#include "device/vfio-user/control.hpp"
#include "device/vfio-user/session.hpp"

namespace npu::vfio_user {
namespace {

// A VMM that replaces its device may connect again before the old one has ended.
constexpr int kHandOverMs = 2000;

// Closed with a request unread, a socket gives its peer ECONNRESET, on which QEMU 11.1 aborts. So
// whichever of our two processes outlives the other calls this. A signal's handler may.
void hang_up_on(int peer) {
    ::shutdown(peer, SHUT_RDWR);
    std::array<char, 4096> unread;
    while (::recv(peer, unread.data(), unread.size(), MSG_DONTWAIT) > 0) {
    }
}

void end_with(pid_t server, const Fd& peer) {
    static const int socket = peer.get();
    std::signal(SIGUSR1, [](int) {
        hang_up_on(socket);
        std::_Exit(0);
    });
    sigset_t signals{};
    sigaddset(&signals, SIGUSR1);
    ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    ::prctl(PR_SET_PDEATHSIG, SIGUSR1);
    if (::getppid() != server) {
        std::raise(SIGUSR1);
    }
}

[[noreturn]] void run_device(const Fd& peer, const Listener& control, const std::string& settings) {
    try {
        static Function function(settings);
        std::thread([&control] {
            for (pollfd wanted{control.fd(), POLLIN};
                 ::poll(&wanted, 1, -1) > 0 || errno == EINTR;) {
                answer_control(control, [](const auto& faults) { return function.inject(faults); });
            }
        }).detach();
        converse(peer.get(), function);
    } catch (const std::exception& error) {
        say(error.what());
    }
    std::_Exit(0);
}

class DeviceProcess {
public:
    DeviceProcess(Fd peer, const Listener& control, const std::string& settings)
        : peer_(std::move(peer)) {
        const pid_t server = ::getpid();
        pid_ = check(::fork(), "start a device");
        if (pid_ == 0) {
            end_with(server, peer_);
            run_device(peer_, control, settings);
        }
    }
    DeviceProcess(const DeviceProcess&) = delete;
    DeviceProcess& operator=(const DeviceProcess&) = delete;
    ~DeviceProcess() {
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
        hang_up_on(peer_.get());
    }

    pollfd hang_up() const { return {peer_.get(), POLLRDHUP}; }

    bool has_ended() const {
        siginfo_t info{};
        ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
        if (info.si_pid != 0 && info.si_code != CLD_EXITED) {
            say(info.si_status == SIGBUS
                    ? "the peer has taken back memory that the device was using"
                    : fmt::format("the device has ended: {}", ::strsignal(info.si_status)));
        }
        return info.si_pid != 0;
    }

private:
    Fd peer_;
    pid_t pid_ = 0;
};

Fd watch_signals() {
    sigset_t signals{};
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGTERM}) {
        // One that nohup has us ignore would be delivered, once it is blocked.
        const auto before = std::signal(number, SIG_DFL);
        if (number != SIGCHLD && before == SIG_IGN) {
            std::signal(number, SIG_IGN);
        } else {
            sigaddset(&signals, number);
        }
    }
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
    return Fd(check(::signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals"));
}

}  // namespace

void serve(const std::string& socket, const std::string& settings) {
    const Fd signals = watch_signals();
    const Listener listener(socket, SOCK_STREAM);
    const Listener control(control_path(socket), kControlType);
    fmt::print("listening on {}\n", socket);
    std::fflush(stdout);

    std::unique_ptr<DeviceProcess> device;
    while (true) {
        enum Source { Signal, Peer, Control, Newcomer };
        std::array<pollfd, 4> sources{{{signals.get(), POLLIN},
                                       device ? device->hang_up() : pollfd{-1},
                                       {device ? -1 : control.fd(), POLLIN},
                                       {listener.fd(), POLLIN}}};
        check(TEMP_FAILURE_RETRY(::poll(sources.data(), sources.size(), -1)), "poll");

        if (sources[Signal].revents != 0) {
            signalfd_siginfo info{};
            check(::read(signals.get(), &info, sizeof info), "read a signal");
            if (info.ssi_signo != SIGCHLD) {
                return;
            }
            if (device && device->has_ended()) {
                device.reset();
            }
        } else if (sources[Peer].revents != 0) {
            device.reset();
        } else if (sources[Control].revents != 0) {
            answer_control(control, [](const auto&) { return "no VMM is connected"; });
        } else if (!device) {
            if (Fd peer = listener.accept()) {
                device = std::make_unique<DeviceProcess>(std::move(peer), control, settings);
            }
        } else if (::poll(sources.data(), Peer + 1, kHandOverMs) == 0 && listener.accept()) {
            say("refused a second VMM; start a server for each device");
        }
    }
}

}  // namespace npu::vfio_user
