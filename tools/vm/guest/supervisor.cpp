// SPDX-License-Identifier: MIT
#include "tools/vm/guest/supervisor.hpp"

#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "tools/vm/guest/control.hpp"
#include "tools/vm/guest/devices.hpp"
#include "tools/vm/guest/leftovers.hpp"
#include "tools/vm/guest/processes.hpp"
#include "tools/vm/guest/relay.hpp"

namespace npu::vm {
namespace {

// Those of npu-vm-ctl, on their way to the host and back.
class Requests {
public:
    int fd() const { return listener_.get(); }

    void accept(Channel& channel) {
        Fd client(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC), "accept a request");
        const std::string ticket = std::to_string(client.get());
        channel.send(Kind::Request, ticket + '\0' + read_some(client.get()));
        clients_.emplace(ticket, std::move(client));
    }

    void reply(const std::string& data) {
        const size_t end = data.find('\0');
        if (const auto client = clients_.extract(data.substr(0, end))) {
            send(client.mapped().get(), &data[end + 1], data.size() - end - 1, MSG_DONTWAIT);
        }
    }

private:
    Fd listener_ = listen_for_requests();
    std::map<std::string, Fd> clients_;
};

void obey(const Message& message, const Plan& plan, Channel& channel, Requests& requests) {
    switch (message.kind) {
    case Kind::Reply: requests.reply(message.data); break;
    case Kind::ListProcesses: channel.send(Kind::Processes, describe_processes()); break;
    case Kind::Reboot:
        send_leftovers(plan, channel);
        sync();
        reboot(RB_AUTOBOOT);
        break;
    default: break;
    }
}

}  // namespace

int supervise(const Plan& plan, const Launch& launch, Channel& channel) {
    NodeOwner nodes(plan);
    Requests requests;
    Relay relay(launch, channel);
    std::vector<pollfd> sources{{nodes.fd(), POLLIN}, {requests.fd(), POLLIN}};
    while (true) {
        const std::optional<Message> message = relay.step(sources);
        if (sources[0].revents != 0) {
            nodes.handle_event();
        }
        // What the command printed before it asked for a reboot must get out first.
        if (sources[1].revents != 0 && relay.is_quiet()) {
            requests.accept(channel);
        }
        if (message) {
            obey(*message, plan, channel, requests);
        }
        if (const std::optional<int> status = relay.status()) {
            kill(-1, SIGKILL);
            while (wait(nullptr) > 0) {
            }
            relay.flush();
            return *status;
        }
    }
}

}  // namespace npu::vm
