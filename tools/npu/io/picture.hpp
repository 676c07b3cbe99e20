// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npu::cli {

// Rows from the top, of pixels that are grey or red, green and blue.
struct Picture {
    std::size_t width = 0;
    std::size_t height = 0;
    std::size_t channels = 0;
    std::vector<std::uint8_t> pixels;
};

// A small file can claim any size.
inline constexpr std::size_t kMaxPixels = std::size_t{1} << 28;

inline constexpr std::string_view kPictureFormats = "BMP, PNG, JPEG, WebP, GIF, PPM or PGM";

bool is_picture(std::span<const std::byte> file);
bool is_picture_name(const std::filesystem::path& path);

// The first frame, the right way up, without its alpha, in 1 or 3 channels.
Picture decode_picture(std::span<const std::byte> file, std::size_t channels);

std::string encode_png(const Picture& picture);

// Bilinear and antialiased, with the same result as Pillow 13's Image.resize(..., BILINEAR).
Picture resize(Picture picture, std::size_t width, std::size_t height);

}  // namespace npu::cli
