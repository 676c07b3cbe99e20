// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/npu/io/table.hpp"

namespace npu::cli {

// The names of classes: a list in order, or numbered in lines, a table, JSON or YAML.
class Labels {
public:
    explicit Labels(const std::string& path);
    explicit Labels(std::vector<std::string> in_order);

    std::size_t size() const;

    // A name for each of so many classes, or nothing if the file is for another number of them.
    std::optional<std::vector<std::string>> fit(std::size_t classes) const;

    // For a model whose number of classes is unknown. Empty if the file does not name this one.
    std::string name_of(std::size_t index) const;

    // Says why fit() gave nothing.
    std::string describe_misfit(std::size_t classes) const;

private:
    // False if it is only a list whose names have commas or the like.
    bool read_table(const std::string& path, Table table);
    void read_lines(const std::string& text);

    // Either may be empty. Names can begin with digits, so numbered lines are in both.
    std::vector<std::string> in_order_;
    std::map<std::size_t, std::string> by_number_;
    // A line that was taken for a header, though it may be a class.
    std::optional<std::string> doubtful_header_;
};

}  // namespace npu::cli
