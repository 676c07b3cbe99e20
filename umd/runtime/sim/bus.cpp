// SPDX-License-Identifier: MIT
#include "umd/runtime/sim/bus.hpp"

#include <sys/mman.h>

#include <cstring>

namespace npu::umd {
namespace {

template <typename Word>
bool is_words(std::uint64_t address, std::size_t size) {
    return address % sizeof(Word) == 0 && size % sizeof(Word) == 0;
}

template <typename Word>
void load_words(const std::byte* shared, std::byte* data, std::size_t size) {
    for (std::size_t i = 0; i < size; i += sizeof(Word)) {
        const Word word =
            __atomic_load_n(reinterpret_cast<const Word*>(shared + i), __ATOMIC_ACQUIRE);
        std::memcpy(data + i, &word, sizeof(word));
    }
}

template <typename Word>
void store_words(std::byte* shared, const std::byte* data, std::size_t size) {
    for (std::size_t i = 0; i < size; i += sizeof(Word)) {
        Word word = 0;
        std::memcpy(&word, data + i, sizeof(word));
        __atomic_store_n(reinterpret_cast<Word*>(shared + i), word, __ATOMIC_RELEASE);
    }
}

}  // namespace

std::span<std::byte> Bus::resolve(std::uint64_t address) const {
    const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(favourite_.data());
    if (offset < favourite_.size()) {
        return favourite_.subspan(offset);
    }
    const std::lock_guard lock(mutex_);
    const auto found = by_end_.upper_bound(address);
    if (found == by_end_.end() || found->first - address > found->second.size()) {
        return {};
    }
    return found->second.last(found->first - address);
}

bool Bus::read(std::uint64_t address, void* data, std::size_t size) const {
    const std::span<std::byte> shared = resolve(address);
    if (shared.size() < size) {
        return false;
    }
    const auto load = is_words<std::uint64_t>(address, size)   ? load_words<std::uint64_t>
                      : is_words<std::uint32_t>(address, size) ? load_words<std::uint32_t>
                                                               : load_words<std::uint8_t>;
    load(shared.data(), static_cast<std::byte*>(data), size);
    return true;
}

bool Bus::write(std::uint64_t address, const void* data, std::size_t size) const {
    const std::span<std::byte> shared = resolve(address);
    if (shared.size() < size) {
        return false;
    }
    const auto store = is_words<std::uint32_t>(address, size) ? store_words<std::uint32_t>
                                                              : store_words<std::uint8_t>;
    store(shared.data(), static_cast<const std::byte*>(data), size);
    return true;
}

BusMemory::BusMemory(Bus& bus, std::size_t size)
    : bus_(bus), pages_(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) {
    // Weights take far fewer faults to write and TLB misses to stream. A small buffer would waste
    // too much of a huge page.
    if (size >= 4 << 20) {
        ::madvise(data(), size, MADV_HUGEPAGE);
    }
    const std::lock_guard lock(bus_.mutex_);
    bus_.by_end_.emplace(bus_address() + size, std::span(data(), size));
}

BusMemory::~BusMemory() {
    const std::lock_guard lock(bus_.mutex_);
    bus_.by_end_.erase(bus_address() + size());
}

}  // namespace npu::umd
