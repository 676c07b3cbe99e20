// SPDX-License-Identifier: MIT
// An operator's one definition. The builder, the support check, the passes and `npu ops` all work
// from these, and none of them keeps a list of kinds.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "umd/graph/graph.hpp"
#include "umd/graph/schema.hpp"
#include "umd/graph/value.hpp"

namespace npu::umd {

// What a pass may assume of a node. An operator with no trait is left alone by all of them.
enum Trait : std::uint32_t {
    // How it treats positions.
    kElementwise = 1 << 0,    // each result comes from the same place in inputs that broadcast
    kAlongAxes = 1 << 1,      // it cares for no axis of its first input but as its attributes say
    kJoins = 1 << 2,          // it treats all of its inputs as it does the first
    kReduces = 1 << 3,        // it folds the axes that it names, and may drop them
    kPadsWithZeros = 1 << 4,  // its `padding` stands for a border of zeros around a picture

    // How it treats values.
    kMoves = 1 << 5,        // it only picks among those of its first input, and zero
    kView = 1 << 6,         // and needs no memory of its own for that
    kMixesFloats = 1 << 7,  // it computes in fp32, whatever float types it reads and writes
    kRescales = 1 << 8,     // on 8-bit tensors of any scales, it is within a step of its float form
    kAverages = 1 << 9,     // it divides a sum by the number of terms

    // Products of (input, weights, bias?), whose result has its channels last.
    kWeighted = 1 << 10,
    kMatrix = 1 << 11,               // it sums along the input's last axis alone
    kWeightsChannelsLast = 1 << 12,  // the weights' output channels are not their first axis

    // When it fails a run, by the values of its second input.
    kChecksIndices = 1 << 13,
    kChecksNonzero = 1 << 14,  // unless they are floats

    // The type of its results, if that is not the first input's.
    kGivesBool = 1 << 15,
    kGivesIndex = 1 << 16,
    kGivesFloat = 1 << 17,
    kGivesSecond = 1 << 18,  // the second input's

    // It starts, leaves or ends a block of nodes that runs any number of times.
    kControls = 1 << 19,
};

struct Constraint {
    std::string_view rule;  // a sentence that is true of the nodes that pass
    bool (*holds)(const NodeView&);
};

struct Arity {
    std::size_t required;
    std::size_t most;
};

struct Call;
struct CoreKernel;
using Folded = std::optional<SharedBytes>;
using Expansion = Values (*)(const Call&, const Encoding& result);

struct Operator {
    std::string_view kind;
    std::string_view description;
    Arity inputs;
    std::vector<AttributeSpec> attributes;
    std::uint32_t traits = 0;

    // The shapes of the outputs. Throws, with a reason, if the inputs' shapes or the attributes
    // are wrong. It may not look at the outputs.
    std::vector<Shape> (*infer)(const NodeView&) = nullptr;
    // Checked in order, so each may rely on those before it and on `infer` having passed.
    std::vector<Constraint> constraints;
    // The output for inputs that are known, if the host can give the very bytes that the device
    // would. It need only cover what converters leave behind.
    std::function<Folded(const NodeView&)> fold;

    // In place of those three and of a lowering, a composite operator says what it is made of.
    Expansion expand = nullptr;
    // In place of a lowering, if a function on the kernel cores computes it.
    const CoreKernel* kernel = nullptr;

    bool has(std::uint32_t any_of_traits) const { return (traits & any_of_traits) != 0; }
    bool has_attribute(std::string_view name) const;
};

using Operators = std::vector<Operator>;

// Of a node that is kWeighted.
inline std::size_t channel_axis_of_weights(const NodeView& view) {
    return view.node.op->has(kWeightsChannelsLast) ? view.input(1).shape.size() - 1 : 0;
}

// By kind.
const std::map<std::string_view, Operator>& operators();
// One of those, or a kernel. For a kind that has none, a definition that no node meets.
const Operator& operator_of(const Graph& graph, std::string_view kind);

// Checks the number of the node's inputs and its attributes, and gives those their one form: with
// every default, and with axes that count from the front. Throws, with a reason, if they are wrong.
void complete(const Graph& graph, Node& node);

}  // namespace npu::umd
