// SPDX-License-Identifier: MIT
#include <algorithm>
#include <array>
#include <functional>

#include "spec/functions.hpp"
#include "umd/compiler/plan/passes.hpp"
#include "umd/compiler/plan/uses.hpp"

namespace npu::umd {
namespace {

using kernel::Elementwise;

// Makes one chain of several, in which equal operands and constants stand once.
class ChainBuilder {
public:
    explicit ChainBuilder(const Elementwise& last)
        : chain_{.compute_type = last.compute_type, .result = last.result, .sums = last.sums} {}

    // Gives the value of the last step. `given` stands for the operands that read its buffer.
    __u8 append(const Elementwise& part, const std::vector<View>& views,
                std::pair<BufferId, __u8> given = {kNoBuffer, 0}) {
        std::array<__u8, NPU_CHAIN_VALUES> values{};
        for (std::size_t i = 0; i < views.size(); ++i) {
            values[i] =
                views[i].buffer == given.first ? given.second : operand(views[i], part.operands[i]);
        }
        for (std::size_t i = 0; i < part.constants.size(); ++i) {
            values[NPU_CHAIN_OPERANDS + i] = constant(part.constants[i]);
        }
        for (std::size_t i = 0; i < part.steps.size(); ++i) {
            npu_chain_step next{part.steps[i].function};
            for (unsigned j = 0; j < spec::arity(next.function, device_type(part.compute_type));
                 ++j) {
                next.value[j] = values[part.steps[i].value[j]];
            }
            values[NPU_CHAIN_FIRST_RESULT + i] = step(next);
        }
        return values[NPU_CHAIN_FIRST_RESULT + part.steps.size() - 1];
    }

    __u8 operand(const View& view, const npu_operand& how) {
        for (std::size_t i = 0; i < views_.size(); ++i) {
            const npu_operand& other = chain_.operands[i];
            if (views_[i] == view && other.zero_point == how.zero_point &&
                other.rounding == how.rounding && other.scale.real == how.scale.real) {
                return i;
            }
        }
        views_.push_back(view);
        chain_.operands.push_back(how);
        return views_.size() - 1;
    }

    __u8 constant(std::int64_t bits) {
        const std::size_t index =
            std::ranges::find(chain_.constants, bits) - chain_.constants.begin();
        if (index == chain_.constants.size()) {
            chain_.constants.push_back(bits);
        }
        return NPU_CHAIN_OPERANDS + index;
    }

    __u8 step(npu_chain_step next) {
        chain_.steps.push_back(next);
        return NPU_CHAIN_FIRST_RESULT + chain_.steps.size() - 1;
    }

    bool fits() const {
        std::int64_t summed = 0;
        for (const View& view : views_) {
            summed += chain_.sums && view.strides.back() != 0
                          ? view.shape.back() * size_of(view.type)
                          : 0;
        }
        return !views_.empty() && views_.size() <= NPU_CHAIN_OPERANDS &&
               chain_.constants.size() <= NPU_CHAIN_CONSTANTS &&
               chain_.steps.size() <= NPU_CHAIN_STEPS && summed <= kernel::kMaxSummedBytes;
    }

    Elementwise& chain() { return chain_; }
    std::vector<View>& views() { return views_; }

private:
    Elementwise chain_;
    std::vector<View> views_;
};

// What reading the stored `value` would give. Nothing, if no step does what storing it does.
std::optional<__u8> as_stored(ChainBuilder& builder, const Elementwise& source, __u8 value) {
    const npu_result& result = source.result;
    if (result.rounding != NPU_ROUND_NONE || result.zero_point != 0) {
        return {};
    }
    const __u8 last = source.steps.back().function;
    const bool compares = last >= NPU_FN_EQUAL && last <= NPU_FN_LESS_EQUAL;
    if (compares && !spec::is_float(result.type) && result.min <= 0 && result.max >= 1) {
        return value;
    }
    if (result.type != device_type(source.compute_type)) {
        return {};
    }
    const npu_result plain = plain_result(source.compute_type);
    if (result.min == plain.min && result.max == plain.max) {
        return value;
    }
    if (!spec::is_float(result.type) && (result.min < INT32_MIN || result.max > INT32_MAX)) {
        return {};
    }
    return builder.step(
        {NPU_FN_CLAMP, {value, builder.constant(result.min), builder.constant(result.max)}});
}

class Fuser {
public:
    explicit Fuser(Plan& plan) : plan_(plan), uses_(plan), removed_(plan.kernels.size()) {}

