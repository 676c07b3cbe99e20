// SPDX-License-Identifier: MIT
// The shapes that the programs of an EPContext model cover.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/onnxruntime/source_graph.hpp"

namespace npu::ort {

class Ranges {
public:
    // From the provider's option, such as "ids=1x1..512;mask=1x1..512".
    explicit Ranges(const std::string& text);

    // Learns the extents of the free dimensions that have names.
    void name_extents(const SourceGraph& model);

    // As the library's option takes it, or nothing if an extent is not known.
    std::optional<std::string> shape_of(const SourceTensor& value) const;

private:
    std::map<std::string, std::vector<std::string>> inputs_;  // each extent, such as "1..512"
    std::map<std::string, std::string> named_;
};

}  // namespace npu::ort
