// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

#include "tools/npu/tensors.hpp"

namespace npu::cli {

struct RankedClass {
    std::size_t index;
    double score;
    std::string label;  // may be empty
};

// Its label, fit for a terminal, or else its number.
std::string class_name(std::size_t index, const std::string& label);

// How many classes an output scores, or 0 if it is not one vector.
std::size_t class_count(const Tensor& output);

// The best first, and of equals the lowest index. `labels` has one for each class, or none.
std::vector<RankedClass> best_classes(const Tensor& output, const Bytes& values,
                                      const std::vector<std::string>& labels, std::size_t count);

}  // namespace npu::cli
