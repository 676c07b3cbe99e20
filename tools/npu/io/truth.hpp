// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/npu/io/samples.hpp"

namespace npu::cli {

// The right class of each sample: a byte each in a raw file, an array of integers, or a line each.
class Truth {
public:
    explicit Truth(std::string path);

    std::size_t size() const { return entries_.size(); }

    // A class for each sample. `names` has one for each of the `class_count` classes, or none.
    std::vector<std::size_t> classes_of(const std::vector<Sample>& samples, std::size_t class_count,
                                        const std::vector<std::string>& names) const;

private:
    struct Entry {
        std::string text;   // "CLASS" or "SAMPLE CLASS", where CLASS is a number or a name
        std::string place;  // for messages
    };

    // The entries in the samples' order, cut down to their classes.
    std::vector<Entry> match(const std::vector<Sample>& samples) const;

    std::string path_;
    std::vector<Entry> entries_;
};

}  // namespace npu::cli
