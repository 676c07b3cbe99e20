// SPDX-License-Identifier: MIT
// The YAML form of `npu compile`'s arguments.
#pragma once

#include "tools/npu/commands/commands.hpp"

namespace npu::cli {

// The arguments in the file that `flags.model.path` names, overridden by the rest of `flags`.
CompileArguments read_config(const CompileArguments& flags);

}  // namespace npu::cli
