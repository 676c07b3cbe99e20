// SPDX-License-Identifier: MIT
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>

#include "device/vfio-user/protocol.hpp"
#include "device/vfio-user/system.hpp"

namespace npu::vfio_user {

// The parts of the guest's memory that the VMM has shared, by bus address.
class GuestMemory {
public:
    // These throw Refusal. Memory that comes without a file stays out of the device's reach.
    void add(const DmaMap& map, const Fd* file);
    // The range may hold many mappings, but no part of one. The device must be paused.
    void remove(std::uint64_t address, std::uint64_t size);
    void clear();

    // Whether the VMM has named writable memory, and has never sent a file for any.
    bool is_unshared() const { return named_ && !shared_; }

    // For the device thread, with the contracts of npu_sim_host. find() gives a prefix, or nothing.
    std::span<std::byte> find(std::uint64_t address, std::size_t size, bool for_writing) const;
    bool read(std::uint64_t address, std::span<std::byte> data) const;
    bool write(std::uint64_t address, std::span<const std::byte> data) const;

private:
    // A file is mapped once and whole, however many pages of it an IOMMU hands out.
    using FileKey = std::tuple<dev_t, ino_t, off_t, bool>;
    struct Range {
        std::shared_ptr<std::byte> start;  // keeps its file mapped
        std::uint64_t size;
        std::uint32_t flags;
    };

    std::shared_ptr<std::byte> map_file(const DmaMap& map, const Fd& file);

    std::map<FileKey, std::weak_ptr<std::byte>> files_;
    bool named_ = false;
    bool shared_ = false;
    mutable std::mutex mutex_;  // for what follows
    std::map<std::uint64_t, Range> ranges_;
};

}  // namespace npu::vfio_user
