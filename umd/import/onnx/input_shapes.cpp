// SPDX-License-Identifier: MIT
#include "umd/import/onnx/input_shapes.hpp"

#include <algorithm>

#include "umd/common/error.hpp"

namespace npu::umd::onnx {
namespace {

std::string describe(const std::vector<Dimension>& shape) {
    std::string text;
    for (const Dimension& d : shape) {
        const std::string free = d.name.empty() ? "?" : d.name;
        text += (text.empty() ? "" : ", ") + (d.extent < 0 ? free : std::to_string(d.extent));
    }
    return "[" + text + "]";
}

const Declaration& find_input(const std::vector<Declaration>& inputs, const std::string& key) {
    if (const auto named = std::ranges::find(inputs, key, &Declaration::name);
        named != inputs.end()) {
        return *named;
    }
    std::string names;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (std::to_string(i) == key) {
            return inputs[i];
        }
        names += fmt::format("{}'{}'", i == 0 ? "" : ", ", inputs[i].name);
    }
    fail(ErrorKind::InvalidArgument, "the model has no input '{}'; its inputs are {}", key, names);
}

}  // namespace

InputShapes::InputShapes(const std::vector<Declaration>& inputs, const ImportOptions& options) {
    for (const auto& [key, shape] : options.input_shapes) {
        set(find_input(inputs, key), shape);
    }
    for (const Declaration& input : inputs) {
        if (input.shape && !input.shape->empty() && !input.shape->front().name.empty()) {
            extents_.emplace(input.shape->front().name, 1);
        }
    }
}

void InputShapes::set(const Declaration& input, const Shape& shape) {
    given_[input.name] = shape;
    if (!input.shape) {
        return;
    }
    if (input.shape->size() != shape.size()) {
        fail(ErrorKind::InvalidArgument, "the input '{}' has the shape {}, so it cannot become {}",
             input.name, describe(*input.shape), to_string(shape));
    }
    for (std::size_t d = 0; d < shape.size(); ++d) {
        if (const std::string& name = (*input.shape)[d].name; !name.empty()) {
            extents_.emplace(name, shape[d]);
        }
    }
}

Shape InputShapes::shape_of(const Declaration& tensor) const {
    if (const auto found = given_.find(tensor.name); found != given_.end()) {
        return found->second;
    }
    constexpr std::string_view kAdvice = "set it with --input-shape or the option input_shape";
    if (!tensor.shape) {
        fail(ErrorKind::Unsupported, "its shape is not known; {}", kAdvice);
    }
    Shape shape;
    for (const Dimension& dimension : *tensor.shape) {
        const auto named = extents_.find(dimension.name);
        if (dimension.extent >= 0) {
            shape.push_back(dimension.extent);
        } else if (named != extents_.end()) {
            shape.push_back(named->second);
        } else if (shape.empty()) {
            shape.push_back(1);
        } else {
            fail(ErrorKind::Unsupported, "its shape {} has a free dimension; {}",
                 describe(*tensor.shape), kAdvice);
        }
    }
    return shape;
}

}  // namespace npu::umd::onnx
