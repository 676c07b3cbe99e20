// SPDX-License-Identifier: MIT
#include "tools/npu/results/font.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#define STB_TRUETYPE_IMPLEMENTATION
#include <stb_truetype.h>

asm(".pushsection .rodata\n"
    "built_in_font: .incbin \"" NPU_FONT
    "\"\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const unsigned char built_in_font[];

namespace npu::cli {
namespace {

const stbtt_fontinfo& font() {
    static const stbtt_fontinfo info = [] {
        stbtt_fontinfo made{};
        stbtt_InitFont(&made, built_in_font, 0);
        return made;
    }();
    return info;
}

// Zero stands for a character that the font lacks.
std::vector<int> glyphs_of(std::string_view text) {
    std::vector<int> glyphs;
    while (!text.empty()) {
        utf8proc_int32_t character = 0;
        const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                           std::ssize(text), &character);
        glyphs.push_back(size > 0 ? stbtt_FindGlyphIndex(&font(), character) : 0);
        text.remove_prefix(size > 0 ? size : 1);
    }
    return glyphs;
}

void stamp(Lettering& line, int glyph, float scale, float pen, int baseline) {
    int width = 0;
    int height = 0;
    int left = 0;
    int top = 0;
    unsigned char* shape = stbtt_GetGlyphBitmapSubpixel(
        &font(), scale, scale, pen - std::floor(pen), 0, glyph, &width, &height, &left, &top);
    left += static_cast<int>(pen);
    top += baseline;
    for (int y = std::max(top, 0); y < std::min(top + height, line.height); ++y) {
        for (int x = std::max(left, 0); x < std::min(left + width, line.width); ++x) {
            std::uint8_t& ink = line.ink[y * line.width + x];
            ink = std::max(ink, shape[(y - top) * width + x - left]);
        }
    }
    stbtt_FreeBitmap(shape, nullptr);
}

}  // namespace

Lettering letter(std::string_view text, int height, int greatest_width) {
    const float scale = stbtt_ScaleForPixelHeight(&font(), static_cast<float>(height));
    const auto scaled = [scale](int units) { return scale * static_cast<float>(units); };
    const std::vector<int> glyphs = glyphs_of(text);
    const float margin = static_cast<float>(height) / 5;
    std::vector<float> pens{margin};
    for (const int glyph : glyphs) {
        int advance = 0;
        stbtt_GetGlyphHMetrics(&font(), glyph, &advance, nullptr);
        pens.push_back(pens.back() + scaled(advance));
    }

    Lettering line{static_cast<int>(std::fmin(pens.back() + margin, greatest_width)), height};
    line.ink.resize(static_cast<std::size_t>(line.width) * height);
    int ascent = 0;
    stbtt_GetFontVMetrics(&font(), &ascent, nullptr, nullptr);
    for (std::size_t i = 0; i < glyphs.size() && pens[i] < static_cast<float>(line.width); ++i) {
        stamp(line, glyphs[i], scale, pens[i], static_cast<int>(std::lround(scaled(ascent))));
    }
    return line;
}

bool can_letter(std::string_view text) {
    return std::ranges::count(glyphs_of(text), 0) == 0;
}

}  // namespace npu::cli
