// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace npu::umd {

// Hands out parts of a range of numbers, best fit first, and merges them as they come back.
// Parts are aligned to whatever the range's start and all the sizes are multiples of.
class RangeAllocator {
public:
    void add(std::uint64_t start, std::uint64_t size);
    std::optional<std::uint64_t> take(std::uint64_t size);

    // Withdraws a range that is free and has no free neighbour.
    void remove(std::uint64_t start, std::uint64_t size);

private:
    std::map<std::uint64_t, std::uint64_t> size_at_;
    std::set<std::pair<std::uint64_t, std::uint64_t>> by_size_;  // size, start
};

}  // namespace npu::umd
