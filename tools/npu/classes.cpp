// SPDX-License-Identifier: MIT
#include "tools/npu/classes.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace npu::cli {

std::string class_name(std::size_t index, const std::string& label) {
    return label.empty() ? '#' + std::to_string(index) : printable(label);
}

std::size_t class_count(const Tensor& output) {
    const std::size_t count = element_count(output.shape);
    const bool is_vector = count == 1 || std::ranges::count(output.shape, count) == 1;
    return is_vector ? count : 0;
}

std::vector<RankedClass> best_classes(const Tensor& output, const Bytes& values,
                                      const std::vector<std::string>& labels, std::size_t count) {
    std::vector<RankedClass> classes;
    classes.reserve(class_count(output));
    for (std::size_t index = 0; index < class_count(output); ++index) {
        classes.push_back({index, real_at(output, values, index)});
    }
    count = std::min(count, classes.size());
    std::ranges::partial_sort(classes, classes.begin() + count, {}, [](const RankedClass& c) {
        return std::tuple(std::isnan(c.score) ? INFINITY : -c.score, c.index);
    });
    classes.resize(count);
    for (RankedClass& best : classes) {
        best.label = labels.empty() ? "" : labels[best.index];
    }
    return classes;
}

}  // namespace npu::cli
