// SPDX-License-Identifier: MIT
#include "tools/npu/results/mask.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace npu::cli {
namespace {

bool has_channels_first(const Tensor& input) {
    const auto is_channels = [](std::int64_t extent) { return extent == 1 || extent == 3; };
    return input.shape.size() == 4 && is_channels(input.shape[1]) && !is_channels(input.shape[3]);
}

std::optional<MaskLayout> layout_of(std::size_t index, const Tensor& output, bool planar) {
    const char kind = traits_of(output.type).kind;
    const bool is_integer = output.scales.empty() && (kind == 'i' || kind == 'u' || kind == 'b');
    std::vector<std::size_t> shape(output.shape.begin(), output.shape.end());
    if (shape.size() == 3 && is_integer) {
        shape.insert(planar ? shape.begin() + 1 : shape.end(), 1);
    }
    if (shape.size() != 4 || shape[0] != 1) {
        return std::nullopt;
    }
    if (planar) {
        shape = {1, shape[2], shape[3], shape[1]};
    }
    if (shape[1] < 2 || shape[2] < 2 || shape[3] == 0) {
        return std::nullopt;
    }
    return MaskLayout{index, shape[1], shape[2], is_integer && shape[3] == 1 ? 0 : shape[3],
                      planar};
}

// One score is a probability, unless some lie outside 0 to 1: then it is a logit.
double foreground_threshold(const Tensor& output, const Bytes& values) {
    for (std::size_t i = 0; i < element_count(output.shape); ++i) {
        if (const double score = real_at(output, values, i); score < 0 || score > 1) {
            return 0;
        }
    }
    return 0.5;
}

}  // namespace

std::optional<MaskLayout> find_mask(const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs) {
    const bool planar = std::ranges::any_of(inputs, has_channels_first);
    std::vector<MaskLayout> masks;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (const auto layout = layout_of(i, outputs[i], planar)) {
            masks.push_back(*layout);
        }
    }
    return masks.size() == 1 ? std::optional(masks[0]) : std::nullopt;
}

Mask read_mask(const MaskLayout& layout, const Tensor& output, const Bytes& values) {
    const std::size_t pixels = layout.height * layout.width;
    const double threshold = layout.scores == 1 ? foreground_threshold(output, values) : 0;
    const auto class_at = [&](std::size_t pixel) -> std::size_t {
        if (layout.scores <= 1) {
            const double value = real_at(output, values, pixel);
            return layout.scores == 0 ? static_cast<std::size_t>(std::max(value, 0.0))
                                      : value > threshold;
        }
        std::size_t best = 0;
        double best_score = -std::numeric_limits<double>::infinity();
        for (std::size_t i = 0; i < layout.scores; ++i) {
            const double score = real_at(
                output, values, layout.planar ? i * pixels + pixel : pixel * layout.scores + i);
            if (score > best_score) {
                best = i;
                best_score = score;
            }
        }
        return best;
    };
    Mask mask{layout.height, layout.width, std::vector<std::size_t>(pixels)};
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
        mask.classes[pixel] = class_at(pixel);
    }
    return mask;
}

std::vector<Segment> segments_of(const Mask& mask) {
    std::map<std::size_t, double> pixels;
    for (const std::size_t index : mask.classes) {
        ++pixels[index];
    }
    std::vector<Segment> segments;
    segments.reserve(pixels.size());
    for (const auto& [index, count] : pixels) {
        segments.push_back({index, count / static_cast<double>(mask.classes.size())});
    }
    std::ranges::stable_sort(segments, std::greater(), &Segment::share);
    return segments;
}

}  // namespace npu::cli
