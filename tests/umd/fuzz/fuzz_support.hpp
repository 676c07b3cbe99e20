// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

#include "umd/common/error.hpp"
#include "umd/graph/graph.hpp"

inline npu::umd::SharedBytes copy_of(const std::uint8_t* data, std::size_t size) {
    const auto bytes = std::as_bytes(std::span(data, size));
    return npu::umd::SharedBytes::own({bytes.begin(), bytes.end()});
}
