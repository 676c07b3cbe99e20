// SPDX-License-Identifier: MIT
#include "umd/runtime/sim/firmware_image.hpp"

#include <hw/firmware.h>

#include <algorithm>
#include <cstring>

#include "umd/common/error.hpp"
#include "umd/common/os.hpp"

asm(".pushsection .rodata\n"
    "built_in_firmware_start: .incbin \"" NPU_FIRMWARE_IMAGE
    "\"\n"
    "built_in_firmware_end:\n"
    ".popsection");

extern "C" {
[[gnu::visibility("hidden")]] extern const std::byte built_in_firmware_start[];
[[gnu::visibility("hidden")]] extern const std::byte built_in_firmware_end[];
}

namespace npu::umd {

std::vector<std::byte> load_firmware(const std::string& path) {
    if (path.empty()) {
        return {built_in_firmware_start, built_in_firmware_end};
    }
    std::vector<std::byte> image;
    try {
        image = read_file(path);
    } catch (const Error& error) {
        fail(ErrorKind::NoDevice, "no firmware: {}; without firmware= the built-in one is used",
             error.what());
    }
    npu_firmware_header header{};
    std::copy_n(image.begin(), std::min(image.size(), sizeof(header)),
                reinterpret_cast<std::byte*>(&header));
    if (const char* problem = npu_firmware_check(&header, image.size())) {
        fail(ErrorKind::NoDevice, "wrong firmware {}: {}", path, problem);
    }
    if (header.protocol_major != NPU_PROTOCOL_MAJOR) {
        fail(ErrorKind::NoDevice,
             "wrong firmware {}: it speaks protocol {}.{}, and this library {}.{}", path,
             header.protocol_major, header.protocol_minor, NPU_PROTOCOL_MAJOR, NPU_PROTOCOL_MINOR);
    }
    return image;
}

}  // namespace npu::umd
