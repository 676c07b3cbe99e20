// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/lowering.hpp"

#include <algorithm>

#include "umd/compiler/lower/vector_math.hpp"
#include "umd/graph/elements.hpp"

namespace npu::umd {

Lowering::Lowering(const NodeView& view, std::uint32_t layer, Plan& plan, std::vector<Slot>& slots)
    : NodeView(view), layer_(layer), plan_(plan), slots_(slots) {}

View Lowering::in(std::size_t index) {
    if (!has_input(index)) {
        return {};
    }
    const Tensor& tensor = input(index);
    View& view = slots_[node.inputs[index]].view;
    if (!view.present()) {
        // Only a constant, or an empty tensor whose node was passed over, has no buffer yet.
        view = constant(tensor.type, tensor.shape, tensor.data);
    }
    return view;
}

View Lowering::out(std::size_t index) {
    const Tensor& tensor = output(index);
    View& view = slots_[node.outputs[index]].view;
    const auto shares_it = [&](TensorId id) {
        return id != kNoTensor && slots_[id].view.buffer == view.buffer;
    };
    // A state may lie on any other, but a variable only on itself.
    if (tensor.role == TensorRole::State ||
        (tensor.is_mutable() && std::ranges::any_of(node.inputs, shares_it))) {
        return new_states_.emplace_back(temporary(tensor.type, tensor.shape), view).first;
    }
    if (!view.present()) {
        view = temporary(tensor.type, tensor.shape);
    }
    return view;
}

void Lowering::set_out(const View& value, std::size_t index) {
    Slot& slot = slots_[node.outputs[index]];
    const Buffer::Kind kind = plan_.buffer(value).kind;
    const bool may_change = kind == Buffer::Kind::State || kind == Buffer::Kind::Variable;
    if (slot.view.present() || (may_change && slot.outlasts_a_write)) {
        copy(value, out(index));
    } else {
        slot.view = value;
    }
}

const Node* Lowering::sole_reader() const {
    const Slot& slot = slots_[node.outputs[0]];
    return slot.readers == 1 ? slot.first_reader : nullptr;
}

View Lowering::temporary(DataType type, const Shape& shape, Buffer::Kind kind) {
    return View::dense(plan_.add_buffer({kind, element_count(shape) * size_of(type)}), type, shape);
}

View Lowering::constant(DataType type, const Shape& shape, SharedBytes data) {
    const std::int64_t size = std::ssize(data.bytes);
    return View::dense(plan_.add_buffer({Buffer::Kind::Constant, size, std::move(data)}), type,
                       shape);
}

View Lowering::integers(DataType type, std::span<const std::int64_t> values) {
    return constant(type, {std::ssize(values)}, pack_integers(type, values));
}

View Lowering::reals(std::span<const float> values) {
    return constant(DataType::Float32, {std::ssize(values)}, pack_reals(DataType::Float32, values));
}

void Lowering::add(Kernel::Operation operation, std::vector<View> inputs, const View& output) {
    if (element_count(output.shape) != 0) {
        plan_.kernels.push_back({std::move(operation), std::move(inputs), output, layer_});
    }
}

void Lowering::launch(kernel::Launch launch, std::vector<View> operands) {
    plan_.kernels.push_back({std::move(launch), std::move(operands), {}, layer_});
}

void Lowering::copy(const View& source, const View& destination) {
    add(kernel::Copy{}, {source.broadcast(destination.shape)}, destination);
}

void Lowering::fill(const View& destination, std::int64_t bits) {
    const auto width = static_cast<int>(8 * size_of(destination.type));
    std::uint64_t pattern = static_cast<std::uint64_t>(bits) << (64 - width);
    for (int filled = width; filled < 64; filled *= 2) {
        pattern |= pattern >> filled;
    }
    add(kernel::Fill{pattern}, {}, destination);
}

// The device refuses any index but 0 into a table of one row.
void Lowering::fail_unless_zero(const View& count, std::string message) {
    add(kernel::Indexed{false, 1, 1},
        {integers(DataType::UInt8, Integers{0}).indexed(0, 0), reshaped(count, {})},
        temporary(DataType::UInt8, {}));
    plan_.checks[layer_] = std::move(message);
}

Lowering::Loop Lowering::start_loop() {
    Loop loop{temporary(DataType::Int64, {}), new_label()};
    fill(loop.index, 0);
    control(loop.start);
    return loop;
}

void Lowering::end_loop(const Loop& loop, std::optional<std::int64_t> count) {
    VectorMath(*this, DataType::Int64)
        .into(loop.index, NPU_FN_ADD, {loop.index, 1}, plain_result(DataType::Int64));
    control(kernel::Branch{loop.start, static_cast<std::uint32_t>(count.value_or(1))},
            count ? loop.index : View());
}

void Lowering::control(Kernel::Operation operation, const View& value) {
    plan_.kernels.push_back({std::move(operation), {value}, {}, layer_});
}

View Lowering::dense(const View& view) {
    if (view.is_dense()) {
        return *view.reshaped(view.shape);
    }
    View result = temporary(view.type, view.shape);
    copy(view, result);
    return result;
}

View Lowering::reshaped(const View& view, const Shape& shape) {
    const std::optional<View> same_place = view.reshaped(shape);
    return same_place ? *same_place : *dense(view).reshaped(shape);
}

void Lowering::finish() {
    for (const auto& [value, state] : new_states_) {
        copy(value, state);
    }
}

}  // namespace npu::umd
