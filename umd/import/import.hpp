// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "umd/graph/support.hpp"
#include "umd/import/source.hpp"

namespace npu::umd {

struct ImportOptions {
    // By an input's name or its index in decimal. Other inputs keep the model's shapes.
    std::map<std::string, Shape> input_shapes;
    // Names of the tensors to compute in place of the model's outputs.
    std::vector<std::string> outputs;
    // An operator that cannot be imported becomes a refusal in the graph, and is no error.
    bool keep_unsupported = false;
    // Gives a file that the model names. Empty for a model that has no folder.
    std::function<SharedBytes(const std::string& name)> read_beside;
};

// Builds the graph of a model, whose format is told by its content. Constants keep pointing into
// `image`, which is aligned to 8 bytes. Throws InvalidModel for a damaged or foreign file and
// Unsupported for an operator that has no mapping; the messages leave naming the file to the
// caller.
Graph import_model(const SharedBytes& image, const ImportOptions& options = {});

// Maps the operators that the outputs depend on. Shapes follow from the inputs' shapes, whatever
// the source says of the other tensors.
Graph translate(const Source& source, const ImportOptions& options);

struct Verdict {
    std::string name;
    Support support;
};

// Maps and checks every operator, and goes on past those that fail. It tries typical extents for
// the free ones, and keeps those with which the fewest fail.
std::vector<Verdict> check(const Source& source);

}  // namespace npu::umd
