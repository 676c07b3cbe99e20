// SPDX-License-Identifier: MIT
// The support check for a source whose shapes may be open.
//
// A mapping needs numbers, so free extents get stand-ins. Whether the device can run an operator
// does not depend on those, but whether its operands fit together does. So an operator that rejects
// its stand-ins is shown the shapes that its own weights and its other operands imply.
#include <algorithm>
#include <set>

#include "umd/graph/control.hpp"
#include "umd/graph/shapes.hpp"
#include "umd/import/custom.hpp"
#include "umd/import/translator.hpp"

namespace npu::umd {
namespace {

// Later operators are judged best if the stand-ins suit the whole model, which no one choice does.
constexpr Guess kGuesses[] = {{1, 64}, {1, 1}, {1, 224}, {1, 256}, {64, 64}, {256, 256}};
// Branches whose results have one shape only because two stand-ins are equal are found with this.
constexpr Guess kAllDifferent{2, 256, true};

constexpr std::int64_t kTypicalExtent = 64;
constexpr std::size_t kTypicalRanks[] = {4, 3, 2, 1, 5};
constexpr std::size_t kMostExtents = 12;

bool is_open(const SourceTensor& tensor) {
    return !tensor.shape ||
           std::ranges::any_of(*tensor.shape, [](std::int64_t extent) { return extent < 0; });
}

// What an operator's fixed operands and attributes say of the others.
struct Hints {
    void add(const Value& fixed, std::int64_t groups) {
        constexpr std::int64_t kMaxListed = kMaxRank;
        if (fixed.rank() == 1 && fixed.count() <= kMaxListed && !is_float(fixed.type()) &&
            fixed.is_known()) {
            Shape listed = fixed.integers();
            std::ranges::replace_if(
                listed, [](std::int64_t extent) { return extent < 1; }, 1);
            shapes.push_back(listed);
        }
        shapes.push_back(fixed.shape());
        extents.insert(extents.end(), fixed.shape().begin(), fixed.shape().end());
        if (fixed.rank() > 2 && groups > 1) {
            extents.push_back(fixed.shape()[1] * groups);
        }
    }

    // Like `shape`, or of any rank if there is none.
    std::vector<Shape> candidates(const std::optional<Shape>& shape) const {
        std::vector<std::size_t> ranks;
        for (const Shape& each : shape ? std::vector<Shape>{*shape} : shapes) {
            ranks.push_back(each.size());
        }
        if (!shape) {
            std::erase_if(ranks, [](std::size_t rank) { return rank < 2; });
            ranks.insert(ranks.end(), std::begin(kTypicalRanks), std::end(kTypicalRanks));
        }
        std::vector<Shape> found;
        for (const std::size_t rank : ranks) {
            Shape typical(rank, kTypicalExtent);
            std::fill_n(typical.begin(), rank > 1 ? 1 : 0, 1);
            for (const Shape& base : {shape.value_or(typical), typical, Shape(rank, 1)}) {
                found.push_back(base);
                for (std::size_t i = 0; i < rank * std::min(extents.size(), kMostExtents); ++i) {
                    found.emplace_back(base)[rank - 1 - i % rank] = extents[i / rank];
                }
            }
            std::ranges::copy_if(shapes, std::back_inserter(found),
                                 [&](const Shape& each) { return each.size() == rank; });
        }
        return found;
    }

