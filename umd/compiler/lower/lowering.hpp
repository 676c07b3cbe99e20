// SPDX-License-Identifier: MIT
// What the lowering of one node sees. The files here match those of umd/graph/operators/.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "umd/compiler/plan/plan.hpp"
#include "umd/graph/node_view.hpp"

namespace npu::umd {

class Lowering : public NodeView {
public:
    // `views` has an entry for each tensor, absent until it has a buffer.
    Lowering(const NodeView& view, std::uint32_t layer, Plan& plan, std::vector<View>& views);

    // The node's input, absent if it is left out.
    View in(std::size_t index = 0);
    // Where the node's output must be written.
    View out(std::size_t index = 0);
    // In place of writing an output: says that it has these elements, which nothing will change.
    void set_out(const View& value, std::size_t index = 0);

    View temporary(DataType type, const Shape& shape, Buffer::Kind kind = Buffer::Kind::Temporary);
    View constant(DataType type, const Shape& shape, SharedBytes data);
    View integers(DataType type, std::span<const std::int64_t> values);
    View reals(std::span<const float> values);

    // Does nothing if the output is empty.
    void add(Kernel::Operation operation, std::vector<View> inputs, const View& output);
    void copy(const View& source, const View& destination);
    void fill(const View& destination, std::int64_t bits);

    // Fails the job with the message unless the one element of `count`, an int32, is 0.
    void fail_unless_zero(const View& count, std::string message);

    // These copy only if they must.
    View dense(const View& view);
    View reshaped(const View& view, const Shape& shape);

    // Stores the states that the node wrote, once all of its kernels have read the old ones.
    void finish();

private:
    std::uint32_t layer_;
    Plan& plan_;
    std::vector<View>& views_;
    std::vector<std::pair<View, View>> new_states_;
};

struct Rule {
    std::string_view kind;
    void (*lower)(Lowering&);
};

using Rules = std::vector<Rule>;

Rules activation_rules();
Rules arithmetic_rules();
Rules block_rules();
Rules conversion_rules();
Rules indexing_rules();
Rules layout_rules();
Rules lstm_rules();
Rules matrix_rules();
Rules picture_rules();
Rules reduction_rules();
Rules softmax_rules();

}  // namespace npu::umd
