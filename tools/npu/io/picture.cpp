// SPDX-License-Identifier: MIT
#include "tools/npu/io/picture.hpp"

#include <algorithm>

#include "tools/npu/error.hpp"
#include "tools/npu/io/decoders.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

bool is_jpeg(std::span<const std::byte> file) {
    return as_text(file).starts_with("\xff\xd8\xff");
}

// From 1, for upright, to 8. It is a tag of the first directory of a TIFF structure.
std::uint32_t exif_orientation(const std::vector<std::uint8_t>& tiff) {
    const auto read = [&tiff](std::size_t at, std::size_t size) {
        std::uint32_t value = 0;
        for (std::size_t i = 0; i < size && at + size <= tiff.size(); ++i) {
            value = value << 8 | tiff[at + (tiff[0] == 'M' ? i : size - 1 - i)];
        }
        return value;
    };
    constexpr std::uint32_t kOrientationTag = 0x112;
    constexpr std::size_t kEntrySize = 12;
    const std::size_t directory = read(4, 4);
    for (std::size_t i = 0; i < read(directory, 2); ++i) {
        const std::size_t entry = directory + 2 + i * kEntrySize;
        if (read(entry, 2) == kOrientationTag) {
            return read(entry + 8, 2);
        }
    }
    return 1;
}

// The content of a PNG file's eXIf chunk, if it has one.
std::vector<std::uint8_t> png_exif(std::span<const std::byte> file) {
    // A chunk is its content's length, its type, its content and a checksum.
    constexpr std::size_t kSignatureSize = 8;
    constexpr std::size_t kOverhead = 12;
    const std::string_view text = as_text(file);
    for (std::size_t at = kSignatureSize;
         text.starts_with("\x89PNG") && at + kOverhead <= text.size();) {
        std::size_t length = 0;
        for (const unsigned char byte : text.substr(at, 4)) {
            length = length << 8 | byte;
        }
        if (text.substr(at + 4, 4) == "eXIf") {
            const std::string_view content = text.substr(at + 8, length);
            return {content.begin(), content.end()};
        }
        at += kOverhead + length;
    }
    return {};
}

Picture upright(Picture stored, std::uint32_t orientation) {
    if (orientation < 2 || orientation > 8) {
        return stored;
    }
    const bool transposed = orientation >= 5;
    const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool from_bottom =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    Picture result = stored;
    if (transposed) {
        std::swap(result.width, result.height);
    }
    for (std::size_t y = 0; y < result.height; ++y) {
        for (std::size_t x = 0; x < result.width; ++x) {
            std::size_t column = transposed ? y : x;
            std::size_t row = transposed ? x : y;
            column = from_right ? stored.width - 1 - column : column;
            row = from_bottom ? stored.height - 1 - row : row;
            std::copy_n(&stored.pixels[3 * (row * stored.width + column)], 3,
                        &result.pixels[3 * (y * result.width + x)]);
        }
    }
    return result;
}

// ITU-R BT.601's weights, in 16-bit fixed point.
Picture to_grey(const Picture& colour) {
    Picture grey{colour.width, colour.height, 1};
    for (std::size_t at = 0; at < colour.pixels.size(); at += 3) {
        const std::uint8_t* rgb = &colour.pixels[at];
        grey.pixels.push_back((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 0x8000) >> 16);
    }
    return grey;
}

}  // namespace

bool is_picture(std::span<const std::byte> file) {
    return is_jpeg(file) || as_text(file).starts_with("\x89PNG") || as_text(file).starts_with("BM");
}

void check_picture_size(std::size_t width, std::size_t height) {
    if (width == 0 || height == 0 || width > kMaxPixels / height) {
        fail("the picture is {} x {}, but must have from 1 to {} pixels", width, height,
             kMaxPixels);
    }
}

Picture decode_picture(std::span<const std::byte> file, std::size_t channels) {
    std::vector<std::uint8_t> exif = png_exif(file);
    Picture picture = is_jpeg(file) ? decode_jpeg(file, exif) : decode_png_or_bmp(file);
    picture = upright(std::move(picture), exif_orientation(exif));
    return channels == 1 ? to_grey(picture) : std::move(picture);
}

}  // namespace npu::cli
