// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>

#include <list>
#include <span>
#include <vector>

#include "device/sim/riscv/hart.hpp"
#include "device/sim/stream/job.hpp"

namespace npu::sim {

// A private copy of a kernel's program.
struct Image {
    Image(const npu_kernel_image& described, std::span<const std::byte> content);

    std::span<const std::byte> rom() const { return std::span(bytes).first(layout.rom_size); }
    std::span<const std::byte> data() const { return std::span(bytes).subspan(layout.rom_size); }

    npu_kernel_image layout;
    std::vector<std::byte> bytes;
    riscv::Code code;
};

// Each launch reads its image, as silicon would. This spares the host from decoding it again.
class ImageCache {
public:
    // The layout is valid. The result lasts until the next call.
    const Image& load(JobMemory& memory, DeviceAddress address, const npu_kernel_image& layout);

private:
    std::vector<std::byte> incoming_;
    std::list<Image> recent_;  // latest first
};

}  // namespace npu::sim
