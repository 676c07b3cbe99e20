// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/npu/io/labels.hpp"
#include "tools/npu/io/picture.hpp"
#include "tools/npu/reports.hpp"
#include "tools/npu/session.hpp"

namespace npu::cli {

// Works out whether a model classifies, detects or segments, and reads its outputs accordingly.
class ResultReader {
public:
    // Throws if the labels or --draw do not suit the model.
    ResultReader(const RunArguments& arguments, const Session& session);

    // The first output that scores several classes.
    std::optional<std::size_t> classifier() const;
    // One for each of the output's classes, or none.
    const std::vector<std::string>& names(std::size_t output) const { return names_[output]; }

    // Also paints the results on `picture`, unless that is null.
    SampleReport read(const std::vector<Bytes>& values, Picture* picture) const;

private:
    void fit_labels();
    std::string segment_label(std::size_t index) const;

    const RunArguments& arguments_;
    const std::vector<Tensor>& outputs_;
    std::optional<npu_detector> detector_;
    std::optional<MaskLayout> mask_;
    std::optional<Labels> labels_;
    std::vector<std::vector<std::string>> names_;
};

}  // namespace npu::cli
