// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace npu::cli {

// A file of classes' names, a line for each, either in order or numbered as in "0 person".
class Labels {
public:
    explicit Labels(const std::string& path);

    std::size_t size() const;

    // A name for each of so many classes, or nothing if the file is for another number of them.
    std::optional<std::vector<std::string>> fit(std::size_t classes) const;

    // For a model whose number of classes is unknown. Empty if the file does not name this one.
    std::string name_of(std::size_t index) const;

private:
    std::vector<std::string> lines_;
    std::map<std::size_t, std::string> by_number_;  // empty unless every line has a number
};

}  // namespace npu::cli
