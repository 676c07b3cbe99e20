// SPDX-License-Identifier: MIT
#include "umd/graph/control.hpp"

#include <algorithm>
#include "umd/common/error.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {
namespace {

Value never(Builder& builder) {
    return reshaped(builder.integers({0}, DataType::Bool), {});
}

// A tensor with no elements has nothing to carry, and stands for itself.
Value variable_for(const Value& x, const Shape& shape) {
    const TensorRole role = element_count(shape) > 0 ? TensorRole::Variable : TensorRole::Constant;
    if (role == TensorRole::Constant && x.tensor().is_constant() && x.shape() == shape) {
        return x;
    }
    return x.builder().add_tensor(
        {{x.builder().name(), role, x.type(), shape, Strides(), x.quantization()}});
}

void assign(const Value& variable, const Value& x, std::string_view between) {
    if (x.shape() != variable.shape() || x.tensor().encoding() != variable.tensor().encoding()) {
        fail(ErrorKind::Unsupported, "{} {}{} to {}{} between its {}, which is not supported",
             kChangingValue, name_of(variable.type()), to_string(variable.shape()),
             name_of(x.type()), to_string(x.shape()), between);
    }
    if (x.count() > 0) {
        x.builder().store(x, variable);
    }
}

Values snapshots(Values variables) {
    std::ranges::transform(variables, variables.begin(), snapshot);
    return variables;
}

}  // namespace

Value snapshot(const Value& state) {
    return state.tensor().is_mutable() ? apply("reshape", {state}, {{"shape", state.shape()}})
                                       : state;
}

void fail_run(Builder& builder, std::string message) {
    const Value no = never(builder);
    builder.store(apply("require", {no, no}, {{"message", std::move(message)}}),
                  variable_for(no, {}));
}

Values branch(const Value& condition, const Arm& if_true, const Arm& if_false) {
    Builder& builder = condition.builder();
    std::optional<Values> variables;
    const auto add_arm = [&](const Arm& arm) {
        const std::optional<Values> results = arm();
        if (results && !variables) {
            variables.emplace();
            for (const Value& x : *results) {
                variables->push_back(variable_for(x, x.shape()));
            }
        }
        if (results) {
            expect(results->size() == variables->size(), "its branches give {} and {} results",
                   variables->size(), results->size());
            for (std::size_t i = 0; i < results->size(); ++i) {
                assign((*variables)[i], (*results)[i], "branches");
            }
        }
    };
    builder.add("if", {condition});
    add_arm(if_true);
    builder.add("else", {});
    add_arm(if_false);
    builder.add("end", {});
    return snapshots(variables.value_or(Values()));
}

Values repeat(Builder& builder, std::optional<std::int64_t> count, const Values& initial,
              const LoopBody& body) {
    Values variables;
    for (const Value& x : initial) {
        assign(variables.emplace_back(variable_for(x, x.shape())), x, "passes");
    }
    Attributes attributes;
    if (count) {
        attributes.set("count", std::max<std::int64_t>(*count, 1));
    }
    const Value index = builder.add("loop", {}, attributes)[0];
    // The body is built even so, for the shapes of its rows.
    if (count == 0) {
        leave_unless(never(builder));
    }
    const Values carried = snapshots(variables);
    const Pass pass = body(index, carried);
    expect(pass.carried.size() == carried.size(), "its body takes {} values and gives {}",
           carried.size(), pass.carried.size());
    refuse_if(!count && !pass.rows.empty(), "collecting the results of a loop that has no bound");

    for (const Value& row : pass.rows) {
        const Value stack = variable_for(row, concatenated({count.value_or(0)}, row.shape()));
        if (stack.count() > 0) {
            builder.update("scatter", {stack, index, row});
        }
        variables.push_back(stack);
    }
    for (std::size_t i = 0; i < carried.size(); ++i) {
        if (pass.carried[i].id() != carried[i].id()) {
            assign(variables[i], pass.carried[i], "passes");
        }
    }
    if (pass.goes_on) {
        leave_unless(pass.goes_on);
    }
    builder.add("end", {});
    return snapshots(variables);
}

void leave_unless(const Value& condition) {
    condition.builder().add("while", {condition});
}

Values scan(const Values& sequences, const Values& initial,
            const std::function<Pass(const Values& rows, const Values& carried)>& body) {
    for (const Value& x : sequences) {
        expect(x.rank() > 0 && x.shape()[0] == sequences[0].shape()[0],
               "its sequences have the shapes {} and {}", to_string(sequences[0].shape()),
               to_string(x.shape()));
    }
    const std::int64_t count = sequences[0].shape()[0];
    const auto rows_at = [&](const Value& index) {
        Values rows;
        for (const Value& x : sequences) {
            const Shape shape = dimensions(x.shape(), 1, x.rank());
            rows.push_back(count == 0 ? broadcast(relabelled(x.scalar(0), x.quantization()), shape)
                           : count == 1 ? reshaped(x, shape)
                                        : gathered(x, 0, index));
        }
        return rows;
    };
    if (count != 1) {
        return repeat(sequences[0].builder(), count, initial,
                      [&](const Value& index, const Values& carried) {
                          return body(rows_at(index), carried);
                      });
    }
    Pass pass = body(rows_at({}), initial);
    for (const Value& row : pass.rows) {
        pass.carried.push_back(reshaped(row, concatenated({1}, row.shape())));
    }
    return pass.carried;
}

}  // namespace npu::umd
