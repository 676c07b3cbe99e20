// SPDX-License-Identifier: MIT
// An ONNX model as the file states it, before anything is checked or mapped.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd::onnx {

// A value of ONNX's TensorProto.DataType.
enum class ElementType : std::int64_t { Undefined = 0 };

// Its values are in one of `raw`, `reals`, `integers` and `external`.
struct StoredTensor {
    std::string name;
    ElementType type = ElementType::Undefined;
    Shape shape;
    SharedBytes raw;
    std::vector<float> reals;
    Integers integers;  // also the bits of 16-bit floats
    bool is_external = false;
    std::map<std::string, std::string> external;  // location, offset and length
};

// The first alternative stands for the kinds that no mapping reads, such as graphs.
using SourceAttribute = std::variant<std::monostate, std::int64_t, float, std::string, Integers,
                                     std::vector<float>, StoredTensor>;

struct SourceNode {
    std::string name;
    std::string type;
    std::string domain;                // empty for ONNX's own
    std::vector<std::string> inputs;   // an empty name is an optional one that is left out
    std::vector<std::string> outputs;  // likewise
    std::map<std::string, SourceAttribute, std::less<>> attributes;
};

struct Dimension {
    std::int64_t extent = -1;  // negative if it is free
    std::string name;
};

struct Declaration {
    std::string name;
    ElementType type = ElementType::Undefined;  // also for what is not a tensor
    std::optional<std::vector<Dimension>> shape;
};

struct Model {
    std::int64_t opset = 0;  // of ONNX's own domain
    bool has_functions = false;
    std::vector<SourceNode> nodes;
    std::vector<StoredTensor> initializers;
    std::vector<Declaration> inputs;
    std::vector<Declaration> outputs;
    std::vector<Declaration> intermediates;
};

}  // namespace npu::umd::onnx
