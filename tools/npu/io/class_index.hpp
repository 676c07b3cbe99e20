// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace npu::cli {

// Finds the class that a table or a folder means by a number or a name.
class ClassIndex {
public:
    struct Entry {
        std::string text;
        std::string place;  // for messages
    };

    // `names` has one for each of the `count` classes, or none.
    ClassIndex(std::size_t count, const std::vector<std::string>& names);

    bool has(const std::string& text) const;

    // Throws if one is no class, or could be several.
    std::vector<std::size_t> find_all(const std::vector<Entry>& entries) const;

private:
    std::set<std::size_t> called(const std::string& text) const;
    bool is_number(const std::string& text) const;

    std::size_t count_;
    std::map<std::string, std::set<std::size_t>> exact_;
    std::map<std::string, std::set<std::size_t>> loose_;
};

}  // namespace npu::cli
