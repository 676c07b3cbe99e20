// SPDX-License-Identifier: MIT
// Subgraphs that operators call, and resource variables, which become states.
#include <algorithm>

#include "umd/import/control.hpp"
#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

constexpr std::int64_t kResource = 13;

bool is_handle(const Mapping& m, SourceIndex index) {
    return index != kNoTensor && m.tensors.source.tensors[index].type == kResource;
}

// Stored values pass between subgraphs as they are, and each side has its own scales for them.
Values call(const Mapping& m, BodyIndex index, Values values) {
    const Source& source = m.tensors.source;
    const SourceIndices& inputs = source.bodies[index.number].inputs;
    for (std::size_t i = 0; i < std::min(values.size(), inputs.size()); ++i) {
        if (!is_handle(m, inputs[i])) {
            values[i] =
                relabelled(values[i], m.tensors.decode(source.tensors[inputs[i]]).quantization);
        }
    }
    values = m.tensors.call(index, values);
    for (Value& x : values) {
        x = relabelled(snapshot(x), {});
    }
    return values;
}

Values inputs_from(const Mapping& m, std::size_t first) {
    Values values;
    for (std::size_t i = first; i < m.op.inputs.size(); ++i) {
        values.push_back(relabelled(snapshot(m.in(i)), {}));
    }
    return values;
}

Value give_results(Mapping& m, Values results) {
    expect(results.size() == m.op.outputs.size(), "it has {} outputs for {} results",
           m.op.outputs.size(), results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
        if (m.has_output(i) && !is_handle(m, m.op.outputs[i])) {
            results[i] = finish_as(m, results[i], results[i].shape(), i);
        }
    }
    return m.give(results);
}

Value map_if(Mapping& m) {
    refuse_if(std::ranges::any_of(m.op.outputs, std::bind_front(is_handle, std::cref(m))),
              "a choice between variables");
    const Values inputs = inputs_from(m, 1);
    const auto side = [&](std::string_view name) -> Side {
        return [&, body = m.body(name)] { return call(m, body, inputs); };
    };
    return give_results(m, choose_side(m.tensors, condition_of(m.in()), side("then_subgraph_index"),
                                       side("else_subgraph_index")));
}

// The converter names what a subgraph computes, such as attention, for runtimes that have a kernel
// for it. The passes find that in its parts.
Value map_composite(Mapping& m) {
    return give_results(m, call(m, m.body("decomposition_subgraph_index"), inputs_from(m, 0)));
}

Value map_while(Mapping& m) {
    const BodyIndex index = m.body("body_subgraph_index");
    const Body& body = m.tensors.source.bodies[index.number];
    const Values initial = inputs_from(m, 0);
    expect(body.inputs.size() == initial.size() && body.outputs.size() == initial.size(),
           "its body does not fit its {} values", initial.size());
    const auto goes_on = [&](const Values& values) {
        const Values results = call(m, m.body("cond_subgraph_index"), values);
        expect(results.size() == 1, "its condition has {} results", results.size());
        return condition_of(results[0]);
    };

    // Converters pass the weights through the loop too. What never changes is not carried.
    std::vector<std::size_t> changing;
    for (std::size_t i = 0; i < initial.size(); ++i) {
        if (body.inputs[i] != body.outputs[i]) {
            refuse_if(is_handle(m, body.inputs[i]), "a choice between variables");
            changing.push_back(i);
        }
    }
    const auto carried_of = [&](const Values& all) {
        Values carried(changing.size());
        std::ranges::transform(changing, carried.begin(), [&](std::size_t i) { return all[i]; });
        return carried;
    };
    const auto all_of = [&](const Values& carried) {
        Values all = initial;
        for (std::size_t i = 0; i < changing.size(); ++i) {
            all[changing[i]] = carried[i];
        }
        return all;
    };
    const auto rolled = [&] {
        return all_of(
            repeat(m.builder, {}, carried_of(initial), [&](const Value&, const Values& carried) {
                leave_unless(goes_on(all_of(carried)));
                return Pass{carried_of(call(m, index, all_of(carried)))};
            }));
    };
    const auto unrolled = [&]() -> std::optional<Values> {
        Values values = initial;
        for (std::int64_t pass = 0; pass <= kMostUnrolled; ++pass) {
            if (const Value condition = goes_on(values); !is_always(condition, true)) {
                return condition.is_known() ? std::optional(values) : std::nullopt;
            }
            values = call(m, index, values);
        }
        return {};
    };
    return give_results(m, roll_or_unroll(m.tensors, rolled, unrolled));
}

// The first operator that uses a variable gives it its shape.
Value state_named(const Mapping& m, const std::string& name, DataType type, const Shape& shape) {
    if (!m.tensors.variables.contains(name)) {
        m.tensors.variables.emplace(name,
                                    m.builder.add_tensor({{name, TensorRole::State, type, shape}}));
    }
    return m.tensors.variables.at(name);
}

Value map_call_once(Mapping& m) {
    const BodyIndex body = m.body("init_subgraph_index");
    const Value done =
        state_named(m, fmt::format("subgraph {} has run", body.number), DataType::Bool, {});
    m.builder.add("if", {apply("logical_not", {done})});
    call(m, body, {});
    m.builder.store(done.whole(1), done);
    m.builder.add("end", {});
    return {};
}

// A handle is a constant that has no elements, and the variable's name.
Value map_var_handle(Mapping& m) {
    const std::string container = m.text("container", "");
    const std::string name = (container.empty() ? "" : container + ":") + m.text("shared_name", "");
    return m.builder.add_tensor({{name, TensorRole::Constant, DataType::Int32, {0}}});
}

Value variable_of(const Mapping& m, const TensorInfo& like) {
    refuse_if(!m.in().tensor().is_constant() || !is_handle(m, m.op.inputs[0]),
              "a variable that VAR_HANDLE does not name");
    return state_named(m, m.in().tensor().name, like.type, like.shape);
}

Value map_read(Mapping& m) {
    return finish_as(m, variable_of(m, m.output()));
}

Value map_assign(Mapping& m) {
    const Value state = variable_of(m, m.in(1).tensor());
    refuse_if(state.shape() != m.shape(1) || state.type() != m.in(1).type(),
              "a variable whose shape or type changes");
    m.builder.store(m.in(1), state);
    return {};
}

}  // namespace

Mappers control_mappers() {
    return {
        {"ASSIGN_VARIABLE", map_assign},
        {"CALL_ONCE", map_call_once},
        {"IF", map_if},
        {"READ_VARIABLE", map_read},
        {"STABLEHLO_COMPOSITE", map_composite},
        {"VAR_HANDLE", map_var_handle},
        {"WHILE", map_while},
    };
}

}  // namespace npu::umd::tflite
