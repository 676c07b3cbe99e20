// SPDX-License-Identifier: MIT
#include "umd/program/detection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "umd/graph/elements.hpp"

namespace npu::umd {
namespace {

struct Box {
    float top;
    float left;
    float bottom;
    float right;

    float area() const { return (bottom - top) * (right - left); }
};

struct Candidate {
    std::size_t anchor;
    std::size_t label;
    float score;
};

float intersection_over_union(const Box& a, const Box& b) {
    if (a.area() <= 0 || b.area() <= 0) {
        return 0;
    }
    const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
    const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
    const float shared = std::max(height, 0.0F) * std::max(width, 0.0F);
    return shared / (a.area() + b.area() - shared);
}

// Best first. Equal scores keep their order, so ties go to the lowest index.
void rank(std::vector<Candidate>& candidates) {
    std::ranges::stable_sort(candidates, std::greater{}, &Candidate::score);
}

class Detector {
public:
    Detector(const DetectionSettings& settings, const Predictions& predictions)
        : settings_(settings), predictions_(predictions), anchors_(predictions.anchors.size() / 4) {
        const std::size_t rows = settings.max_detections * settings.classes_per_detection;
        found_.boxes.resize(4 * rows);
        found_.classes.resize(rows);
        found_.scores.resize(rows);
    }

    Detections suppress_within_classes() && {
        const std::vector<Candidate> anchors = promising_anchors();
        std::vector<Candidate> kept;
        for (std::int64_t label = 0; label < settings_.classes; ++label) {
            std::vector<Candidate> candidates;
            for (const Candidate& best : anchors) {
                if (const Candidate one = candidate(best.anchor, label); qualifies(one)) {
                    candidates.push_back(one);
                }
            }
            const auto survivors =
                suppress(std::move(candidates),
                         std::min(settings_.detections_per_class, settings_.max_detections));
            kept.insert(kept.end(), survivors.begin(), survivors.end());
        }
        rank(kept);
        kept.resize(std::min<std::size_t>(kept.size(), settings_.max_detections));
        for (std::size_t row = 0; row < kept.size(); ++row) {
            report(row, kept[row]);
        }
        found_.count = static_cast<float>(kept.size());
        return std::move(found_);
    }

    Detections suppress_across_classes() && {
        const auto kept = suppress(promising_anchors(), settings_.max_detections);
        for (std::size_t i = 0; i < kept.size(); ++i) {
            std::vector<Candidate> labels;
            labels.reserve(settings_.classes);
            for (std::int64_t label = 0; label < settings_.classes; ++label) {
                labels.push_back(candidate(kept[i].anchor, label));
            }
            rank(labels);
            for (std::int64_t j = 0;
                 j < std::min(settings_.classes_per_detection, settings_.classes); ++j) {
                report(i * settings_.classes_per_detection + j, labels[j]);
            }
        }
        found_.count = static_cast<float>(kept.size());
        return std::move(found_);
    }

private:
    static float ordered(float score) { return std::isnan(score) ? -HUGE_VALF : score; }

    bool qualifies(const Candidate& one) const { return !(one.score < settings_.score_threshold); }

    // Each with its best score, and as yet no label.
    std::vector<Candidate> promising_anchors() const {
        std::vector<Candidate> found;
        found.reserve(anchors_);
        for (std::size_t anchor = 0; anchor < anchors_; ++anchor) {
            if (const Candidate best{anchor, 0, ordered(predictions_.best_scores[anchor])};
                qualifies(best)) {
                found.push_back(best);
            }
        }
        return found;
    }

    Candidate candidate(std::size_t anchor, std::size_t label) const {
        const std::size_t row = predictions_.scores.size() / anchors_;
        return {anchor, label,
                ordered(predictions_.scores[(anchor + 1) * row - settings_.classes + label])};
    }

    std::array<float, 4> first_four(const Reals& rows, std::size_t anchor) const {
        const std::size_t at = anchor * (rows.size() / anchors_);
        return {rows[at], rows[at + 1], rows[at + 2], rows[at + 3]};
    }

    Box decode(std::size_t index) const {
        const auto code = first_four(predictions_.encodings, index);
        const auto anchor = first_four(predictions_.anchors, index);
        const auto centre = [&](int axis, double scale) {
            return static_cast<float>(code[axis] / scale * anchor[axis + 2] + anchor[axis]);
        };
        const auto half_size = [&](int axis, double scale) {
            return static_cast<float>(0.5 * std::exp(code[axis + 2] / scale) * anchor[axis + 2]);
        };
        const float y = centre(0, settings_.y_scale);
        const float x = centre(1, settings_.x_scale);
        const float dy = half_size(0, settings_.height_scale);
        const float dx = half_size(1, settings_.width_scale);
        return {y - dy, x - dx, y + dy, x + dx};
    }

    // The best candidates, up to a limit, none of which overlaps a better one too much.
    std::vector<Candidate> suppress(std::vector<Candidate> candidates, std::size_t limit) const {
        // A heap, since the limit is reached long before the candidates run out.
        const auto worse = [](const Candidate& a, const Candidate& b) {
            return a.score < b.score || (a.anchor > b.anchor && a.score == b.score);
        };
        std::ranges::make_heap(candidates, worse);
        std::vector<Candidate> kept;
        std::vector<Box> boxes;
        for (; !candidates.empty() && kept.size() < limit; candidates.pop_back()) {
            std::ranges::pop_heap(candidates, worse);
            const Box box = decode(candidates.back().anchor);
            const auto covers = [&](const Box& better) {
                return intersection_over_union(better, box) > settings_.iou_threshold;
            };
            if (std::ranges::none_of(boxes, covers)) {
                kept.push_back(candidates.back());
                boxes.push_back(box);
            }
        }
        return kept;
    }

    void report(std::size_t row, const Candidate& detection) {
        const Box box = decode(detection.anchor);
        std::ranges::copy(std::initializer_list<float>{box.top, box.left, box.bottom, box.right},
                          &found_.boxes[4 * row]);
        found_.classes[row] = static_cast<float>(detection.label);
        found_.scores[row] = detection.score;
    }

    const DetectionSettings& settings_;
    const Predictions& predictions_;
    std::size_t anchors_;
    Detections found_;
};

}  // namespace

Reals::Reals(const TensorInfo& info, std::span<const std::byte> data)
    : info_(info),
      data_(data.data()),
      element_bytes_(size_of(info.type)),
      size_(data.size() / element_bytes_) {}

float Reals::operator[](std::size_t index) const {
    const std::byte* element = data_ + index * element_bytes_;
    const Quantization& q = info_.quantization;
    if (is_float(info_.type) || !q.present()) {
        return load_real(info_.type, element);
    }
    return q.scale() * static_cast<float>(load_integer(info_.type, element) - q.zero_point());
}

Detections detect(const DetectionSettings& settings, const Predictions& predictions) {
    Detector detector(settings, predictions);
    return settings.per_class ? std::move(detector).suppress_within_classes()
                              : std::move(detector).suppress_across_classes();
}

}  // namespace npu::umd
