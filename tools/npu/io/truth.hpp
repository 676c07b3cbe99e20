// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tools/npu/io/samples.hpp"
#include "tools/npu/io/table.hpp"

namespace npu::cli {

// How a folder's samples are sorted, for classes that are given in order.
enum class Order {
    Unknown,
    Numeric,  // 2 before 10
    Text,     // 10 before 2
};

// The right class of each sample: a byte each in a raw file, an array of numbers, a list, a table,
// or the folder whose sub-folders are the classes.
class Truth {
public:
    explicit Truth(std::string path, Order order = Order::Unknown);

    // A class for each sample. `names` has one for each of the `class_count` classes, or none.
    std::vector<std::size_t> classes_of(const std::vector<Sample>& samples, std::size_t class_count,
                                        const std::vector<std::string>& names) const;

private:
    std::string path_;
    Order order_;
    // What the path has; none of these for a folder.
    std::optional<std::vector<double>> numbers_;
    std::optional<Table> document_;
    std::optional<std::string> text_;
};

}  // namespace npu::cli
