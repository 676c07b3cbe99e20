// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstring>

namespace npu::sim {

// `count` runs of `size` bytes, evenly spaced at both ends.
struct StridedCopy {
    void perform() const {
        switch (size) {
        case 1: return perform_with_size(1);
        case 2: return perform_with_size(2);
        case 3: return perform_with_size(3);
        case 4: return perform_with_size(4);
        case 8: return perform_with_size(8);
        case 16: return perform_with_size(16);
        case 32: return perform_with_size(32);
        default: return perform_with_size(size);
        }
    }

    std::byte* to;
    const std::byte* from;
    std::ptrdiff_t size;
    std::ptrdiff_t count = 1;
    std::ptrdiff_t to_stride = 0;
    std::ptrdiff_t from_stride = 0;

private:
    [[gnu::always_inline]] void perform_with_size(std::ptrdiff_t bytes) const {
        const StridedCopy c = *this;  // which the stores cannot alias
        if (c.to_stride == bytes && c.from_stride == bytes) {
            std::memcpy(c.to, c.from, c.count * bytes);
        } else if (c.to_stride == bytes && c.from_stride == 0) {
            // A broadcast, apart so that it vectorises.
            for (std::ptrdiff_t i = 0; i < c.count; ++i) {
                std::memcpy(c.to + i * bytes, c.from, bytes);
            }
        } else {
#pragma GCC unroll 4
            for (std::ptrdiff_t i = 0; i < c.count; ++i) {
                std::memcpy(c.to + i * c.to_stride, c.from + i * c.from_stride, bytes);
            }
        }
    }
};

}  // namespace npu::sim
