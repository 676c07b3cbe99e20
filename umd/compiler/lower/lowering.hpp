// SPDX-License-Identifier: MIT
// What the lowering of one node sees. The files here match those of umd/graph/operators/.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "umd/compiler/plan/plan.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {

// What lowering knows of a tensor.
struct Slot {
    View view;  // absent until it has a buffer
    int readers = 0;
    const Node* first_reader = nullptr;
    // Whether memory is written before its last reader is done, so that a state cannot stand for
    // it.
    bool outlasts_a_write = false;
};

class Lowering : public NodeView {
public:
    Lowering(const NodeView& view, std::uint32_t layer, Plan& plan, std::vector<Slot>& slots);

    // The node's input, absent if it is left out.
    View in(std::size_t index = 0);
    // Where the node's output must be written.
    View out(std::size_t index = 0);
    // In place of writing an output: says that it has these elements, which nothing will change.
    void set_out(const View& value, std::size_t index = 0);

    // Null if the output has several, or none.
    const Node* sole_reader() const;

    View temporary(DataType type, const Shape& shape, Buffer::Kind kind = Buffer::Kind::Temporary);
    View constant(DataType type, const Shape& shape, SharedBytes data);
    View integers(DataType type, std::span<const std::int64_t> values);
    View reals(std::span<const float> values);

    // Does nothing if the output is empty.
    void add(Kernel::Operation operation, std::vector<View> inputs, const View& output);
    void launch(kernel::Launch launch, std::vector<View> operands);
    void copy(const View& source, const View& destination);
    void fill(const View& destination, std::int64_t bits);

    // Fails the job with the message unless the one element of `count`, an int32, is 0.
    void fail_unless_zero(const View& count, std::string message);

    // A loop. Starting it gives the number of its pass, and ending it needs that.
    struct Loop {
        View index;
        kernel::Label start;
    };
    Loop start_loop();
    void end_loop(const Loop& loop, std::optional<std::int64_t> count);
    kernel::Label new_label() { return {plan_.labels++}; }
    // A label or a branch.
    void control(Kernel::Operation operation, const View& value = {});

    // These copy only if they must.
    View dense(const View& view);
    View reshaped(const View& view, const Shape& shape);

    // Stores the states that the node wrote, once all of its kernels have read the old ones.
    void finish();

private:
    std::uint32_t layer_;
    Plan& plan_;
    std::vector<Slot>& slots_;
    std::vector<std::pair<View, View>> new_states_;
};

struct Lowerer {
    std::string_view kind;
    void (*lower)(Lowering&);
};

using Lowerers = std::vector<Lowerer>;

void lower_launch(Lowering& l);

Lowerers activation_lowerers();
Lowerers arithmetic_lowerers();
Lowerers block_lowerers();
Lowerers conversion_lowerers();
Lowerers indexing_lowerers();
Lowerers layout_lowerers();
Lowerers lstm_lowerers();
Lowerers matrix_lowerers();
Lowerers picture_lowerers();
Lowerers reduction_lowerers();
Lowerers softmax_lowerers();

}  // namespace npu::umd
