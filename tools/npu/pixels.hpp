// SPDX-License-Identifier: MIT
// How pixels become the values of a model's input.
#pragma once

#include <optional>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/io/metadata.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

struct PictureLayout {
    std::size_t batch;
    std::size_t height;
    std::size_t width;
    std::size_t channels;
    bool planar;
};

// Nothing unless the shape has 1 or 3 channels, first or last.
std::optional<PictureLayout> picture_layout(Shape shape);

// Throws unless the tensor takes pictures, and the flags suit it.
PictureLayout checked_layout(const Tensor& tensor, const PixelScale& scale);

// `pixels` has pictures of the input's size, with the channels of each pixel together: one for each
// place in the batch, or one for them all. The flags outrank the metadata, and with neither the
// input's type decides.
Bytes from_pixels(std::span<const std::byte> pixels, const Tensor& tensor, const PixelScale& scale,
                  const InputMetadata& metadata);

}  // namespace npu::cli
