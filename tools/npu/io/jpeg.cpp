// SPDX-License-Identifier: MIT
#include <array>
#include <csetjmp>
#include <cstdio>
#include <memory>

#include "tools/npu/error.hpp"
#include "tools/npu/io/decoders.hpp"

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
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE) {
        jump_out(decoder);
    }
}

void copy_exif(const jpeg_decompress_struct& decoder, std::vector<std::uint8_t>& exif) {
    constexpr std::string_view kSignature("Exif\0\0", 6);
    for (const auto* marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
        if (std::string_view(reinterpret_cast<const char*>(marker->data), marker->data_length)
                .starts_with(kSignature)) {
            exif.assign(marker->data + kSignature.size(), marker->data + marker->data_length);
        }
    }
}

// An error jumps back to the top, so nothing here may need a destructor.
bool try_to_decode(jpeg_decompress_struct& decoder, std::span<const std::byte> file,
                   Picture& picture, std::vector<std::uint8_t>& exif) {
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
    if (decoder.num_components == 4) {
        fail("this JPEG file is in CMYK; save it as RGB");
    }
    copy_exif(decoder, exif);

    decoder.out_color_space = JCS_RGB;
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

Picture decode_jpeg(std::span<const std::byte> file, std::vector<std::uint8_t>& exif) {
    jpeg_error_mgr errors{};
    jpeg_decompress_struct decoder{};
    decoder.err = jpeg_std_error(&errors);
    errors.error_exit = jump_out;
    errors.emit_message = handle_message;
    const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> cleanup(
        &decoder, jpeg_destroy_decompress);

    Picture picture{.channels = 3};
    if (!try_to_decode(decoder, file, picture, exif)) {
        std::array<char, JMSG_LENGTH_MAX> message{};
        errors.format_message(reinterpret_cast<j_common_ptr>(&decoder), message.data());
        fail("cannot decode the picture: {}", message.data());
    }
    return picture;
}

}  // namespace npu::cli
