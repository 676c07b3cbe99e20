// SPDX-License-Identifier: MIT
#include "umd/program/program.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/elements.hpp"

namespace npu::umd {

std::span<const TensorInfo> with_role(std::span<const TensorInfo> tensors, TensorRole role) {
    return {std::ranges::lower_bound(tensors, role, {}, &TensorInfo::role),
            std::ranges::upper_bound(tensors, role, {}, &TensorInfo::role)};
}

void reset_state(const TensorInfo& state, std::span<std::byte> memory) {
    std::ranges::fill(memory, std::byte{0});
    if (const std::int32_t zero_point = state.quantization.zero_point(); zero_point != 0) {
        for (std::size_t at = 0; at < memory.size(); at += size_of(state.type)) {
            store_integer(state.type, &memory[at], zero_point);
        }
    }
}

void check_runs_on(const Program& program, std::uint32_t command_set_version,
                   std::uint32_t features, std::uint32_t sram_bytes) {
    if (program.command_set_version > command_set_version) {
        fail(ErrorKind::Unsupported,
             "the program needs command set {}, but the device has command set {}; compile the "
             "model again for this device",
             program.command_set_version, command_set_version);
    }
    if ((program.features & ~features) != 0) {
        fail(ErrorKind::Unsupported,
             "the program needs the features {:#x}, but the device has {:#x}; compile the model "
             "again for this device",
             program.features, features);
    }
    if (program.sram_bytes > sram_bytes) {
        fail(ErrorKind::Unsupported,
             "the program needs {} bytes of SRAM, but the device has {}; compile the model again "
             "for this device",
             program.sram_bytes, sram_bytes);
    }
}

}  // namespace npu::umd
