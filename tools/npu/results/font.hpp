// SPDX-License-Identifier: MIT
// The font that is built into the command, so that a picture looks the same on every machine.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace npu::cli {

// One line of text: how much ink each pixel has, row by row.
struct Lettering {
    int width = 0;
    int height = 0;
    std::vector<std::uint8_t> ink;
};

// `text` is UTF-8. The line is cut at `greatest_width`.
Lettering letter(std::string_view text, int height, int greatest_width);

// Whether the font has each of the characters.
bool can_letter(std::string_view text);

}  // namespace npu::cli
