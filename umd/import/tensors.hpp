// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/ranges.h>

#include <functional>
#include <utility>
#include "umd/common/error.hpp"
#include "umd/graph/builder.hpp"
#include "umd/import/counts.hpp"
#include "umd/import/import.hpp"

namespace npu::umd {

// Runs `body`, and says where an Error arose. What the graph calls a caller's mistake is here the
// model's.
template <typename Body>
auto within(std::string_view what, std::string_view name, Body body) {
    try {
        return body();
    } catch (const Error& error) {
        fail(error.kind() == ErrorKind::InvalidArgument ? ErrorKind::InvalidModel : error.kind(),
             "{}{}: {}", what, name.empty() ? "" : fmt::format(" '{}'", name), error.what());
    }
}

// Extents to try for the free dimensions.
struct Guess {
    std::int64_t batch;
    std::int64_t other;
    bool differ = false;  // each gets one more than the last
};

// What each of a source's tensors has become in the graph.
//
// A free dimension that has a name takes its extent from any input whose shape the options set.
// Otherwise, and without a guess, a first dimension is a batch of 1, and any other is an error.
class Tensors {
public:
    // Throws InvalidArgument if the options do not fit the inputs.
    Tensors(const Source& model, const Body& entry, Builder& destination,
            const ImportOptions& options, std::optional<Guess> guess);

    // These throw Unsupported, with the reason, for what no graph can hold.
    Tensor decode(const SourceTensor& tensor) const;
    Value add_stored(const SourceTensor& tensor) const;
    // Gives it a value that comes from outside, and is as the source describes it.
    Value declare(SourceIndex index, TensorRole role);

    bool has_value(SourceIndex index) const { return bool{values_[index]}; }
    // Constants and states join the graph when they are first asked for.
    Value value_of(SourceIndex index);
    void define(SourceIndex index, const Value& value);
    // Whatever it had before, which this gives back.
    Value rebind(SourceIndex index, const Value& value) {
        return std::exchange(values_[index], value);
    }
    // Takes back what was built after the mark.
    void undo(const Builder::Mark& mark);
    // Gives the values back, or throws Unsupported if one is among the `holders`.
    Values only_tensors(Values values) const;
    bool has_guessed() const { return guess_ && guesses_ > 0; }

    const Source& source;
    Builder& builder;
    const std::optional<std::int64_t> loop_limit;
    // Maps a body's operators, on these inputs, and gives its outputs.
    std::function<Values(BodyIndex, const Values&)> call;
    Counts counts;
    std::map<std::string, Value> variables;  // the states of TFLite's resource variables, by name
    SourceIndices inputs;                    // those that are fed
    std::vector<bool> is_read;               // by an operator or by the model's user
    std::map<SourceIndex, std::string> problems;  // why a tensor could not be declared
    std::map<TensorId, Value> unrounded;          // the fp32 that a 16-bit result came from
    // Constants that stand for what is no tensor. That of a sequence lists its elements' numbers.
    enum class Holder { Sequence, Absent };
    std::map<TensorId, Holder> holders;

private:
    void set_shape(const std::string& key, const ShapeRange& shape);
    ShapeRange shape_of(SourceIndex index);

    std::optional<Guess> guess_;

    Values values_;
    std::int64_t guesses_ = 0;
    std::map<SourceIndex, ShapeRange> given_;
    // The least and the greatest, by the dimension's name.
    std::map<std::string, std::pair<std::int64_t, std::int64_t>> extents_;
};

}  // namespace npu::umd
