// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>

#include "tools/npu/io/picture.hpp"

namespace npu::cli {
namespace {

// Matching Pillow takes its precision, and its rounding to 8 bits after each direction.
constexpr int kFractionBits = 22;

struct Taps {
    std::size_t first;
    std::vector<std::int32_t> weights;
};

// A triangle on the output pixel's centre, which widens with the reduction so that none is skipped.
Taps taps_for(std::size_t position, std::size_t from_size, std::size_t to_size) {
    const double step = static_cast<double>(from_size) / static_cast<double>(to_size);
    const double radius = std::max(step, 1.0);
    const double centre = (static_cast<double>(position) + 0.5) * step;
    const auto first = static_cast<std::size_t>(std::max(centre - radius + 0.5, 0.0));
    const auto end =
        std::min(static_cast<std::size_t>(std::floor(centre + radius + 0.5)), from_size);

    std::vector<double> heights;
    double total = 0;
    for (std::size_t at = first; at < end; ++at) {
        const double distance = (static_cast<double>(at) - centre + 0.5) * (1 / radius);
        total += heights.emplace_back(std::max(1 - std::abs(distance), 0.0));
    }
    Taps taps{first};
    for (const double height : heights) {
        taps.weights.push_back(std::lround(height / total * (1 << kFractionBits)));
    }
    return taps;
}

// Resizes the middle axis of [blocks][from_size][run].
std::vector<std::uint8_t> resize_axis(const std::vector<std::uint8_t>& from, std::size_t blocks,
                                      std::size_t from_size, std::size_t to_size, std::size_t run) {
    std::vector<Taps> all_taps;
    all_taps.reserve(to_size);
    for (std::size_t position = 0; position < to_size; ++position) {
        all_taps.push_back(taps_for(position, from_size, to_size));
    }
    std::vector<std::uint8_t> to(blocks * to_size * run);
    std::uint8_t* result = to.data();
    for (std::size_t block = 0; block < blocks; ++block) {
        for (const Taps& taps : all_taps) {
            const std::uint8_t* source = &from[(block * from_size + taps.first) * run];
            for (std::size_t i = 0; i < run; ++i) {
                std::int64_t sum = 1 << (kFractionBits - 1);
                for (std::size_t tap = 0; tap < taps.weights.size(); ++tap) {
                    sum += taps.weights[tap] * source[tap * run + i];
                }
                *result++ = std::min<std::int64_t>(sum >> kFractionBits, 255);
            }
        }
    }
    return to;
}

void set_width(Picture& picture, std::size_t width) {
    if (width != picture.width) {
        picture.pixels =
            resize_axis(picture.pixels, picture.height, picture.width, width, picture.channels);
        picture.width = width;
    }
}

void set_height(Picture& picture, std::size_t height) {
    if (height != picture.height) {
        picture.pixels = resize_axis(picture.pixels, 1, picture.height, height,
                                     picture.width * picture.channels);
        picture.height = height;
    }
}

}  // namespace

Picture resize(Picture picture, std::size_t width, std::size_t height) {
    // The order shows in the last bit. Pillow 13 starts with the height when it loses more than
    // twice as many rows as columns.
    if (picture.height > height && picture.height + 2 * width > height + 2 * picture.width) {
        set_height(picture, height);
    }
    set_width(picture, width);
    set_height(picture, height);
    return picture;
}

}  // namespace npu::cli
