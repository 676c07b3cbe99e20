// SPDX-License-Identifier: MIT
// Branches and loops.
#include <algorithm>

#include "umd/graph/shapes.hpp"
#include "umd/import/arrays.hpp"
#include "umd/import/control.hpp"
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

// The cycle model times each pass of a loop that has a count, so a longer one is left open.
constexpr std::int64_t kMostCounted = 1 << 16;

Values part(const Values& values, std::size_t first, std::size_t end) {
    return {values.begin() + static_cast<std::ptrdiff_t>(first),
            values.begin() + static_cast<std::ptrdiff_t>(end)};
}

Values operator+(Values front, const Values& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

Value number_of(Builder& builder, std::int64_t value, DataType type = DataType::Int64) {
    return reshaped(builder.integers({value}, type), {});
}

// Only tensors can leave a block on the device.
Value conditional(Mapping& m) {
    const Value condition = condition_of(m.in());
    const auto side = [&](std::string_view name) -> Side {
        return [&, body = m.body(name)] {
            const Values results = m.tensors.call(body, {});
            return condition.is_known() ? results : m.tensors.only_tensors(results);
        };
    };
    return m.give(choose_side(m.tensors, condition, side("then_branch"), side("else_branch")));
}

class Loop {
public:
    explicit Loop(const Mapping& m)
        : m_(m), index_(m.body("body")), body_(m.tensors.source.bodies[index_.number]) {
        for (std::size_t i = 2; i < m.op.inputs.size(); ++i) {
            initial_.push_back(m.in(i));
        }
        expect(body_.inputs.size() == initial_.size() + 2 && body_.outputs.size() > initial_.size(),
               "its body does not fit its {} values", initial_.size());
        if (m.has_input(0)) {
            expect(m.in(0).count() == 1 && m.in(0).type() == DataType::Int64,
                   "its trip count is not one int64");
            trips_ = reshaped(m.in(0), {});
        }
        if (trips_ && trips_.is_known()) {
            count_ = std::max<std::int64_t>(trips_.integers()[0], 0);
        }
        starts_ = m.has_input(1) ? condition_of(m.in(1)) : number_of(m.builder, 1, DataType::Bool);
    }

    Values rolled() const {
        m_.tensors.only_tensors(initial_);
        const bool has_rows = body_.outputs.size() > initial_.size() + 1;
        const bool is_counted =
            count_ &&
            *count_ <= (has_rows ? m_.tensors.loop_limit.value_or(INT32_MAX) : kMostCounted);
        const std::optional<std::int64_t> bound = is_counted ? count_
                                                  : has_rows ? m_.tensors.loop_limit
                                                             : std::nullopt;
        refuse_if(has_rows && !bound,
                  "results of each pass and no known number of passes; give the most as the option "
                  "loop_limit");

        // The last of the values that are carried is the number of passes so far.
        bool ends_early = !is_counted || !is_always(starts_, true);
        Values results =
            repeat(m_.builder, bound, initial_ + Values(has_rows ? 1 : 0, number_of(m_.builder, 0)),
                   [&](const Value& index, const Values& carried) {
                       if (!is_always(starts_, true)) {
                           leave_unless(starts_);
                       }
                       if (trips_ && !is_counted) {
                           leave_unless(compare("less", index, trips_));
                       }
                       Pass pass = run(index, part(carried, 0, initial_.size()));
                       m_.tensors.only_tensors(pass.carried);
                       if (has_rows) {
                           pass.carried.push_back(index + 1);
                       }
                       if (bound && !is_counted) {
                           pass.goes_on = within_limit(pass.goes_on, index + 1, *bound);
                       }
                       pass.goes_on = is_always(pass.goes_on, true) ? Value() : pass.goes_on;
                       ends_early |= bool{pass.goes_on};
                       return pass;
                   });
        if (has_rows) {
            const auto passes = results.begin() + std::ssize(initial_);
            for (const Value& stack : ends_early ? Values(passes + 1, results.end()) : Values()) {
                m_.tensors.counts.with(stack, {0, *passes});
            }
            results.erase(passes);
        }
        return results;
    }

    std::optional<Values> unrolled() const {
        Pass pass{initial_, {}, starts_};
        std::vector<Values> stacks(body_.outputs.size() - initial_.size() - 1);
        for (std::int64_t i = 0; i != count_ && !is_always(pass.goes_on, false); ++i) {
            if (i == kMostUnrolled || (trips_ && !count_) || !pass.goes_on.is_known()) {
                return {};
            }
            pass = run(number_of(m_.builder, i), pass.carried);
            for (std::size_t j = 0; j < stacks.size(); ++j) {
                stacks[j].push_back(reshaped(pass.rows[j], unsqueezed(pass.rows[j].shape(), {0})));
            }
        }
        for (const Values& rows : stacks) {
            if (rows.empty()) {
                return {};
            }
            pass.carried.push_back(joined(rows, 0));
        }
        return pass.carried;
    }

private:
    Pass run(const Value& index, const Values& carried) const {
        const auto as_declared = [&](const Value& x, std::size_t input) {
            const std::optional<Shape>& shape =
                m_.tensors.source.tensors[body_.inputs[input]].shape;
            return reshaped(x, Shape(shape && !shape->empty() ? 1 : 0, 1));
        };
        const Values first{as_declared(index, 0),
                           as_declared(number_of(m_.builder, 1, DataType::Bool), 1)};
        const Values results = m_.tensors.call(index_, first + carried);
        return {part(results, 1, 1 + carried.size()),
                m_.tensors.only_tensors(part(results, 1 + carried.size(), results.size())),
                condition_of(results[0])};
    }

    Value within_limit(const Value& goes_on, const Value& next, std::int64_t bound) const {
        const Value more =
            trips_ ? compare("logical_and", goes_on, compare("less", next, trips_)) : goes_on;
        const Value fits = compare("logical_or", compare("less", next, next.whole(bound)),
                                   apply("logical_not", {more}));
        return apply(
            "require", {more, fits},
            {{"message",
              fmt::format("the loop takes more than {} passes; raise the option loop_limit",
                          bound)}});
    }

    const Mapping& m_;
    BodyIndex index_;
    const Body& body_;
    Values initial_;
    Value trips_;
    std::optional<std::int64_t> count_;
    Value starts_;
};

Value loop(Mapping& m) {
    const Loop parts(m);
    return m.give(roll_or_unroll(
        m.tensors, [&] { return parts.rolled(); }, [&] { return parts.unrolled(); }));
}

Integers with_axis_first(std::int64_t axis, std::size_t rank) {
    Integers order = sequence(static_cast<std::int64_t>(rank));
    const auto chosen = order.begin() + static_cast<std::ptrdiff_t>(resolve_axis(axis, rank));
    std::rotate(order.begin(), chosen, chosen + 1);
    return order;
}

Value scan_sequences(Mapping& m) {
    refuse_if(m.opset < 9, "the batches of opset 8");
    const Values inputs = m.all_inputs();
    const std::int64_t scanned = m.integer("num_scan_inputs");
    expect(scanned > 0 && scanned <= std::ssize(inputs), "it scans {} of {} inputs", scanned,
           inputs.size());
    const std::size_t states = inputs.size() - scanned;
    const auto entry = [&](std::string_view name, std::size_t index) {
        const Integers all = m.integers(name, Integers());
        expect(all.empty() || index < all.size(), "its {} are too few", name);
        return all.empty() ? 0 : all[index];
    };

    Values sequences = part(inputs, states, inputs.size());
    for (std::size_t i = 0; i < sequences.size(); ++i) {
        const Value x = transposed(
            sequences[i], with_axis_first(entry("scan_input_axes", i), sequences[i].rank()));
        sequences[i] = entry("scan_input_directions", i) != 0 ? reversed(x, 0) : x;
    }
    Values results =
        scan(sequences, part(inputs, 0, states), [&](const Values& rows, const Values& carried) {
            const Values given =
                m.tensors.only_tensors(m.tensors.call(m.body("body"), carried + rows));
            expect(given.size() >= states, "its body gives {} of {} states", given.size(), states);
            return Pass{part(given, 0, states), part(given, states, given.size())};
        });
    for (std::size_t i = 0; i < results.size() - states; ++i) {
        Value& x = results[states + i];
        x = entry("scan_output_directions", i) != 0 ? reversed(x, 0) : x;
        x = transposed(x, inverse(with_axis_first(entry("scan_output_axes", i), x.rank())));
    }
    return m.give(results);
}

}  // namespace

Mappers control_mappers() {
    return {
        {"If", conditional, "else_branch then_branch"},
        {"Loop", loop, "body", FloatInputs::OfAnyTypes},
        {"Scan", scan_sequences,
         "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
         "scan_output_directions",
         FloatInputs::OfAnyTypes},
    };
}

}  // namespace npu::umd::onnx
