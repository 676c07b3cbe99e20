// SPDX-License-Identifier: MIT
#include "tools/npu/results/reader.hpp"

#include <algorithm>
#include <utility>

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

ResultReader::ResultReader(const RunArguments& arguments, const Session& session,
                           const Metadata& metadata, std::size_t copies)
    : arguments_(arguments),
      described_(session.outputs()),
      outputs_(described_),
      names_(outputs_.size()) {
    for (Tensor& output : outputs_) {
        if (output.shape.size() > 1 && std::cmp_equal(output.shape[0], copies)) {
            output.shape[0] = 1;
        }
    }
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
    if (arguments.labels.empty()) {
        take_labels(metadata);
    } else {
        take_labels(arguments.labels);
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
std::size_t ResultReader::fit_labels(const Labels& labels, std::size_t output) {
    if (detector_) {
        names_[detector_->classes] = fit_detector(labels, detector_->class_count).value_or(Names{});
        return detector_->class_count;
    }
    if (mask_ && output != mask_->output) {
        return 0;
    }
    if (mask_ && mask_->scores == 0) {
        labels_ = labels;
        return 0;
    }
    const std::size_t classes =
        mask_ ? std::max<std::size_t>(mask_->scores, 2) : class_count(outputs_[output]);
    names_[output] = labels.fit(classes).value_or(Names{});
    return classes;
}

void ResultReader::take_labels(const std::string& path) {
    const Labels labels(path);
    std::size_t classes = 0;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        classes = std::max(classes, fit_labels(labels, i));
    }
    if (labels_) {
        return;
    }
    if (classes == 0) {
        fail("{}: the model has no output that scores classes; leave out the labels", path);
    }
    if (std::ranges::all_of(names_, &Names::empty)) {
        fail("{} {}", path, labels.describe_misfit(classes));
    }
}

void ResultReader::take_labels(const Metadata& metadata) {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        if (metadata.labels[i].empty()) {
            continue;
        }
        const std::size_t classes = fit_labels(Labels(metadata.labels[i]), i);
        if (classes > 0 && names_[detector_ ? detector_->classes : i].empty()) {
            print_message(
                fmt::format("{}: leaving out the model's labels: there are {}, for {} classes",
                            arguments_.model.path, metadata.labels[i].size(), classes));
        }
    }
}

std::string ResultReader::segment_label(std::size_t index) const {
    const Names& names = names_[mask_->output];
    return labels_ ? labels_->name_of(index) : names.empty() ? "" : names[index];
}

SampleReport ResultReader::read(const std::vector<Bytes>& values, Picture* picture) const {
    SampleReport report{.outputs = described_};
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
