// SPDX-License-Identifier: MIT
// PPM and PGM. TurboJPEG reads them in binary or in text, and scales any depth to 8 bits.
#include <sys/mman.h>
#include <turbojpeg.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "tools/npu/error.hpp"
#include "tools/npu/io/pictures/decoders.hpp"

namespace npu::cli {

StoredPicture decode_pnm(std::span<const std::byte> file) {
    // It reads only by name, and the bytes may have come from a pipe.
    const auto close = [](std::FILE* stream) { std::fclose(stream); };
    const std::unique_ptr<std::FILE, decltype(close)> copy(
        ::fdopen(::memfd_create("picture", MFD_CLOEXEC), "wb"));
    if (!copy || std::fwrite(file.data(), 1, file.size(), copy.get()) != file.size() ||
        std::fflush(copy.get()) != 0) {
        fail_to_decode(std::strerror(errno));
    }
    const std::string name = fmt::format("/proc/self/fd/{}", ::fileno(copy.get()));
    int width = 0;
    int height = 0;
    // It cannot make colour of 16-bit grey.
    const bool is_grey = file[1] == std::byte{'5'};
    int format = is_grey ? TJPF_GRAY : TJPF_RGB;
    const std::unique_ptr<unsigned char, void (*)(unsigned char*)> pixels(
        tjLoadImage(name.c_str(), &width, 1, &height, &format, 0), tjFree);
    if (!pixels) {
        std::string_view reason = tjGetErrorStr2(nullptr);
        fail_to_decode(reason.substr(reason.find('\n') + 1));
    }
    Picture picture = blank_picture(width, height);
    for (std::size_t i = 0; i < picture.pixels.size(); ++i) {
        picture.pixels[i] = pixels.get()[is_grey ? i / 3 : i];
    }
    return {std::move(picture)};
}

}  // namespace npu::cli
