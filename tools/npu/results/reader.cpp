// SPDX-License-Identifier: MIT
#include "tools/npu/results/reader.hpp"

#include <algorithm>

#include "tools/npu/error.hpp"
#include "tools/npu/results/draw.hpp"

namespace npu::cli {
namespace {

using Names = std::vector<std::string>;

// Detectors do not report the background, but many of their label files start with it.
std::optional<Names> fit_detector(const Labels& labels, std::size_t classes) {
    if (auto names = labels.fit(classes)) {
        return names;
    }
    const auto names = labels.fit(classes + 1);
    const auto is_background = [](const std::string& name) {
        return name == "???" || name == "unlabeled" || name.find("ackground") != std::string::npos;
    };
    if (names && is_background(names->front())) {
        return Names(names->begin() + 1, names->end());
    }
    return std::nullopt;
}

}  // namespace

ResultReader::ResultReader(const RunArguments& arguments, const Session& session)
    : arguments_(arguments), outputs_(session.outputs()), names_(outputs_.size()) {
    // Any feature map has the shape of a mask, so only a request makes it one.
    const bool draws = !arguments.draw.empty();
    if (session.detector().class_count > 0) {
        detector_ = session.detector();
    } else if (draws || (!arguments.labels.empty() && !classifier())) {
        mask_ = find_mask(session.inputs(), outputs_);
    }
    if (draws && !detector_ && !mask_) {
        fail(
            "--draw needs a model with detection post-processing or with one mask, and {} has "
            "neither",
            arguments.model.path);
    }
    if (!arguments.labels.empty()) {
        labels_.emplace(arguments.labels);
        fit_labels();
    }
}

std::optional<std::size_t> ResultReader::classifier() const {
    for (std::size_t i = 0; i < outputs_.size() && !detector_; ++i) {
        if (class_count(outputs_[i]) > 1) {
            return i;
        }
    }
    return std::nullopt;
}

// Labels that are off by one would name the wrong class, so the counts must agree.
void ResultReader::fit_labels() {
    std::size_t classes = 0;
    if (detector_) {
        classes = detector_->class_count;
        names_[detector_->classes] = fit_detector(*labels_, classes).value_or(Names{});
    } else if (mask_ && mask_->scores == 0) {
        return;
    } else if (mask_) {
        classes = std::max<std::size_t>(mask_->scores, 2);
        names_[mask_->output] = labels_->fit(classes).value_or(Names{});
    } else {
        for (std::size_t i = 0; i < outputs_.size(); ++i) {
            classes = std::max(classes, class_count(outputs_[i]));
            names_[i] = labels_->fit(class_count(outputs_[i])).value_or(Names{});
        }
    }
    const std::string& path = arguments_.labels;
    if (classes == 0) {
        fail("{}: the model has no output that scores classes; leave out the labels", path);
    }
    if (std::ranges::all_of(names_, &Names::empty)) {
        fail("{} has {} labels, but the model has {} classes{}", path, labels_->size(), classes,
             labels_->size() + 1 == classes
                 ? "; if its first class is the background, add a line for that"
                 : "");
    }
}

std::string ResultReader::segment_label(std::size_t index) const {
    if (!labels_) {
        return "";
    }
    return mask_->scores == 0 ? labels_->name_of(index) : names_[mask_->output][index];
}

SampleReport ResultReader::read(const std::vector<Bytes>& values, Picture* picture) const {
    SampleReport report;
    report.classes.resize(outputs_.size());
    if (detector_) {
        report.detections = read_detections(*detector_, outputs_, values,
                                            names_[detector_->classes], arguments_.min_score);
        if (picture != nullptr) {
            draw_detections(*picture, *report.detections);
        }
        return report;
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        report.classes[i] = best_classes(outputs_[i], values[i], names_[i], arguments_.top);
    }
    if (mask_) {
        const Mask mask = read_mask(*mask_, outputs_[mask_->output], values[mask_->output]);
        report.segments = segments_of(mask);
        for (Segment& segment : report.segments) {
            segment.label = segment_label(segment.index);
        }
        if (picture != nullptr) {
            draw_mask(*picture, mask, report.segments);
        }
    }
    return report;
}

}  // namespace npu::cli
