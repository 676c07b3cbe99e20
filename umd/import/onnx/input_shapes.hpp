// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <string>
#include <vector>

#include "umd/import/import.hpp"
#include "umd/import/onnx/model.hpp"

namespace npu::umd::onnx {

// Gives the free dimensions their extents. One that has a name takes it from any input whose shape
// the options set. Otherwise a first dimension is a batch of 1, and any other is an error.
class InputShapes {
public:
    // Throws InvalidArgument if the options do not fit the inputs.
    InputShapes(const std::vector<Declaration>& inputs, const ImportOptions& options);

    // Throws Unsupported if it is not known.
    Shape shape_of(const Declaration& tensor) const;

private:
    void set(const Declaration& input, const Shape& shape);

    std::map<std::string, Shape> given_;           // by the input's name
    std::map<std::string, std::int64_t> extents_;  // by the dimension's
};

}  // namespace npu::umd::onnx
