// SPDX-License-Identifier: MIT
// One decoder for each library. Each gives three channels, and throws for a damaged file.
#pragma once

#include "tools/npu/io/picture.hpp"

namespace npu::cli {

// libjpeg is what Pillow and OpenCV use, so the pixels are the ones that a model was tested on.
// `exif` receives the Exif segment from its TIFF header on, if there is one.
Picture decode_jpeg(std::span<const std::byte> file, std::vector<std::uint8_t>& exif);

Picture decode_png_or_bmp(std::span<const std::byte> file);

void check_picture_size(std::size_t width, std::size_t height);

}  // namespace npu::cli
