// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "tools/npu/io/labels.hpp"
#include "tools/npu/io/metadata.hpp"
#include "tools/npu/io/picture.hpp"
#include "tools/npu/reports.hpp"
#include "tools/npu/session.hpp"

namespace npu::cli {

// Works out whether a model classifies, detects or segments, and reads its outputs accordingly.
class ResultReader {
public:
    // Throws if the labels or --draw do not suit the model. Of a batch of `copies` of one sample,
    // it reads the first.
    ResultReader(const RunArguments& arguments, const Session& session, const Metadata& metadata,
                 std::size_t copies);

    // Whether the outputs have the shapes that it was made for.
    bool suits(const std::vector<Tensor>& outputs) const {
        return std::ranges::equal(outputs, described_, {}, &Tensor::shape, &Tensor::shape);
    }

    // The first output that scores several classes.
    std::optional<std::size_t> classifier() const;
    std::size_t class_count_of(std::size_t output) const { return class_count(outputs_[output]); }
    // One for each of the output's classes, or none.
    const std::vector<std::string>& names(std::size_t output) const { return names_[output]; }

    // Also paints the results on `picture`, unless that is null.
    SampleReport read(const std::vector<Bytes>& values, Picture* picture) const;

private:
    // Returns the number of classes that the output has, or 0.
    std::size_t fit_labels(const Labels& labels, std::size_t output);
    void take_labels(const std::string& path);
    void take_labels(const Metadata& metadata);
    std::string segment_label(std::size_t index) const;

    const RunArguments& arguments_;
    std::vector<Tensor> described_;
    std::vector<Tensor> outputs_;  // of one copy
    std::optional<npu_detector> detector_;
    std::optional<MaskLayout> mask_;
    std::optional<Labels> labels_;  // of a mask that does not tell its number of classes
    std::vector<std::vector<std::string>> names_;
};

}  // namespace npu::cli
