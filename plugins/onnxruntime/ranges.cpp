// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/ranges.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace npu::ort {

Ranges::Ranges(const std::string& text) {
    std::istringstream entries(text);
    for (std::string entry; std::getline(entries >> std::ws, entry, ';');) {
        check_options({"input_shape=" + entry});
        const std::size_t equals = entry.rfind('=');
        if (equals == std::string::npos) {
            throw std::invalid_argument(
                "the option input_shape needs the input's name, as in ids=" + entry);
        }
        std::string shape = entry.substr(equals + 1);
        std::ranges::replace(shape, ',', 'x');
        std::istringstream extents(shape);
        std::vector<std::string>& list = inputs_[entry.substr(0, equals)] = {};
        for (std::string extent; std::getline(extents, extent, 'x');) {
            list.push_back(extent);
        }
    }
}

void Ranges::name_extents(const SourceGraph& model) {
    for (const auto& [name, extents] : inputs_) {
        const auto input = std::ranges::find(model.values, name, &SourceValue::name);
        if (input == model.values.end()) {
            continue;
        }
        for (std::size_t d = 0; d < std::min(extents.size(), input->extent_names.size()); ++d) {
            named_.emplace(input->extent_names[d], extents[d]);
        }
    }
    named_.erase("");
}

std::optional<std::string> Ranges::shape_of(const SourceTensor& value) const {
    if (const auto given = inputs_.find(value.name); given != inputs_.end()) {
        return fmt::format("{}", fmt::join(given->second, "x"));
    }
    if (!value.shape) {
        return {};
    }
    std::vector<std::string> extents;
    for (const std::int64_t extent : *value.shape) {
        const auto named = named_.find(value.extent_names.at(extents.size()));
        if (extent < 0 && named == named_.end()) {
            return {};
        }
        extents.push_back(extent < 0 ? named->second : std::to_string(extent));
    }
    return fmt::format("{}", fmt::join(extents, "x"));
}

}  // namespace npu::ort
