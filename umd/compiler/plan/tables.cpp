// SPDX-License-Identifier: MIT
#include <algorithm>
#include <unordered_map>

#include "umd/compiler/plan/evaluate.hpp"
#include "umd/compiler/plan/passes.hpp"
#include "umd/compiler/plan/uses.hpp"
#include "umd/graph/elements.hpp"

namespace npu::umd {
namespace {

constexpr std::int64_t kEntries = 256;

// A tensor that is a function of an 8-bit one, element by element.
struct Function {
    View source;
    std::size_t since;    // the kernel that read the source
    SharedBytes entries;  // from the source's least value upwards
    std::size_t steps;    // the kernels in the longest path from the source
};

class Tabulator {
public:
    explicit Tabulator(const Plan& plan) : plan_(plan), uses_(plan) {}

    // The kernels come in order.
    const Function* function_of(std::size_t place) {
        const Kernel& kernel = plan_.kernels[place];
        const auto* chain = std::get_if<kernel::Elementwise>(&kernel.operation);
        const bool looks_up = std::holds_alternative<kernel::Lookup>(kernel.operation);
        const std::size_t count = looks_up                           ? 1
                                  : chain != nullptr && !chain->sums ? kernel.inputs.size()
                                                                     : 0;
        std::vector<Function> operands;
        for (std::size_t i = 0; i < count; ++i) {
            const std::optional<Function> operand = read_at(kernel.inputs[i], place);
            if (!operand || (i > 0 && operand->source != operands[0].source)) {
                return nullptr;
            }
            operands.push_back(*operand);
        }
        if (operands.empty()) {
            return nullptr;
        }

        Kernel sampled = kernel;
        std::vector<const std::byte*> data;
        Function result{operands[0].source, place, {}, 0};
        for (std::size_t i = 0; i < count; ++i) {
            sampled.inputs[i] = View::dense(0, kernel.inputs[i].type, {kEntries});
            data.push_back(operands[i].entries.bytes.data());
            result.steps = std::max(result.steps, operands[i].steps + 1);
        }
        if (looks_up) {
            data.push_back(plan_.buffer(kernel.inputs[1]).data.bytes.data());
        }
        sampled.output = View::dense(0, kernel.output.type, {kEntries});
        std::vector<std::byte> entries(kEntries * size_of(kernel.output.type));
        evaluate(sampled, data, entries.data());
        result.entries = SharedBytes::own(std::move(entries));
        return &(functions_[place] = std::move(result));
    }

private:
    std::optional<Function> read_at(const View& view, std::size_t place) const {
        const std::optional<std::size_t> writer = uses_.sole_writer(view);
        if (const auto known = writer ? functions_.find(*writer) : functions_.end();
            known != functions_.end()) {
            const Function& f = known->second;
            const auto how = Rearrangement::between(plan_.kernels[known->first].output, view);
            const std::optional<View> source = how ? how->for_reader(f.source) : std::nullopt;
            if (source && uses_.lasts(*source, f.since, place)) {
                return Function{*source, place, f.entries, f.steps};
            }
        }
        if (view.type != DataType::Int8 && view.type != DataType::UInt8) {
            return {};
        }
        return Function{view, place, view.type == DataType::Int8 ? signed_ : unsigned_, 0};
    }

    static SharedBytes all_values(DataType type) {
        Integers values = sequence(kEntries);
        for (std::int64_t& value : values) {
            value += range_of(type).min;
        }
        return pack_integers(type, values);
    }

    const Plan& plan_;
    Uses uses_;
    std::unordered_map<std::size_t, Function> functions_;  // by kernel
    SharedBytes signed_ = all_values(DataType::Int8);
    SharedBytes unsigned_ = all_values(DataType::UInt8);
};

// Those that the tables have left without a reader.
void remove_unread(Plan& plan) {
    const Uses uses(plan);
    std::vector<bool> removed(plan.kernels.size() + 1);
    for (std::size_t place = plan.kernels.size(); place-- > 0;) {
        const Kernel& kernel = plan.kernels[place];
        removed[place] = (std::holds_alternative<kernel::Elementwise>(kernel.operation) ||
                          std::holds_alternative<kernel::Lookup>(kernel.operation)) &&
                         plan.buffer(kernel.output).kind == Buffer::Kind::Temporary &&
                         std::ranges::all_of(uses.readers(kernel.output.buffer),
                                             [&](std::size_t reader) { return removed[reader]; });
    }
    removed.pop_back();
    remove_kernels(plan, removed);
}

}  // namespace

void tabulate_chains(Plan& plan) {
    Tabulator tabulator(plan);
    bool changed = false;
    for (std::size_t place = 0; place < plan.kernels.size(); ++place) {
        const Function* function = tabulator.function_of(place);
        Kernel& kernel = plan.kernels[place];
        if (function != nullptr && function->steps > 1 && size_of(kernel.output.type) == 1) {
            const BufferId table =
                plan.add_buffer({Buffer::Kind::Constant, kEntries, function->entries});
            kernel.operation =
                kernel::Lookup{static_cast<std::int32_t>(range_of(function->source.type).min)};
            kernel.inputs = {function->source, View::dense(table, kernel.output.type, {kEntries})};
            changed = true;
        }
    }
    if (changed) {
        remove_unread(plan);
    }
}

}  // namespace npu::umd
