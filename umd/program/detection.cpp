// SPDX-License-Identifier: MIT
#include "umd/program/detection.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>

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
        std::vector<Candidate> kept;
        for (std::int64_t label = 0; label < settings_.classes; ++label) {
            std::vector<Candidate> candidates;
            for (std::size_t anchor = 0; anchor < anchors_; ++anchor) {
                candidates.push_back(candidate(anchor, label));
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
        std::vector<Candidate> best;
        for (std::size_t anchor = 0; anchor < anchors_; ++anchor) {
            best.push_back(candidate(anchor, 0));
            for (std::int64_t label = 1; label < settings_.classes; ++label) {
                const Candidate other = candidate(anchor, label);
                best.back() = other.score > best.back().score ? other : best.back();
            }
        }
        const auto kept = suppress(std::move(best), settings_.max_detections);
        for (std::size_t i = 0; i < kept.size(); ++i) {
            std::vector<Candidate> labels;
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
    Candidate candidate(std::size_t anchor, std::size_t label) const {
        const std::size_t row = predictions_.scores.size() / anchors_;
        const float score = predictions_.scores[(anchor + 1) * row - settings_.classes + label];
        return {anchor, label, std::isnan(score) ? -HUGE_VALF : score};
    }

    Box decode(std::size_t index) const {
        const float* code =
            &predictions_.encodings[index * (predictions_.encodings.size() / anchors_)];
        const float* anchor = &predictions_.anchors[index * 4];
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
        std::erase_if(candidates,
                      [&](const Candidate& c) { return c.score < settings_.score_threshold; });
        rank(candidates);
        std::vector<Candidate> kept;
        std::vector<Box> boxes;
        for (std::size_t i = 0; i < candidates.size() && kept.size() < limit; ++i) {
            const Box box = decode(candidates[i].anchor);
            const auto covers = [&](const Box& better) {
                return intersection_over_union(better, box) > settings_.iou_threshold;
            };
            if (std::ranges::none_of(boxes, covers)) {
                kept.push_back(candidates[i]);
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

Detections detect(const DetectionSettings& settings, const Predictions& predictions) {
    Detector detector(settings, predictions);
    return settings.per_class ? std::move(detector).suppress_within_classes()
                              : std::move(detector).suppress_across_classes();
}

}  // namespace npu::umd
