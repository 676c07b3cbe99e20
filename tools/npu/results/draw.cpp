// SPDX-License-Identifier: MIT
#include "tools/npu/results/draw.hpp"

#include <fmt/core.h>
#include <stb_easy_font.h>

#include <algorithm>
#include <cmath>

#include "tools/npu/classes.hpp"

namespace npu::cli {
namespace {

using Colour = std::array<std::uint8_t, 3>;

// The right and the bottom are just outside.
struct Rectangle {
    int left;
    int top;
    int right;
    int bottom;
};

constexpr Colour kBlack{};
constexpr int kTagHeight = 12;  // in the font's units

// Bright enough for black text. Steps of the golden angle keep neighbouring classes' hues apart.
Colour colour_of(std::size_t index) {
    const double hue = std::fmod(0.3 + 0.381966 * static_cast<double>(index), 1.0);
    Colour colour{};
    for (std::size_t channel = 0; channel < colour.size(); ++channel) {
        const double distance =
            std::abs(std::remainder(hue - static_cast<double>(channel) / 3, 1.0));
        colour[channel] =
            static_cast<std::uint8_t>(64 + 191 * std::clamp(2 - 6 * distance, 0.0, 1.0));
    }
    return colour;
}

class Canvas {
public:
    explicit Canvas(Picture& picture) : picture_(picture) {}

    int width() const { return static_cast<int>(picture_.width); }
    int height() const { return static_cast<int>(picture_.height); }
    // The thickness of lines and of the font's strokes.
    int unit() const { return 1 + std::min(width(), height()) / 400; }
    int tag_height() const { return kTagHeight * unit(); }

    void outline(const Rectangle& box, Colour colour) {
        const int line = unit() + 1;
        fill({box.left, box.top, box.right, box.top + line}, colour);
        fill({box.left, box.bottom - line, box.right, box.bottom}, colour);
        fill({box.left, box.top, box.left + line, box.bottom}, colour);
        fill({box.right - line, box.top, box.right, box.bottom}, colour);
    }

    // Black text on a coloured ground, moved left if it would leave the picture.
    void tag(int left, int top, std::string text, Colour colour) {
        // The font has printable ASCII only.
        std::erase_if(text, [](unsigned char c) { return (c & 0xc0) == 0x80; });
        std::ranges::replace_if(
            text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
        constexpr int kMargin = 2;
        const int size = (stb_easy_font_width(text.data()) + 2 * kMargin) * unit();
        left = std::max(std::min(left, width() - size), 0);
        fill({left, top, left + size, top + tag_height()}, colour);

        // Each stroke of a letter is a rectangle, given as four corners from the top left.
        struct Corner {
            float x, y, z;
            std::uint32_t colour;
        };
        constexpr std::size_t kMostStrokes = 16;
        std::vector<std::array<Corner, 4>> strokes(kMostStrokes * text.size());
        strokes.resize(stb_easy_font_print(kMargin, kMargin, text.data(), nullptr, strokes.data(),
                                           static_cast<int>(strokes.size() * sizeof strokes[0])));
        const auto scaled = [&](float position) { return static_cast<int>(position) * unit(); };
        for (const auto& corners : strokes) {
            fill({left + scaled(corners[0].x), top + scaled(corners[0].y),
                  left + scaled(corners[2].x), top + scaled(corners[2].y)},
                 kBlack);
        }
    }

private:
    void fill(const Rectangle& area, Colour colour) {
        for (int y = std::max(area.top, 0); y < std::min(area.bottom, height()); ++y) {
            for (int x = std::max(area.left, 0); x < std::min(area.right, width()); ++x) {
                std::ranges::copy(colour,
                                  &picture_.pixels[(y * picture_.width + x) * colour.size()]);
            }
        }
    }

    Picture& picture_;
};

int to_pixels(double share, int extent) {
    return static_cast<int>(std::lround(std::fmin(std::fmax(share, 0), 1) * extent));
}

}  // namespace

void draw_detections(Picture& picture, const std::vector<Detection>& detections) {
    Canvas canvas(picture);
    // The best is painted last, so that nothing covers it.
    for (auto found = detections.rbegin(); found != detections.rend(); ++found) {
        const auto [top, left, bottom, right] = found->box;
        const Rectangle box{to_pixels(left, canvas.width()), to_pixels(top, canvas.height()),
                            to_pixels(right, canvas.width()), to_pixels(bottom, canvas.height())};
        const Colour colour = colour_of(found->index);
        canvas.outline(box, colour);
        canvas.tag(box.left, std::max(box.top - canvas.tag_height(), 0),
                   fmt::format("{} {:.2f}", class_name(found->index, found->label), found->score),
                   colour);
    }
}

void draw_mask(Picture& picture, const Mask& mask, const std::vector<Segment>& segments) {
    // The mask's cell under a pixel's centre.
    const auto cell = [](std::size_t pixel, std::size_t pixels, std::size_t cells) {
        return (2 * pixel + 1) * cells / (2 * pixels);
    };
    for (std::size_t y = 0; y < picture.height; ++y) {
        const std::size_t* row = &mask.classes[cell(y, picture.height, mask.height) * mask.width];
        for (std::size_t x = 0; x < picture.width; ++x) {
            if (const std::size_t index = row[cell(x, picture.width, mask.width)]; index != 0) {
                std::uint8_t* value = &picture.pixels[(y * picture.width + x) * 3];
                for (const std::uint8_t tint : colour_of(index)) {
                    *value = (*value + tint) / 2;
                    ++value;
                }
            }
        }
    }
    Canvas canvas(picture);
    int top = 0;
    for (const Segment& segment : segments) {
        // The legend takes at most the top third.
        if (segment.index != 0 && !segment.label.empty() &&
            3 * (top + canvas.tag_height()) <= canvas.height()) {
            canvas.tag(0, top, segment.label, colour_of(segment.index));
            top += canvas.tag_height();
        }
    }
}

}  // namespace npu::cli
