// SPDX-License-Identifier: MIT
#include <algorithm>

#include "umd/compiler/growth.hpp"
#include "umd/compiler/plan/allocate.hpp"
#include "umd/compiler/plan/evaluate.hpp"
#include "umd/compiler/plan/passes.hpp"
#include "umd/compiler/plan/uses.hpp"

namespace npu::umd {
namespace {

bool is_constant(const Plan& plan, const View& view) {
    return view.present() && plan.buffer(view).kind == Buffer::Kind::Constant;
}

// Of the work of computing an element.
std::int64_t terms_of(const Kernel& kernel) {
    if (const auto* pool = std::get_if<kernel::Pool>(&kernel.operation)) {
        return pool->window.y.size * pool->window.x.size;
    }
    if (std::holds_alternative<kernel::MatMul>(kernel.operation)) {
        return kernel.inputs[kernel::kInput].shape.back();
    }
    return mac_of(kernel) != nullptr
               ? element_count(kernel.inputs[kernel::kWeights].shape) / kernel.output.shape.back()
               : 1;
}

// Filling costs less than copying what was filled.
bool is_worth_folding(const Plan& plan, const Uses::Places& writers, std::int64_t most_elements) {
    constexpr std::int64_t kTermsForAnElement = 16;
    std::int64_t elements = 0;
    std::int64_t operands = 0;
    std::int64_t terms = 0;
    bool computes = false;
    for (const std::size_t place : writers) {
        const Kernel& kernel = plan.kernels[place];
        if (!kernel.output.present()) {
            return false;
        }
        std::int64_t count = element_count(kernel.output.shape);
        terms += count * terms_of(kernel);
        const bool visits_input = std::holds_alternative<kernel::Reduce>(kernel.operation) ||
                                  std::holds_alternative<kernel::Elementwise>(kernel.operation);
        for (const View& input : kernel.inputs) {
            if (!input.present()) {
                continue;
            }
            if (!is_constant(plan, input)) {
                return false;
            }
            operands += static_cast<std::int64_t>(traffic_of(input)) / size_of(input.type);
            count = visits_input ? std::max(count, element_count(input.shape)) : count;
        }
        elements += count;
        computes = computes || !std::holds_alternative<kernel::Fill>(kernel.operation);
    }
    return computes && elements <= most_elements && terms <= most_elements * kTermsForAnElement &&
           !outgrows_its_operands(elements, operands);
}

bool fold(Plan& plan, Buffer& buffer, const Uses::Places& writers) {
    std::vector<std::byte> bytes(buffer.size);
    for (const std::size_t place : writers) {
        std::vector<const std::byte*> inputs;
        for (const View& input : plan.kernels[place].inputs) {
            inputs.push_back(input.present() ? plan.buffer(input).data.bytes.data() : nullptr);
        }
        if (!evaluate(plan.kernels[place], inputs, bytes.data())) {
            return false;
        }
    }
    buffer.kind = Buffer::Kind::Constant;
    buffer.data = SharedBytes::own(std::move(bytes));
    return true;
}

void make_immediates(const Plan& plan, kernel::Elementwise& chain, std::vector<View>& inputs) {
    for (std::size_t i = inputs.size(); i-- > 0 && !chain.sums;) {
        const View& view = inputs[i];
        const auto repeats = [&](std::int64_t d) {
            return view.shape[d] == 1 || view.strides[d] == 0;
        };
        if (!is_constant(plan, view) ||
            !std::ranges::all_of(sequence(std::ssize(view.shape)), repeats)) {
            continue;
        }
        for (__u8& value : chain.steps[0].value) {
            value = value == i ? NPU_CHAIN_OPERANDS + chain.constants.size()
                               : value - (value > i && value < NPU_CHAIN_OPERANDS);
        }
        chain.constants.push_back(operand_bits(&plan.buffer(view).data.bytes[view.offset],
                                               view.type, chain.operands[i], chain.compute_type));
        chain.operands.erase(chain.operands.begin() + static_cast<std::ptrdiff_t>(i));
        inputs.erase(inputs.begin() + static_cast<std::ptrdiff_t>(i));
    }
}

}  // namespace

void fold_constant_kernels(Plan& plan, std::int64_t most_elements) {
    const Uses uses(plan);
    std::vector<bool> removed(plan.kernels.size());
    for (std::size_t place = 0; place < plan.kernels.size(); ++place) {
        Kernel& kernel = plan.kernels[place];
        if (auto* chain = std::get_if<kernel::Elementwise>(&kernel.operation)) {
            make_immediates(plan, *chain, kernel.inputs);
        }
        if (!kernel.output.present() ||
            plan.buffer(kernel.output).kind != Buffer::Kind::Temporary) {
            continue;
        }
        const Uses::Places& writers = uses.writers(kernel.output.buffer);
        const Uses::Places& readers = uses.readers(kernel.output.buffer);
        const bool is_final =
            writers.back() == place &&
            (readers.empty() || (readers[0] > place && readers.back() < plan.kernels.size()));
        if (is_final && is_worth_folding(plan, writers, most_elements) &&
            fold(plan, plan.buffer(kernel.output), writers)) {
            for (const std::size_t writer : writers) {
                removed[writer] = true;
            }
        }
    }
    remove_kernels(plan, removed);
}

}  // namespace npu::umd
