// SPDX-License-Identifier: MIT
#include "tools/npu/results/draw.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "tools/npu/classes.hpp"
#include "tools/npu/results/font.hpp"

namespace npu::cli {
namespace {

using Colour = std::array<std::uint8_t, 3>;

// The right and the bottom are just outside.
struct Rectangle {
    int left;
    int top;
    int right;
    int bottom;

    bool overlaps(const Rectangle& other) const {
        return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
    }
};

constexpr Colour kWhite{255, 255, 255};
constexpr int kFarthestRows = 3;  // from its box, so that a tag still belongs to it
constexpr int kTagHeight = 12;    // in a canvas's units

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
    // The thickness of lines.
    int unit() const { return 1 + std::min(width(), height()) / 400; }
    int tag_height() const { return kTagHeight * unit(); }

    void outline(const Rectangle& box, Colour colour) {
        const int line = unit() + 1;
        fill({box.left, box.top, box.right, box.top + line}, colour);
        fill({box.left, box.bottom - line, box.right, box.bottom}, colour);
        fill({box.left, box.top, box.left + line, box.bottom}, colour);
        fill({box.right - line, box.top, box.right, box.bottom}, colour);
    }

    // Black text on a coloured ground, at the free place that is nearest to the one asked for. If
    // there is none close by, it is left out.
    void tag(int left, int top, const std::string& text, Colour colour) {
        const Lettering line = letter(text, tag_height(), width());
        const std::optional<Rectangle> place = free_place(left, top, line);
        if (!place) {
            return;
        }
        tags_.push_back(*place);
        for (int y = place->top; y < std::min(place->bottom, height()); ++y) {
            for (int x = place->left; x < place->right; ++x) {
                const int ground = 255 - line.ink[(y - place->top) * line.width + x - place->left];
                std::ranges::transform(colour, pixel(x, y),
                                       [ground](int value) { return value * ground / 255; });
            }
        }
    }

private:
    // Such a place is the one asked for, or lies against the edges of other tags.
    std::optional<Rectangle> free_place(int left, int top, const Lettering& line) const {
        left = std::clamp(left, 0, width() - line.width);
        top = std::max(std::min(top, height() - line.height), 0);
        const Rectangle close_by{left - line.width, top - kFarthestRows * line.height,
                                 left + 2 * line.width, top + (kFarthestRows + 1) * line.height};
        std::vector<int> lefts{left};
        std::vector<int> tops{top};
        for (const Rectangle& other : tags_) {
            if (other.overlaps(close_by)) {
                lefts.insert(lefts.end(), {other.right, other.left - line.width});
                tops.insert(tops.end(), {other.bottom, other.top - line.height});
            }
        }
        std::optional<Rectangle> best;
        double least = INFINITY;
        for (int y : tops) {
            y = std::max(std::min(y, height() - line.height), 0);
            for (int x : lefts) {
                x = std::clamp(x, 0, width() - line.width);
                const Rectangle place{x, y, x + line.width, y + line.height};
                const double distance = std::pow(x - left, 2) + std::pow(y - top, 2);
                const auto is_hit = [&](const Rectangle& other) { return place.overlaps(other); };
                if (distance < least && std::ranges::none_of(tags_, is_hit)) {
                    best = place;
                    least = distance;
                }
            }
        }
        return best;
    }

    std::uint8_t* pixel(int x, int y) { return &picture_.pixels[(y * picture_.width + x) * 3]; }

    void fill(const Rectangle& area, Colour colour) {
        for (int y = std::max(area.top, 0); y < std::min(area.bottom, height()); ++y) {
            for (int x = std::max(area.left, 0); x < std::min(area.right, width()); ++x) {
                std::ranges::copy(colour, pixel(x, y));
            }
        }
    }

    Picture& picture_;
    std::vector<Rectangle> tags_;
};

int to_pixels(double share, int extent) {
    return static_cast<int>(std::lround(std::fmin(std::fmax(share, 0), 1) * extent));
}

// A name in a script that the font lacks would look like any other.
std::string legible_name(std::size_t index, const std::string& label) {
    return class_name(index, can_letter(label) ? label : "");
}

}  // namespace

void draw_detections(Picture& picture, const std::vector<Detection>& detections) {
    Canvas canvas(picture);
    const auto box_of = [&canvas](const Detection& found) {
        const auto [top, left, bottom, right] = found.box;
        return Rectangle{to_pixels(left, canvas.width()), to_pixels(top, canvas.height()),
                         to_pixels(right, canvas.width()), to_pixels(bottom, canvas.height())};
    };
    // The best box is painted last, and its tag chooses first.
    for (auto found = detections.rbegin(); found != detections.rend(); ++found) {
        canvas.outline(box_of(*found), colour_of(found->index));
    }
    for (const Detection& found : detections) {
        const Rectangle box = box_of(found);
        canvas.tag(box.left, box.top - canvas.tag_height(),
                   fmt::format("{} {:.2f}", legible_name(found.index, found.label), found.score),
                   colour_of(found.index));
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
    std::vector<Segment> named = segments;
    std::erase_if(named,
                  [&](const Segment& each) { return each.index == 0 && segments.size() > 1; });
    // The legend has the largest classes, in at most half of the picture's height.
    const std::size_t rows = std::max(canvas.height() / canvas.tag_height() / 2, 2);
    for (std::size_t row = 0; row < std::min(named.size(), rows); ++row) {
        const Segment& segment = named[row];
        const int top = static_cast<int>(row) * canvas.tag_height();
        if (row + 1 == rows && named.size() > rows) {
            canvas.tag(0, top, fmt::format("{} more", named.size() - row), kWhite);
        } else {
            canvas.tag(0, top, legible_name(segment.index, segment.label),
                       segment.index != 0 ? colour_of(segment.index) : kWhite);
        }
    }
}

}  // namespace npu::cli
