// SPDX-License-Identifier: MIT
// One decoder for each format. Each gives three channels, and throws for a damaged file. Most use
// the library that Pillow and OpenCV use, so the pixels are the ones that a model was tested on.
#pragma once

#include <string_view>

#include "tools/npu/io/picture.hpp"

namespace npu::cli {

struct StoredPicture {
    Picture picture;
    std::string exif;  // empty if the file has none
};

inline constexpr std::string_view kExifSignature("Exif\0\0", 6);

StoredPicture decode_bmp(std::span<const std::byte> file);
StoredPicture decode_gif(std::span<const std::byte> file);
StoredPicture decode_jpeg(std::span<const std::byte> file);
StoredPicture decode_png(std::span<const std::byte> file);
StoredPicture decode_pnm(std::span<const std::byte> file);
StoredPicture decode_webp(std::span<const std::byte> file);

void check_picture_size(std::size_t width, std::size_t height);

// Black, in three channels.
Picture blank_picture(std::size_t width, std::size_t height);

[[noreturn]] void fail_to_decode(std::string_view reason);

}  // namespace npu::cli
