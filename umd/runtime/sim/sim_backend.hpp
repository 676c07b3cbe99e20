// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <string_view>

#include "umd/runtime/backend.hpp"

namespace npu::umd {

// A device of this process's own. `settings` is KEY=VALUE,...: firmware=FILE, and libnpu-sim's
// keys.
std::unique_ptr<Backend> open_sim_backend(std::string_view settings);

}  // namespace npu::umd
