// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

namespace npu::umd {

// Whether a result of constants has so many more elements than they do, as a mask or a broadcast
// has, that computing it costs the device less than loading it.
inline bool outgrows_its_operands(std::int64_t result, std::int64_t operands) {
    return result > 4096 && result > 8 * operands;
}

}  // namespace npu::umd
