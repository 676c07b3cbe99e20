// SPDX-License-Identifier: MIT
// A model in its framework's own terms, before anything is checked or mapped. The readers of files
// make one, and so do plug-ins, through <npu/source.h>.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd {

struct SourceTensor {
    std::string name;
    TensorRole role = TensorRole::Intermediate;  // or a constant, or a state
    std::int64_t type = 0;                       // as the framework numbers them
    std::optional<Shape> shape;                  // a negative extent is free
    std::vector<std::string> extent_names;       // one for each, or none
    Quantization quantization;
    SharedBytes data;
    // In place of the data: gets this many bytes of it from another file.
    std::function<SharedBytes(std::uint64_t size)> fetch;
    std::vector<std::int32_t> sparsity = {};  // as <npu/source.h> has it
    std::string problem;  // why no graph can hold it; this matters only if the tensor is used
};

// Into Source::bodies. Nothing has checked it.
struct BodyIndex {
    std::uint32_t number;
};

// The first alternative stands for the kinds that no mapping reads.
using SourceAttribute = std::variant<std::monostate, std::int64_t, double, std::string, Integers,
                                     std::vector<float>, SourceTensor, BodyIndex>;
using SourceAttributes = std::map<std::string, SourceAttribute, std::less<>>;

// Into Source::tensors. An operator's input or output may be kNoTensor.
using SourceIndex = std::int32_t;
using SourceIndices = std::vector<SourceIndex>;

struct SourceOperator {
    std::string kind;  // after its domain and a dot, if it has one
    std::string name;
    SourceIndices inputs;
    SourceIndices outputs;
    SourceIndices intermediates;
    SourceAttributes attributes;
    std::vector<std::uint8_t> custom_options;
};

// The model itself, one of its other signatures, a branch or the body of a loop.
struct Body {
    std::vector<SourceOperator> operators;
    SourceIndices inputs;  // one that is a constant cannot be fed
    SourceIndices outputs;
    std::string signature = {};  // the name by which a user may pick it
};

struct Dialect;

struct Source {
    const Dialect* dialect = nullptr;
    std::int64_t opset = 0;  // of ONNX's own domain
    // Where a runtime departs from its format's specification, its own model gets its answer.
    bool is_from_runtime = false;
    std::vector<SourceTensor> tensors;
    std::vector<Body> bodies = {Body()};  // the first runs by default
    KernelLibraries kernels = {};         // for its custom operators
};

}  // namespace npu::umd
