// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/protect_inputs.hpp"

#include <algorithm>
#include <map>

#include "umd/compiler/plan/launch.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {
namespace {

bool is_input(const Plan& plan, const View& view) {
    return view.present() && plan.buffer(view).kind == Buffer::Kind::Input;
}

// Whether each element is written just where the kernel read its operands.
bool works_in_place(const Plan& plan, const Kernel& kernel) {
    if (const auto* launch = std::get_if<kernel::Launch>(&kernel.operation)) {
        for (std::size_t i = 0; i < kernel.inputs.size(); ++i) {
            if (is_input(plan, kernel.inputs[i]) && !is_read_before_written(kernel, *launch, i)) {
                return false;
            }
        }
        return true;
    }
    const View& output = kernel.output;
    const auto harmless = [&](const View& input) {
        if (!is_input(plan, input)) {
            return true;
        }
        const View expected = output.broadcast(output.shape);
        return input.offset == output.offset && size_of(input.type) == size_of(output.type) &&
               input.broadcast(output.shape).strides == expected.strides;
    };
    const auto* chain = std::get_if<kernel::Elementwise>(&kernel.operation);
    return ((chain != nullptr && !chain->sums) ||
            std::holds_alternative<kernel::Copy>(kernel.operation)) &&
           std::ranges::all_of(kernel.inputs, harmless);
}

// So that a copy of it moves whole rows.
View in_memory_order(const View& view) {
    Integers order = sequence(std::ssize(view.shape));
    std::ranges::stable_sort(order, std::greater(), [&](std::int64_t d) {
        return std::pair(view.shape[d] == 1, view.strides[d]);
    });
    return view.transposed(order);
}

}  // namespace

void protect_inputs(Plan& plan) {
    std::size_t hazardous = 0;  // the number of kernels that must leave the outputs alone
    for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
        const Kernel& kernel = plan.kernels[i];
        if (std::ranges::any_of(kernel.inputs, [&](const View& v) { return is_input(plan, v); })) {
            hazardous = works_in_place(plan, kernel) ? i : i + 1;
        }
    }
    for (const auto& [first, last] : plan.loops()) {
        hazardous = hazardous > first ? std::max(hazardous, last) : hazardous;
    }
    std::map<BufferId, std::uint32_t> early;  // with the layer that writes it
    for (std::size_t i = 0; i < hazardous; ++i) {
        for (const View& output : written_by(plan.kernels[i])) {
            if (output.present() && plan.buffer(output).kind == Buffer::Kind::Output) {
                early[output.buffer] = plan.kernels[i].layer;
            }
        }
    }
    for (View& output : plan.outputs) {
        if (const auto found = early.find(output.buffer); found != early.end()) {
            output = in_memory_order(output);
            const View temporary = output;
            output.buffer = plan.add_buffer(plan.buffer(temporary));
            plan.buffer(temporary).kind = Buffer::Kind::Temporary;
            plan.kernels.push_back({kernel::Copy{}, {temporary}, output, found->second});
        }
    }
}

}  // namespace npu::umd
