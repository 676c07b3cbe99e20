// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/npu/io/samples.hpp"

namespace npu::cli {

// Finds the sample that a table means by a name, a number, or a path from any system.
class SampleIndex {
public:
    struct Match {
        std::size_t sample;
        std::size_t closeness;  // greater if more of a path agrees
    };

    explicit SampleIndex(const std::vector<Sample>& samples);

    std::optional<Match> find(std::string text) const;

private:
    // Keys that several samples share have no value.
    using Keys = std::map<std::string, std::optional<std::size_t>>;

    void add_path(const std::string& path, std::size_t sample);

    Keys exact_;
    Keys loose_;
    std::vector<std::size_t> depths_;  // how many folders each sample's name has
};

}  // namespace npu::cli
