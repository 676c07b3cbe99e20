// SPDX-License-Identifier: MIT
#include "umd/runtime/range_allocator.hpp"

namespace npu::umd {

void RangeAllocator::add(std::uint64_t start, std::uint64_t size) {
    if (const auto next = size_at_.find(start + size); next != size_at_.end()) {
        size += next->second;
        remove(next->first, next->second);
    }
    if (const auto next = size_at_.lower_bound(start); next != size_at_.begin()) {
        const auto [previous_start, previous_size] = *std::prev(next);
        if (previous_start + previous_size == start) {
            remove(previous_start, previous_size);
            start = previous_start;
            size += previous_size;
        }
    }
    size_at_.emplace(start, size);
    by_size_.emplace(size, start);
}

std::optional<std::uint64_t> RangeAllocator::take(std::uint64_t size) {
    const auto best = by_size_.lower_bound({size, 0});
    if (best == by_size_.end()) {
        return std::nullopt;
    }
    const auto [available, start] = *best;
    remove(start, available);
    if (available > size) {
        add(start + size, available - size);
    }
    return start;
}

void RangeAllocator::remove(std::uint64_t start, std::uint64_t size) {
    size_at_.erase(start);
    by_size_.erase({size, start});
}

}  // namespace npu::umd
