// SPDX-License-Identifier: MIT
#include "device/vfio-user/guest_memory.hpp"

#include <linux/vfio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

namespace npu::vfio_user {
namespace {

constexpr std::size_t kMaxFiles = 1024;

// Calls `move(word, offset)` for each word of `ram`, taking the widest that are aligned.
template <typename Move>
void for_each_word(std::span<std::byte> ram, Move move) {
    for (std::size_t at = 0; at < ram.size();) {
        const auto fits = [&](std::size_t size) {
            return reinterpret_cast<std::uintptr_t>(&ram[at]) % size == 0 &&
                   ram.size() - at >= size;
        };
        const auto step = [&]<typename Word>(Word) {
            move(reinterpret_cast<Word*>(&ram[at]), at);
            at += sizeof(Word);
        };
        if (fits(8)) {
            step(std::uint64_t{});
        } else if (fits(4)) {
            step(std::uint32_t{});
        } else {
            step(std::uint8_t{});
        }
    }
}

}  // namespace

std::shared_ptr<std::byte> GuestMemory::map_file(const DmaMap& map, const Fd& file) {
    struct stat status {};
    require(::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode), EINVAL);
    const auto size = static_cast<std::uint64_t>(status.st_size);
    require(map.offset <= size && map.size <= size - map.offset, EINVAL);

    const bool writable = (map.flags & VFIO_DMA_MAP_FLAG_WRITE) != 0;
    const FileKey key{status.st_dev, status.st_ino, status.st_size, writable};
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    if (const auto known = files_.find(key); known != files_.end()) {
        return known->second.lock();
    }
    require(files_.size() < kMaxFiles, ENOSPC);
    void* start = ::mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0),
                         MAP_SHARED | MAP_NORESERVE, file.get(), 0);
    require(start != MAP_FAILED, ENOMEM);
    // A guest's memory does not belong in our core dump.
    ::madvise(start, size, MADV_DONTDUMP);
    std::shared_ptr<std::byte> whole(static_cast<std::byte*>(start),
                                     [size](std::byte* mapped) { ::munmap(mapped, size); });
    files_[key] = whole;
    return whole;
}

void GuestMemory::add(const DmaMap& map, const Fd* file) {
    require(map.size > 0 && map.address + (map.size - 1) >= map.address, EINVAL);
    if (file == nullptr) {
        named_ = named_ || (map.flags & VFIO_DMA_MAP_FLAG_WRITE) != 0;
        return;
    }
    const std::shared_ptr<std::byte> whole = map_file(map, *file);

    const std::lock_guard lock(mutex_);
    require(ranges_.size() < kMaxMappings, ENOSPC);
    auto before = ranges_.upper_bound(map.address + (map.size - 1));
    if (before != ranges_.begin()) {
        --before;
        require(before->first + (before->second.size - 1) < map.address, EEXIST);
    }
    ranges_[map.address] = {{whole, whole.get() + map.offset}, map.size, map.flags};
    shared_ = true;
}

void GuestMemory::remove(std::uint64_t address, std::uint64_t size) {
    const std::uint64_t last = address + (size - 1);
    require(size > 0 && last >= address, EINVAL);

    const std::lock_guard lock(mutex_);
    const auto first = ranges_.lower_bound(address);
    const auto end = ranges_.upper_bound(last);
    const auto last_before = [](auto entry) {
        return std::prev(entry)->first + (std::prev(entry)->second.size - 1);
    };
    require(first == ranges_.begin() || last_before(first) < address, EINVAL);
    require(first == end || last_before(end) <= last, EINVAL);
    ranges_.erase(first, end);
}

void GuestMemory::clear() {
    const std::lock_guard lock(mutex_);
    ranges_.clear();
}

std::span<std::byte> GuestMemory::find(std::uint64_t address, std::size_t size,
                                       bool for_writing) const {
    const std::lock_guard lock(mutex_);
    const auto after = ranges_.upper_bound(address);
    if (after == ranges_.begin()) {
        return {};
    }
    const auto& [start, range] = *std::prev(after);
    const std::uint64_t offset = address - start;
    const std::uint32_t needed = for_writing ? VFIO_DMA_MAP_FLAG_WRITE : VFIO_DMA_MAP_FLAG_READ;
    if (offset >= range.size || (range.flags & needed) == 0) {
        return {};
    }
    return {range.start.get() + offset, std::min(size, range.size - offset)};
}

bool GuestMemory::read(std::uint64_t address, std::span<std::byte> data) const {
    while (!data.empty()) {
        const std::span<std::byte> ram = find(address, data.size(), false);
        if (ram.empty()) {
            return false;
        }
        for_each_word(ram, [data](auto* word, std::size_t at) {
            const auto value = __atomic_load_n(word, __ATOMIC_ACQUIRE);
            std::memcpy(&data[at], &value, sizeof value);
        });
        address += ram.size();
        data = data.subspan(ram.size());
    }
    return true;
}

bool GuestMemory::write(std::uint64_t address, std::span<const std::byte> data) const {
    while (!data.empty()) {
        const std::span<std::byte> ram = find(address, data.size(), true);
        if (ram.empty()) {
            return false;
        }
        for_each_word(ram, [data]<typename Word>(Word* word, std::size_t at) {
            Word value{};
            std::memcpy(&value, &data[at], sizeof value);
            __atomic_store_n(word, value, __ATOMIC_RELEASE);
        });
        address += ram.size();
        data = data.subspan(ram.size());
    }
    return true;
}

}  // namespace npu::vfio_user
