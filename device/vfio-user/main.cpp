// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <npu_sim.h>

#include <optional>
#include <stdexcept>

#include "device/vfio-user/control.hpp"
#include "device/vfio-user/server.hpp"

namespace npu::vfio_user {
namespace {

constexpr const char* kHelp = R"(Serves an NPU to a virtual machine, as a PCI device over vfio-user.
Usage: npu-vfio-user --socket PATH [OPTION]...

Options:
  --socket PATH             Listen here, for one VMM at a time
  --npu KEY=VALUE,...       The device's settings, such as sram, threads and fault
  --inject FAULTS           Arm these in the server that is already at PATH, and exit
  -h, --help                Print this help
  --version                 Print the version

Examples:
  $ npu-vfio-user --socket npu.sock --npu sram=1M &
  $ qemu-system-x86_64 -machine q35,memory-backend=ram \
        -object memory-backend-memfd,id=ram,size=2G,share=on \
        -device '{"driver":"vfio-user-pci","socket":{"type":"unix","path":"npu.sock"}}' ...
  $ npu-vfio-user --socket npu.sock --inject stuck-job
)";

constexpr option kOptions[] = {
    {"socket", required_argument, nullptr, 's'}, {"npu", required_argument, nullptr, 'n'},
    {"inject", required_argument, nullptr, 'i'}, {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},      {},
};

struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void run(int count, char** words) {
    std::string socket;
    std::string settings;
    std::optional<std::string> faults;
    for (int key = 0; (key = getopt_long(count, words, ":h", kOptions, nullptr)) != -1;) {
        switch (key) {
        case 's': socket = optarg; break;
        case 'n': settings += fmt::format(",{}", optarg); break;
        case 'i': faults = optarg; break;
        case 'h': std::fputs(kHelp, stdout); return;
        case 'V': std::puts(NPU_VERSION); return;
        case ':': throw UsageError(fmt::format("{} needs a value", words[optind - 1]));
        default:
            throw UsageError(fmt::format("there is no option {}; give --socket, --npu or --inject",
                                         words[optind - 1]));
        }
    }
    if (optind < count) {
        throw UsageError(fmt::format("'{}' follows no option; see --help", words[optind]));
    }
    if (socket.empty()) {
        throw UsageError("--socket is required; see --help");
    }
    if (npu_sim_error error{}; !npu_sim_check(settings.c_str(), &error)) {
        throw UsageError(fmt::format("bad device settings: {}", error.message));
    }
    if (faults && !settings.empty()) {
        throw UsageError("--inject goes to a running server, so it takes no --npu");
    }
    faults ? inject_into(socket, *faults) : serve(socket, settings);
}

}  // namespace
}  // namespace npu::vfio_user

int main(int count, char** words) {
    using namespace npu::vfio_user;
    try {
        run(count, words);
        return 0;
    } catch (const UsageError& error) {
        say(error.what());
        return 2;
    } catch (const std::exception& error) {
        say(error.what());
        return 1;
    }
}