    std::vector<Shape> shapes;
    Integers extents;
};

// ONNX Runtime's provider reads this, and what follows it.
constexpr std::string_view kLater = "; a later job can run it, given ";

// An operator that only waits is no sign of bad stand-ins.
std::ptrdiff_t refusals(const std::vector<Verdict>& verdicts) {
    return std::ranges::count_if(verdicts, [](const Verdict& verdict) {
        return verdict.support.placement == Placement::Unsupported &&
               verdict.support.reason.find(kLater) == std::string::npos;
    });
}

}  // namespace

// An input that had no rank keeps the one that fits.
bool Translator::fits(const SourceOperator& op, const SourceIndices& open,
                      const std::vector<Shape>& shapes) {
    Values before;
    const bool has_failed =
        attempt([&] {
            for (std::size_t i = 0; i < open.size(); ++i) {
                const Encoding as = tensors_.has_value(open[i])
                                        ? tensors_.value_of(open[i]).tensor().encoding()
                                        : tensors_.decode(source_.tensors[open[i]]).encoding();
                const Value stand_in = builder_.add_tensor(
                    {{"", TensorRole::Intermediate, as.type, shapes[i], {}, as.quantization}});
                before.push_back(tensors_.rebind(open[i], stand_in));
            }
            map(op);
        }).has_value();
    for (std::size_t i = 0; i < before.size(); ++i) {
        if (before[i] || has_failed) {
            tensors_.rebind(open[i], before[i]);
        }
    }
    return !has_failed;
}

bool Translator::fits_other_shapes(const SourceOperator& op, const SourceIndices& open) {
    Hints hints;
    std::vector<std::optional<Shape>> present;
    const auto error = attempt([&] {
        const OperatorMapping m{op, tensors_};
        for (std::size_t i = 0; i < op.inputs.size(); ++i) {
            if (m.has_input(i) && std::ranges::count(open, op.inputs[i]) == 0) {
                hints.add(m.in(i), m.integer("group", 1));
            }
        }
        for (const SourceIndex index : open) {
            present.push_back(tensors_.has_value(index)
                                  ? std::optional(tensors_.value_of(index).shape())
                                  : std::nullopt);
            if (present.back()) {
                hints.shapes.push_back(*present.back());
            }
        }
    });
    if (error) {
        return false;
    }
    // A candidate goes to all the inputs that can have its rank, or else to one alone.
    std::set<std::vector<Shape>> tried;
    for (std::size_t chosen = 0; chosen < std::min<std::size_t>(open.size(), 3); ++chosen) {
        for (const Shape& candidate : hints.candidates(present[chosen])) {
            for (const bool to_all : {false, true}) {
                std::vector<Shape> shapes;
                for (std::size_t i = 0; i < open.size(); ++i) {
                    const bool takes_it = !present[i] || (present[i]->size() == candidate.size() &&
                                                          (to_all || i == chosen));
                    shapes.push_back(takes_it ? candidate : *present[i]);
                }
                if (tried.insert(shapes).second && fits(op, open, shapes)) {
                    return true;
                }
            }
        }
    }
    return false;
}

std::vector<Verdict> Translator::check() {
    add_inputs();
    // Whether each tensor's shape may follow from stand-ins.
    std::vector<bool> is_guessed(source_.tensors.size());
    for (const SourceIndex index : tensors_.inputs) {
        is_guessed[index] = is_open(source_.tensors[index]);
    }

    std::vector<Verdict> verdicts;
    std::vector<std::size_t> operator_of_node;
    for (const std::size_t index : needs_of(entry_, entry_.outputs, 0).operators) {
        const SourceOperator& op = entry_.operators[index];
        Verdict& verdict =
            verdicts.emplace_back(Verdict{begin(op, index), {Placement::Device, ""}});
        bool follows_guess = false;
        bool lacks_rank = false;
        SourceIndices open;
        for (const SourceIndex input : op.inputs) {
            if (input == kNoTensor || !is_guessed[input] || std::ranges::count(open, input) != 0) {
                continue;
            }
            follows_guess = true;
            const Value x = tensors_.has_value(input) ? tensors_.value_of(input) : Value();
            lacks_rank |= !x;
            if (!x || (!x.is_fixed() && !tensors_.counts.of(x))) {
                open.push_back(input);
            }
        }

        const std::optional<Error> error = attempt([&] { map(op); });
        const bool may_fit =
            error && (lacks_rank || error->kind() != ErrorKind::Unsupported) &&
            (source_.dialect->mappers.contains(op.kind) || custom_kernel(source_, graph_, op.kind));
        const bool is_refused = error && !(may_fit && fits_other_shapes(op, open));
        const std::string awaited = is_refused ? awaited_by(op, open, error->what()) : "";
        if (!awaited.empty()) {
            verdict.support = {Placement::Unsupported,
                               fmt::format("{}{}{}", error->what(), kLater, awaited)};
        } else if (is_refused) {
            verdict.support = {Placement::Unsupported, error->what()};
            refuse(op, verdict.name, error->what());
        }
        for (const SourceIndex output : op.outputs) {
            if (output != kNoTensor) {
                is_guessed[output] = is_refused
                                         ? !awaited.empty() || is_open(source_.tensors[output])
                                         : follows_guess;
            }
        }
        operator_of_node.resize(graph_.nodes.size(), index);
    }

    // Only now, because a node's support can depend on what reads it.
    auto index = operator_of_node.begin();
    for (const Node& node : graph_.nodes) {
        if (Support& support = verdicts[*index++].support; support.placement == Placement::Device) {
            support = check_support(graph_, node);
        }
    }
    return verdicts;
}

std::vector<Verdict> check(const Source& source) {
    const ImportOptions options{.keep_unsupported = true};
    std::vector<Verdict> best;
    for (const Guess guess : kGuesses) {
        Translator translator(source, options, guess);
        std::vector<Verdict> verdicts = translator.check();
        if (best.empty() || refusals(verdicts) < refusals(best)) {
            best = std::move(verdicts);
        }
        if (!translator.has_guessed()) {
            return best;
        }
        if (refusals(best) == 0) {
            break;
        }
    }
    const std::vector<Verdict> apart = source.bodies.size() > 1
                                           ? Translator(source, options, kAllDifferent).check()
                                           : std::vector<Verdict>();
    for (std::size_t i = 0; i < apart.size(); ++i) {
        if (apart[i].support.reason.find(kChangingValue) != std::string::npos) {
            best[i] = apart[i];
        }
    }
    return best;
}

}  // namespace npu::umd
