// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/ranges.h>

#include "umd/common/error.hpp"
#include "umd/graph/builder.hpp"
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
};

// What each of a source's tensors has become in the graph.
//
// A free dimension that has a name takes its extent from any input whose shape the options set.
// Otherwise, and without a guess, a first dimension is a batch of 1, and any other is an error.
class Tensors {
public:
    // Throws InvalidArgument if the options do not fit the inputs.
    Tensors(const Source& model, Builder& destination, const ImportOptions& options,
            std::optional<Guess> guess);

    // These throw Unsupported, with the reason, for what no graph can hold.
    Tensor decode(const SourceTensor& tensor) const;
    Value add_stored(const SourceTensor& tensor) const;
    // Gives it a value that comes from outside, and is as the source describes it.
    Value declare(SourceIndex index, TensorRole role);

    bool has_value(SourceIndex index) const { return bool{values_[index]}; }
    // Constants and states join the graph when they are first asked for.
    Value value_of(SourceIndex index);
    void define(SourceIndex index, const Value& value);
    bool has_guessed() const { return has_guessed_; }

    const Source& source;
    Builder& builder;
    SourceIndices inputs;                         // those that are fed
    std::vector<bool> is_read;                    // by an operator or by the model's user
    std::map<SourceIndex, std::string> problems;  // why a tensor could not be declared
    std::map<TensorId, Value> unrounded;          // the fp32 that a 16-bit result came from

private:
    void set_shape(const std::string& key, const Shape& shape);
    Shape shape_of(SourceIndex index);

    std::optional<Guess> guess_;
    bool has_guessed_ = false;
    Values values_;
    std::map<SourceIndex, Shape> given_;
    std::map<std::string, std::int64_t> extents_;  // by the dimension's name
};

}  // namespace npu::umd