    void run() {
        for (std::size_t place = plan_.kernels.size(); place-- > 0;) {
            const auto* chain = std::get_if<Elementwise>(&plan_.kernels[place].operation);
            if (chain != nullptr && !removed_[place] && chain->compute_type != DataType::Int64) {
                while (absorb(place, &Fuser::join_chains)) {
                }
                absorb(place, &Fuser::join_product);
            }
        }
        remove_kernels(plan_, removed_);
    }

private:
    using Join = std::optional<Kernel> (*)(const Kernel& source, const Kernel& reader,
                                           const Rearrangement& how);

    // Moves into the kernel one of those whose results it alone reads, the latest if it can.
    bool absorb(std::size_t place, Join join) {
        Kernel& reader = plan_.kernels[place];
        std::vector<std::pair<std::size_t, const View*>> sources;
        for (const View& view : reader.inputs) {
            const auto writer = uses_.sole_writer(view);
            const auto agrees = [&](const View& other) {
                return other.buffer != view.buffer || other == view;
            };
            if (writer && *writer < place && uses_.readers(view.buffer).size() == 1 &&
                std::ranges::all_of(reader.inputs, agrees)) {
                sources.emplace_back(*writer, &view);
            }
        }
        std::ranges::sort(sources, std::greater(), [](const auto& source) { return source.first; });
        for (const auto& each : sources) {
            const Kernel& source = plan_.kernels[each.first];
            const auto lasts = [&](const View& view) {
                return uses_.lasts(view, each.first, place);
            };
            const auto how = Rearrangement::between(source.output, *each.second);
            std::optional<Kernel> both = how && std::ranges::all_of(source.inputs, lasts)
                                             ? join(source, reader, *how)
                                             : std::nullopt;
            if (both) {
                uses_.move_reads(each.first, place);
                removed_[each.first] = true;
                reader = std::move(*both);
                return true;
            }
        }
        return false;
    }

    static std::optional<Kernel> join_chains(const Kernel& source, const Kernel& reader,
                                             const Rearrangement& how) {
        const auto* first = std::get_if<Elementwise>(&source.operation);
        const auto& second = std::get<Elementwise>(reader.operation);
        if (first == nullptr || first->sums || first->compute_type != second.compute_type) {
            return {};
        }
        for (std::size_t i = 0; i < reader.inputs.size(); ++i) {
            if (reader.inputs[i].buffer == source.output.buffer &&
                (second.operands[i].zero_point != 0 ||
                 second.operands[i].rounding != NPU_ROUND_NONE)) {
                return {};
            }
        }
        std::vector<View> views;
        for (const View& input : source.inputs) {
            const std::optional<View> view = how.for_reader(input);
            if (!view) {
                return {};
            }
            views.push_back(*view);
        }
        ChainBuilder builder(second);
        const std::optional<__u8> value = as_stored(builder, *first, builder.append(*first, views));
        if (!value) {
            return {};
        }
        builder.append(second, reader.inputs, {source.output.buffer, *value});
        if (!builder.fits()) {
            return {};
        }
        return Kernel{std::move(builder.chain()), std::move(builder.views()), reader.output,
                      reader.layer};
    }

    // The product stores its results where the chain's go, so the two must have one size.
    static std::optional<Kernel> join_product(const Kernel& source, const Kernel& reader,
                                              const Rearrangement& how) {
        const auto& chain = std::get<Elementwise>(reader.operation);
        if (mac_of(source) == nullptr || chain.sums ||
            size_of(source.output.type) != size_of(reader.output.type)) {
            return {};
        }
        const std::size_t first =
            std::ranges::find(reader.inputs, source.output.buffer, &View::buffer) -
            reader.inputs.begin();
        ChainBuilder builder(chain);
        builder.operand(reader.inputs[first], chain.operands[first]);
        builder.append(chain, reader.inputs);
        const std::optional<View> output = how.for_writer(reader.output);
        if (!output || !output->has_rows()) {
            return {};
        }
        Kernel both{source.operation, source.inputs, *output, source.layer};
        for (const View& operand : std::span(builder.views()).subspan(1)) {
            const std::optional<View> view = how.for_writer(operand);
            if (!view || view->buffer == source.output.buffer || view->buffer == output->buffer) {
                return {};
            }
            both.inputs.push_back(*view);
        }
        mac_of(both)->chain = std::move(builder.chain());
        return both;
    }

    Plan& plan_;
    Uses uses_;
    std::vector<bool> removed_;
};

}  // namespace

void fuse_kernels(Plan& plan) {
    Fuser(plan).run();
}

}  // namespace npu::umd
