// SPDX-License-Identifier: MIT
// The two ways in which a mapping turns an operator down.
#pragma once

#include <string_view>
#include <utility>

#include "umd/common/error.hpp"

namespace npu::umd {

template <typename... Args>
void expect(bool holds, fmt::format_string<Args...> format, Args&&... args) {
    if (!holds) {
        fail(ErrorKind::InvalidModel, format, std::forward<Args>(args)...);
    }
}

inline void refuse_if(bool present, std::string_view feature) {
    if (present) {
        fail(ErrorKind::Unsupported, "it is not supported with {}", feature);
    }
}

}  // namespace npu::umd
