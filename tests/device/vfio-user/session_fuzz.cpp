// SPDX-License-Identifier: MIT
// Plays a broken VMM, whose device may be running its firmware in memory that comes and goes.
// Each request must get its one reply, and the device must still answer after a reset.

#include <fcntl.h>
#include <fuzzer/FuzzedDataProvider.h>
#include <hw/mailbox.h>
#include <hw/registers.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <optional>
#include <thread>
#include <vector>

#include "device/vfio-user/session.hpp"

namespace npu::vfio_user {
namespace {

constexpr std::uint64_t kRam = 1 << 20;
constexpr std::uint64_t kWindow = kRam / 2;

template <typename Body>
std::string bytes_of(const Body& body) {
    return {reinterpret_cast<const char*>(&body), sizeof body};
}

void expect(bool condition) {
    if (!condition) {
        std::abort();
    }
}

const std::string& firmware() {
    static const std::string image = [] {
        std::ifstream file(NPU_FIRMWARE);
        return std::string(std::istreambuf_iterator<char>(file), {});
    }();
    return image;
}

class Vmm {
public:
    explicit Vmm(int socket) : socket_(socket) {
        expect(::ftruncate(ram.get(), kRam) == 0 &&
               ::write(ram.get(), firmware().data(), firmware().size()) > 0);
    }

    void send(const std::string& bytes, int fd = -1) const {
        iovec data{const_cast<char*>(bytes.data()), bytes.size()};
        alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> room{};
        msghdr message{.msg_iov = &data, .msg_iovlen = 1};
        if (fd >= 0) {
            message.msg_control = room.data();
            message.msg_controllen = room.size();
            *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
            std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &fd, sizeof fd);
        }
        TEMP_FAILURE_RETRY(::sendmsg(socket_, &message, MSG_NOSIGNAL));
    }

    // The reply's payload, or nothing after an error.
    std::optional<std::string> ask(Command command, const std::string& payload, int fd = -1) {
        const auto size = static_cast<std::uint32_t>(sizeof(Header) + payload.size());
        send(bytes_of(Header{++id_, command, size}) + payload, fd);
        Header reply{};
        receive(&reply, sizeof reply);
        expect(reply.id == id_ && reply.command == command && (reply.flags & Header::kReply) != 0);
        std::string rest(reply.size - sizeof reply, '\0');
        receive(rest.data(), rest.size());
        return (reply.flags & Header::kError) == 0 ? std::optional(rest) : std::nullopt;
    }

    void write(std::uint32_t region, std::uint64_t offset, std::uint32_t value) {
        ask(Command::RegionWrite, bytes_of(RegionAccess{offset, region, 4}) + bytes_of(value));
    }

    void share_ram() { ask(Command::DmaMap, bytes_of(DmaMap{32, 3, 0, 0, kRam}), ram.get()); }

    void boot() {
        write(VFIO_PCI_CONFIG_REGION_INDEX, PCI_COMMAND, PCI_COMMAND_MASTER);
        write(0, NPU_REG_BOOT_SIZE, firmware().size());
        write(0, NPU_REG_WINDOW_ADDRESS_LO, kWindow);
        write(0, NPU_REG_WINDOW_SIZE, sizeof(npu_shared));
        write(0, NPU_REG_IRQ_ENABLE, NPU_IRQ_ALL);
        write(0, NPU_REG_BOOT, NPU_BOOT_START);
    }

    const Fd ram{::memfd_create("ram", MFD_CLOEXEC)};
    const Fd event{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    const Fd device{::open("/dev/zero", O_RDONLY | O_CLOEXEC)};

private:
    // libFuzzer's alarm can interrupt the wait.
    void receive(void* data, std::size_t size) const {
        for (std::size_t done = 0; done < size;) {
            const ssize_t part = TEMP_FAILURE_RETRY(
                ::recv(socket_, static_cast<char*>(data) + done, size - done, 0));
            expect(part > 0);
            done += part;
        }
    }

    int socket_;
    std::uint16_t id_ = 0;
};

void misbehave(Vmm& vmm, FuzzedDataProvider& input) {
    const auto small = [&] { return input.ConsumeIntegralInRange<std::uint32_t>(0, 9); };
    const auto place = [&]() -> std::uint64_t {
        switch (small() % 3) {
        case 0: return input.ConsumeIntegral<std::uint8_t>() * std::uint64_t{4096};
        case 1: return -input.ConsumeIntegral<std::uint16_t>();
        default: return input.ConsumeIntegral<std::uint64_t>();
        }
    };
    const int fd = input.PickValueInArray({vmm.ram.get(), vmm.event.get(), vmm.device.get(), -1});
    switch (small()) {
    case 0: vmm.share_ram(); break;
    case 1: vmm.boot(); break;
    case 2:
        vmm.ask(Command::DmaMap, bytes_of(DmaMap{32, small(), place(), place(), place()}), fd);
        break;
    case 3:
        vmm.ask(Command::DmaUnmap, bytes_of(DmaUnmap{24, small() % 3, place(), place()}));
        break;
    case 4:
        vmm.ask(
            Command::SetIrqs,
            bytes_of(IrqSet{20, input.ConsumeIntegral<std::uint8_t>(), small(), small(), small()}),
            fd);
        break;
    case 5:
        vmm.write(input.ConsumeBool() ? 0 : VFIO_PCI_CONFIG_REGION_INDEX,
                  input.ConsumeIntegralInRange(0, 0x420), input.ConsumeIntegral<std::uint32_t>());
        break;
    case 6:
        vmm.ask(Command::RegionRead,
                bytes_of(RegionAccess{place(), small(), static_cast<std::uint32_t>(place())}));
        break;
    default:
        vmm.ask(static_cast<Command>(input.ConsumeIntegralInRange(0, 16)),
                input.ConsumeRandomLengthString(64), fd);
    }
}

void play(Vmm& vmm, FuzzedDataProvider& input) {
    expect(vmm.ask(Command::Version, bytes_of(Version{0, 1})).has_value());
    const std::string last_words = input.ConsumeRandomLengthString(64);
    while (input.remaining_bytes() > 0) {
        misbehave(vmm, input);
    }
    vmm.ask(Command::DmaUnmap, bytes_of(DmaUnmap{24, VFIO_DMA_UNMAP_FLAG_ALL}));
    vmm.share_ram();
    vmm.ask(Command::Reset, "");
    const std::string id = bytes_of(RegionAccess{NPU_REG_ID, 0, 4});
    expect(vmm.ask(Command::RegionRead, id) == id + "NPU1");
    vmm.send(last_words, vmm.event.get());
}

}  // namespace
}  // namespace npu::vfio_user

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace npu::vfio_user;
    std::array<int, 2> ends{};
    expect(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
    const Fd theirs(ends[0]);
    std::thread server([socket = theirs.get()] {
        Function function("sram=64K,threads=1");
        try {
            converse(socket, function);
        } catch (const std::runtime_error&) {
            // Nonsense ends the conversation. Before the last words, ask() notices that.
            ::shutdown(socket, SHUT_RDWR);
        }
    });
    {
        const Fd ours(ends[1]);
        Vmm vmm(ours.get());
        FuzzedDataProvider input(data, size);
        play(vmm, input);
    }
    server.join();
    return 0;
}
