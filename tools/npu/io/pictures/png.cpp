// SPDX-License-Identifier: MIT
#include <png.h>

#include <cstring>

#include "tools/npu/error.hpp"
#include "tools/npu/io/pictures/decoders.hpp"

namespace npu::cli {
namespace {

class PngReader {
public:
    explicit PngReader(std::span<const std::byte> file)
        : rest_(file),
          png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, jump_out, handle_warning)),
          info_(png_create_info_struct(png_)) {}
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

    StoredPicture read() {
        if (info_ == nullptr) {
            throw std::bad_alloc();
        }
        if (setjmp(png_jmpbuf(png_)) != 0) {
            fail_to_decode("the PNG file is damaged: " + error_);
        }
        read_header();
        read_rows();
        return std::move(stored_);
    }

private:
    [[noreturn]] static void jump_out(png_structp png, png_const_charp message) {
        static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
        png_longjmp(png, 1);
    }

    // The pixels' own checksum comes after the last row, where libpng only warns of it.
    static void handle_warning(png_structp png, png_const_charp message) {
        const std::string_view text = message;
        if (text.starts_with("IDAT") && text.find("check") != text.npos) {
            jump_out(png, message);
        }
    }

    static void take(png_structp png, png_bytep data, std::size_t size) {
        auto& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
        if (size > rest.size()) {
            jump_out(png, "it is truncated");
        }
        std::memcpy(data, rest.data(), size);
        rest = rest.subspan(size);
    }

    // An error jumps out of these two, so nothing in them may need a destructor.
    void read_header() {
        png_set_read_fn(png_, this, take);
        png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
        png_set_user_limits(png_, kMaxPixels, kMaxPixels);
        png_read_info(png_, info_);
        png_set_expand(png_);
        png_set_strip_16(png_);
        png_set_strip_alpha(png_);
        png_set_gray_to_rgb(png_);
    }

    void read_rows() {
        Picture& picture = stored_.picture;
        picture =
            blank_picture(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
        const int passes = png_set_interlace_handling(png_);
        png_read_update_info(png_, info_);
        for (int pass = 0; pass < passes; ++pass) {
            for (std::size_t y = 0; y < picture.height; ++y) {
                png_read_row(png_, &picture.pixels[3 * y * picture.width], nullptr);
            }
        }
        png_read_end(png_, info_);
        png_uint_32 size = 0;
        png_bytep exif = nullptr;
        if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) {
            stored_.exif.assign(exif, exif + size);
        }
    }

    std::span<const std::byte> rest_;
    std::string error_;
    StoredPicture stored_;
    png_structp png_;
    png_infop info_;
};

}  // namespace

StoredPicture decode_png(std::span<const std::byte> file) {
    return PngReader(file).read();
}

std::string encode_png(const Picture& picture) {
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(picture.width),
                    .height = static_cast<png_uint_32>(picture.height),
                    .format = picture.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY,
                    .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string file(size, '\0');
    if (png_image_write_to_memory(&image, file.data(), &size, 0, picture.pixels.data(), 0,
                                  nullptr) == 0) {
        fail("cannot encode the picture: {}", image.message);
    }
    file.resize(size);
    return file;
}

}  // namespace npu::cli
