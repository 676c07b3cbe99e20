// SPDX-License-Identifier: MIT
#include "tools/npu/error.hpp"
#include "tools/npu/io/picture.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>

namespace npu::cli {

std::string encode_png(const Picture& picture) {
    std::string file;
    const auto append = [](void* text, void* data, int size) {
        static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
    };
    if (stbi_write_png_to_func(append, &file, static_cast<int>(picture.width),
                               static_cast<int>(picture.height), static_cast<int>(picture.channels),
                               picture.pixels.data(), 0) == 0) {
        fail("there is too little memory to encode the picture");
    }
    return file;
}

}  // namespace npu::cli
