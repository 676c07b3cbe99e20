// SPDX-License-Identifier: MIT
#include "device/sim/cores/image.hpp"

#include <algorithm>
#include <cstring>

#include "device/sim/engines/dma.hpp"

namespace npu::sim {
namespace {

constexpr std::size_t kImagesKept = 16;

}  // namespace

Image::Image(const npu_kernel_image& described, std::span<const std::byte> content)
    : layout(described),
      bytes(content.begin(), content.end()),
      code(rom(), layout.rom, layout.library_size, layout.code_size) {}

const Image& ImageCache::load(JobMemory& memory, DeviceAddress address,
                              const npu_kernel_image& layout) {
    incoming_.resize(layout.rom_size + layout.data_size);
    read_memory(memory, address, incoming_);
    const auto found = std::ranges::find_if(recent_, [&](const Image& image) {
        return std::memcmp(&image.layout, &layout, sizeof layout) == 0 &&
               std::memcmp(image.bytes.data(), incoming_.data(), incoming_.size()) == 0;
    });
    if (found != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, found);
        return recent_.front();
    }
    if (recent_.size() == kImagesKept) {
        recent_.pop_back();
    }
    return recent_.emplace_front(layout, incoming_);
}

}  // namespace npu::sim
