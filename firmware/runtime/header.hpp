// SPDX-License-Identifier: MIT
#pragma once

#include <hw/firmware.h>

namespace npu::fw {

// The first bytes of the image, and the firmware's one statement of its versions.
extern const npu_firmware_header kImageHeader;

}  // namespace npu::fw
