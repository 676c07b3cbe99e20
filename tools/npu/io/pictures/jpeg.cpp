// SPDX-License-Identifier: MIT
#include <array>
#include <csetjmp>
#include <cstdio>
#include <memory>

#include "tools/npu/io/pictures/decoders.hpp"

// After <cstdio>, which they need, and in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace npu::cli {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

[[noreturn]] void jump_out(j_common_ptr decoder) {
    std::longjmp(*static_cast<std::jmp_buf*>(decoder->client_data), 1);
}

// libjpeg only warns of missing data, and would fill the rest of the picture with grey.
void handle_message(j_common_ptr decoder, int /*level*/) {
    const int code = decoder->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
        jump_out(decoder);
    }
}

void copy_exif(const jpeg_decompress_struct& decoder, std::string& exif) {
    for (const auto* marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
        const std::string_view data(reinterpret_cast<const char*>(marker->data),
                                    marker->data_length);
        if (exif.empty() && data.starts_with(kExifSignature)) {
            exif = data;
        }
    }
}

// A file stores the light that each ink lets through, as Photoshop does.
Picture from_cmyk(const Picture& inks) {
    Picture picture = blank_picture(inks.width, inks.height);
    for (std::size_t i = 0; i < picture.pixels.size(); ++i) {
        const std::uint8_t* pixel = &inks.pixels[i / 3 * 4];
        picture.pixels[i] = (pixel[i % 3] * pixel[3] + 127) / 255;
    }
    return picture;
}

// An error jumps back to the top, so nothing here may need a destructor.
bool try_to_decode(jpeg_decompress_struct& decoder, std::span<const std::byte> file,
                   Picture& picture, std::string& exif) {
    std::jmp_buf on_error;
    decoder.client_data = &on_error;
    if (setjmp(on_error) != 0) {
        return false;
    }
    jpeg_create_decompress(&decoder);
    jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&decoder, kExifMarker, 0xffff);
    jpeg_read_header(&decoder, TRUE);
    check_picture_size(decoder.image_width, decoder.image_height);
    copy_exif(decoder, exif);

    picture.channels = decoder.num_components == 4 ? 4 : 3;
    decoder.out_color_space = picture.channels == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(&decoder);
    picture.width = decoder.output_width;
    picture.height = decoder.output_height;
    picture.pixels.resize(picture.width * picture.height * picture.channels);
    while (decoder.output_scanline < decoder.output_height) {
        JSAMPROW row = &picture.pixels[decoder.output_scanline * picture.width * picture.channels];
        jpeg_read_scanlines(&decoder, &row, 1);
    }
    return true;
}

}  // namespace

StoredPicture decode_jpeg(std::span<const std::byte> file) {
    jpeg_error_mgr errors{};
    jpeg_decompress_struct decoder{};
    decoder.err = jpeg_std_error(&errors);
    errors.error_exit = jump_out;
    errors.emit_message = handle_message;
    const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> cleanup(
        &decoder, jpeg_destroy_decompress);

    StoredPicture stored;
    if (!try_to_decode(decoder, file, stored.picture, stored.exif)) {
        std::array<char, JMSG_LENGTH_MAX> message{};
        errors.format_message(reinterpret_cast<j_common_ptr>(&decoder), message.data());
        fail_to_decode(message.data());
    }
    if (stored.picture.channels == 4) {
        stored.picture = from_cmyk(stored.picture);
    }
    return stored;
}

}  // namespace npu::cli
