// SPDX-License-Identifier: MIT
// The messages of vfio-user 0.1 that we speak. QEMU's docs/interop/vfio-user.rst specifies them,
// and their flags and indexes are those of <linux/vfio.h>.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npu::vfio_user {

enum class Command : std::uint16_t {
    Version = 1,
    DmaMap = 2,
    DmaUnmap = 3,
    GetInfo = 4,
    GetRegionInfo = 5,
    GetIrqInfo = 7,
    SetIrqs = 8,
    RegionRead = 9,
    RegionWrite = 10,
    Reset = 13,
};

struct Header {
    static constexpr std::uint32_t kTypeMask = 0xf;  // zero for a request
    static constexpr std::uint32_t kReply = 0x1;
    static constexpr std::uint32_t kNoReply = 0x10;
    static constexpr std::uint32_t kError = 0x20;

    std::uint16_t id;
    Command command;
    std::uint32_t size;  // with this header
    std::uint32_t flags;
    std::uint32_t error;
};

// What we offer a peer, and hold it to.
inline constexpr std::size_t kMaxFds = 8;
inline constexpr std::size_t kMaxTransfer = 1 << 16;
// Behind an IOMMU each may be one page. A peer is promised only the protocol's default, 65,535.
inline constexpr std::size_t kMaxMappings = 1 << 22;

struct Version {
    std::uint16_t major;
    std::uint16_t minor;
};

struct DmaMap {
    std::uint32_t argsz;
    std::uint32_t flags;
    std::uint64_t offset;
    std::uint64_t address;
    std::uint64_t size;
};

struct DmaUnmap {
    std::uint32_t argsz;
    std::uint32_t flags;
    std::uint64_t address;
    std::uint64_t size;
};

struct DeviceInfo {
    std::uint32_t argsz;
    std::uint32_t flags;
    std::uint32_t regions;
    std::uint32_t irqs;
};

struct RegionInfo {
    std::uint32_t argsz;
    std::uint32_t flags;
    std::uint32_t index;
    std::uint32_t capabilities;
    std::uint64_t size;
    std::uint64_t offset;
};

struct IrqInfo {
    std::uint32_t argsz;
    std::uint32_t flags;
    std::uint32_t index;
    std::uint32_t count;
};

struct IrqSet {
    std::uint32_t argsz;
    std::uint32_t flags;
    std::uint32_t index;
    std::uint32_t start;
    std::uint32_t count;
};

// The data follow in a write, and in the reply to a read.
struct RegionAccess {
    std::uint64_t offset;
    std::uint32_t region;
    std::uint32_t count;
};

// A request that is answered with this errno value, and changes nothing.
struct Refusal {
    int error;
};

inline void require(bool condition, int error) {
    if (!condition) {
        throw Refusal{error};
    }
}

}  // namespace npu::vfio_user
