// SPDX-License-Identifier: MIT
#include <algorithm>
#include <memory>

#include "tools/npu/io/pictures/decoders.hpp"

// Compiled in, since each shared library adds to the start-up time in an emulated guest.
#define STB_IMAGE_IMPLEMENTATION
#define STBI_FAILURE_USERMSG
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ONLY_BMP
#include <stb_image.h>

namespace npu::cli {
namespace {

// Notices a read past the end, where stb_image would go on with zeros.
struct Reader {
    std::span<const std::byte> rest;
    bool starved = false;

    std::span<const std::byte> take(int size) {
        const auto taken = rest.first(std::min<std::size_t>(size, rest.size()));
        rest = rest.subspan(taken.size());
        return taken;
    }
};

constexpr stbi_io_callbacks kCallbacks = {
    .read =
        [](void* context, char* data, int size) {
            auto& reader = *static_cast<Reader*>(context);
            const auto bytes = reader.take(size);
            reader.starved |= bytes.empty() && size > 0;
            std::ranges::copy(bytes, reinterpret_cast<std::byte*>(data));
            return static_cast<int>(bytes.size());
        },
    .skip = [](void* context, int size) { static_cast<Reader*>(context)->take(size); },
    .eof = [](void* context) -> int { return static_cast<Reader*>(context)->rest.empty(); },
};

}  // namespace

StoredPicture decode_bmp(std::span<const std::byte> file) {
    constexpr int kChannels = 3;
    int width = 0;
    int height = 0;
    Reader reader{file};
    if (stbi_info_from_callbacks(&kCallbacks, &reader, &width, &height, nullptr) != 0) {
        // A file that is stored from the top has a negative height.
        check_picture_size(width, std::abs(std::int64_t{height}));
    }
    reader = {file};
    const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
        stbi_load_from_callbacks(&kCallbacks, &reader, &width, &height, nullptr, kChannels),
        stbi_image_free);
    if (reader.starved) {
        fail_to_decode("the file is truncated");
    }
    if (!pixels) {
        const char* reason = stbi_failure_reason();
        fail_to_decode(reason != nullptr ? reason : "it is damaged");
    }
    Picture picture{static_cast<std::size_t>(width), static_cast<std::size_t>(height), kChannels};
    picture.pixels.assign(pixels.get(), pixels.get() + picture.width * picture.height * kChannels);
    return {std::move(picture)};
}

}  // namespace npu::cli
