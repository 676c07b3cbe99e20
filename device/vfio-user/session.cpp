// SPDX-License-Identifier: MIT
#include "device/vfio-user/session.hpp"

#include <linux/vfio.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "device/vfio-user/channel.hpp"

namespace npu::vfio_user {
namespace {

constexpr Version kVersion{0, 1};
constexpr const char* kUnshared =
    "the guest's memory is not shared, so the NPU cannot reach it. Give QEMU `-object "
    "memory-backend-memfd,id=ram,size=SIZE,share=on -machine memory-backend=ram`, or a libvirt "
    "domain <memoryBacking><source type='memfd'/><access mode='shared'/></memoryBacking>";

template <typename Body>
Body body_of(const Request& request) {
    require(request.payload.size() >= sizeof(Body), EINVAL);
    Body body{};
    std::memcpy(&body, request.payload.data(), sizeof body);
    return body;
}

template <typename Body>
std::string bytes_of(const Body& body) {
    return {reinterpret_cast<const char*>(&body), sizeof body};
}

// The peer's limits are on what we would send it, and we send only replies. So they go unread.
std::string negotiate(const Request& request) {
    require(request.header.command == Command::Version, EINVAL);
    const auto theirs = body_of<Version>(request);
    require(theirs.major == kVersion.major, ENOTSUP);
    return bytes_of(Version{kVersion.major, std::min(theirs.minor, kVersion.minor)}) +
           fmt::format(R"({{"capabilities":{{"max_msg_fds":{},"max_data_xfer_size":{}}}}})",
                       kMaxFds, kMaxTransfer) +
           '\0';
}

std::string describe_region(const Request& request) {
    const std::uint32_t index = body_of<RegionInfo>(request).index;
    require(index < VFIO_PCI_NUM_REGIONS, EINVAL);
    const std::uint64_t size = Function::size_of(index);
    constexpr std::uint32_t kAccess = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
    return bytes_of(RegionInfo{.argsz = sizeof(RegionInfo),
                               .flags = size > 0 ? kAccess : 0,
                               .index = index,
                               .size = size});
}

std::uint32_t vectors_of(std::uint32_t index) {
    require(index < VFIO_PCI_NUM_IRQS, EINVAL);
    switch (index) {
    case VFIO_PCI_MSI_IRQ_INDEX:
    // This one never fires, but QEMU warns of an Express function that lacks it.
    case VFIO_PCI_ERR_IRQ_INDEX: return 1;
    default: return 0;
    }
}

// An interrupt must not be a write to just any file.
bool is_eventfd(const Fd& fd) {
    std::error_code ignored;
    return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", fd.get()), ignored) ==
           "anon_inode:[eventfd]";
}

void set_interrupts(Request& request, Function& function) {
    const auto set = body_of<IrqSet>(request);
    const std::uint32_t vectors = vectors_of(set.index);
    require(set.start <= vectors && set.count <= vectors - set.start, EINVAL);
    if (set.index != VFIO_PCI_MSI_IRQ_INDEX) {
        return;
    }
    require((set.flags & VFIO_IRQ_SET_ACTION_TYPE_MASK) == VFIO_IRQ_SET_ACTION_TRIGGER, ENOTSUP);
    const std::uint32_t data = set.flags & VFIO_IRQ_SET_DATA_TYPE_MASK;
    if (set.count == 0 || (data == VFIO_IRQ_SET_DATA_EVENTFD && request.fds.empty())) {
        function.set_interrupt({});
    } else if (data == VFIO_IRQ_SET_DATA_EVENTFD) {
        require(request.fds.size() == 1 && is_eventfd(request.fds[0]), EINVAL);
        function.set_interrupt(std::move(request.fds[0]));
    } else {
        require(data == VFIO_IRQ_SET_DATA_NONE, ENOTSUP);
        function.interrupt();
    }
}

std::string access(const Request& request, Function& function) {
    const auto range = body_of<RegionAccess>(request);
    const std::uint64_t size = Function::size_of(range.region);
    require(range.offset < size && range.count <= size - range.offset, EINVAL);
    if (function.has_unshared_memory()) {
        // Before the reply, since a VMM that gives up may end us.
        say(kUnshared);
        throw Refusal{EFAULT};
    }
    if (request.header.command == Command::RegionRead) {
        std::string data(range.count, '\0');
        function.read(range.region, range.offset, data);
        return bytes_of(range) + data;
    }
    require(request.payload.size() == sizeof range + range.count, EINVAL);
    function.write(range.region, range.offset, std::span(request.payload).subspan(sizeof range));
    return bytes_of(range);
}

std::string answer(Request& request, Function& function) {
    switch (request.header.command) {
    case Command::DmaMap:
        require(request.fds.size() <= 1, EINVAL);
        function.map(body_of<DmaMap>(request), request.fds.empty() ? nullptr : request.fds.data());
        return {};
    case Command::DmaUnmap: {
        const auto range = body_of<DmaUnmap>(request);
        require((range.flags & ~VFIO_DMA_UNMAP_FLAG_ALL) == 0, ENOTSUP);
        function.unmap(range.flags == 0 ? &range : nullptr);
        return bytes_of(range);
    }
    case Command::GetInfo:
        return bytes_of(DeviceInfo{sizeof(DeviceInfo),
                                   VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
                                   VFIO_PCI_NUM_REGIONS, VFIO_PCI_NUM_IRQS});
    case Command::GetRegionInfo: return describe_region(request);
    case Command::GetIrqInfo: {
        const std::uint32_t index = body_of<IrqInfo>(request).index;
        return bytes_of(IrqInfo{sizeof(IrqInfo), VFIO_IRQ_INFO_EVENTFD, index, vectors_of(index)});
    }
    case Command::SetIrqs: set_interrupts(request, function); return {};
    case Command::RegionRead:
    case Command::RegionWrite: return access(request, function);
    case Command::Reset: function.reset(); return {};
    default: throw Refusal{ENOTSUP};
    }
}

}  // namespace

void converse(int socket, Function& function) {
    bool negotiated = false;
    while (std::optional<Request> request = receive_request(socket)) {
        try {
            send_reply(socket, request->header, 0,
                       negotiated ? answer(*request, function) : negotiate(*request));
            negotiated = true;
        } catch (const Refusal& refusal) {
            send_reply(socket, request->header, refusal.error, {});
            if (!negotiated) {
                throw std::runtime_error("the peer does not speak version 0 of vfio-user");
            }
        }
    }
}

}  // namespace npu::vfio_user
