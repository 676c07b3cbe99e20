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
    // By an input's name or its index in decimal; of two, the later counts. Other inputs keep the
    // model's shapes. The graph is for the greatest extents.
    std::vector<std::pair<std::string, ShapeRange>> input_shapes;
    std::string signature;
    // The most passes of a loop that the data end.
    std::optional<std::int64_t> loop_limit;
    // Names of the tensors to compute in place of the model's outputs.
    std::vector<std::string> outputs;
    // An operator that cannot be imported becomes a refusal in the graph, and is no error.
    bool keep_unsupported = false;
    // Kernels for custom operators, besides those that the source has.
    KernelLibraries kernels;
    // Gives a file that the model names. Empty for a model that has no folder.
    std::function<SharedBytes(const std::string& name)> read_beside;
};

// Reads a model, whose format is told by its content. Constants keep pointing into `image`, which
// is aligned to 8 bytes. Throws InvalidModel for a damaged or foreign file; the messages leave
// naming the file to the caller.
Source read_model(const SharedBytes& image, const ImportOptions& options);
// That, and then translate(), which throws Unsupported for an operator that has no mapping.
Graph import_model(const SharedBytes& image, const ImportOptions& options = {});

std::vector<std::string> signatures_of(const Source& source);
// The body of this signature, or for an empty name the default one.
const Body& entry_of(const Source& source, const std::string& signature);
// Which of these inputs a key of `input_shapes` means. Throws if none.
std::size_t find_input(const std::vector<std::string_view>& names, const std::string& key);

// Maps the operators that the outputs depend on. Shapes follow from the inputs' shapes, whatever
// the source says of the other tensors.
Graph translate(const Source& source, const ImportOptions& options);

struct Verdict {
    std::string name;
    Support support;
};

// Maps and checks every operator of the first body, and goes on past those that fail. Free extents
// and unknown ranks count against an operator only if no shape that is tried would fit it.
std::vector<Verdict> check(const Source& source);

}  // namespace npu::umd
