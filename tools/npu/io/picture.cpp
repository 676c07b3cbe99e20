// SPDX-License-Identifier: MIT
#include "tools/npu/io/picture.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/pictures/decoders.hpp"

namespace npu::cli {
namespace {

using Decoder = StoredPicture (*)(std::span<const std::byte>);

Decoder decoder_for(std::string_view file) {
    if (file.starts_with("\xff\xd8\xff")) {
        return decode_jpeg;
    }
    if (file.starts_with("\x89PNG")) {
        return decode_png;
    }
    if (file.starts_with("GIF8")) {
        return decode_gif;
    }
    if (file.starts_with("RIFF") && file.size() >= 12 && file.substr(8, 4) == "WEBP") {
        return decode_webp;
    }
    if (file.size() > 2 && file[0] == 'P' && std::string_view("2356").find(file[1]) != file.npos &&
        std::isspace(static_cast<unsigned char>(file[2])) != 0) {
        return decode_pnm;
    }
    return file.starts_with("BM") ? decode_bmp : nullptr;
}

// From 1, for upright, to 8.
std::uint32_t exif_orientation(std::string exif) {
    if (exif.empty()) {
        return 1;
    }
    if (!exif.starts_with(kExifSignature)) {
        exif.insert(0, kExifSignature);
    }
    const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
        exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()),
        exif_data_unref);
    const ExifEntry* entry =
        data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry == nullptr || entry->size < 2) {
        return 1;
    }
    const ExifByteOrder order = exif_data_get_byte_order(data.get());
    return entry->format == EXIF_FORMAT_LONG && entry->size >= 4
               ? exif_get_long(entry->data, order)
               : exif_get_short(entry->data, order);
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
    return decoder_for(as_text(file)) != nullptr;
}

bool is_picture_name(const std::filesystem::path& path) {
    constexpr std::array kExtensions = {".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg",
                                        ".pgm", ".png", ".pnm",  ".ppm", ".webp"};
    return std::ranges::count(kExtensions, lower_case_extension(path)) > 0;
}

void check_picture_size(std::size_t width, std::size_t height) {
    if (width == 0 || height == 0 || width > kMaxPixels / height) {
        fail("the picture is {} x {}, but must have from 1 to {} pixels", width, height,
             kMaxPixels);
    }
}

Picture blank_picture(std::size_t width, std::size_t height) {
    check_picture_size(width, height);
    return {width, height, 3, std::vector<std::uint8_t>(width * height * 3)};
}

void fail_to_decode(std::string_view reason) {
    fail("cannot decode the picture: {}", reason);
}

Picture decode_picture(std::span<const std::byte> file, std::size_t channels) {
    const Decoder decode = decoder_for(as_text(file));
    if (decode == nullptr) {
        fail("it is not a {} file", kPictureFormats);
    }
    StoredPicture stored = decode(file);
    Picture picture = upright(std::move(stored.picture), exif_orientation(std::move(stored.exif)));
    return channels == 1 ? to_grey(picture) : std::move(picture);
}

}  // namespace npu::cli
