// SPDX-License-Identifier: MIT
// Writes an ONNX model in memory. That is how the provider hands nodes to the library, so the
// library's importer is the only mapping of ONNX's operators.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "plugins/onnxruntime/source_graph.hpp"

namespace npu::ort {

// Each call appends a part of the graph, which protobuf's rules merge with the others. So a model
// can be given one ending after another, and no length overflows in a large one.
class ModelWriter {
public:
    explicit ModelWriter(std::int64_t opset);

    void add_node(const SourceNode& node, const std::string& name);
    void add_initializer(const std::string& name, const TensorView& tensor);

    enum class Role { Input = 11, Output = 12, Intermediate = 13 };
    void declare(Role role, const std::string& name, ONNXTensorElementDataType type,
                 const std::optional<Shape>& shape);

    std::span<const std::byte> bytes() const { return std::as_bytes(std::span(bytes_)); }
    void reserve(std::size_t size) { bytes_.reserve(size); }

private:
    std::string bytes_;
};

}  // namespace npu::ort
