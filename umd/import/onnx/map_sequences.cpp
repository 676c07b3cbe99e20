// SPDX-License-Identifier: MIT
// Sequences and optional values. The graph has neither, so the importer keeps track of them itself,
// and only their tensors reach the device.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

// Each operator reads a whole sequence, so this bounds the time that a model can take.
constexpr std::size_t kMostElements = 4096;

Value stand_in(const Mapping& m, const Values& elements, Tensors::Holder holder) {
    refuse_if(elements.size() > kMostElements, "so long a sequence");
    Integers ids;
    for (const Value& x : m.tensors.only_tensors(elements)) {
        expect(x.type() == elements[0].type(), "its sequence has both {} and {}",
               name_of(elements[0].type()), name_of(x.type()));
        ids.push_back(x.id());
    }
    const Value list = m.builder.integers(ids, DataType::Int32);
    m.tensors.holders.emplace(list.id(), holder);
    return list;
}

Value sequence_of(const Mapping& m, const Values& elements) {
    return stand_in(m, elements, Tensors::Holder::Sequence);
}

bool holds(const Mapping& m, std::size_t index, Tensors::Holder holder) {
    const auto found = m.tensors.holders.find(m.in(index).id());
    return found != m.tensors.holders.end() && found->second == holder;
}

Values elements_of(const Mapping& m, std::size_t index = 0) {
    expect(holds(m, index, Tensors::Holder::Sequence), "its input {} is no sequence", index);
    Values elements;
    for (const std::int64_t id : m.in(index).integers()) {
        elements.emplace_back(m.builder, static_cast<TensorId>(id));
    }
    return elements;
}

Value tensor_in(const Mapping& m, std::size_t index) {
    return m.tensors.only_tensors({m.in(index)})[0];
}

// An input that is a position among `count` elements, up to `last`, which is also its default.
std::int64_t position(const Mapping& m, std::size_t index, std::int64_t count, std::int64_t last) {
    const std::int64_t given = m.has_input(index) && tensor_in(m, index) ? number(m, index) : last;
    expect(given >= -count && given <= last, "a sequence of {} has no position {}", count, given);
    return given < 0 ? given + count : given;
}

Value stacked(Values elements, std::int64_t axis) {
    const Shape shape = elements[0].shape();
    for (Value& x : elements) {
        expect(x.shape() == shape, "it stacks the shapes {} and {}", shape, x.shape());
        x = reshaped(x, unsqueezed(shape, {axis}));
    }
    return joined(elements, resolve_axis(axis, shape.size() + 1));
}

Value element(Mapping& m) {
    const Values all = elements_of(m);
    const Value place = tensor_in(m, 1);
    const auto is_alike = [&](const Value& x) { return x.shape() == all[0].shape(); };
    if (place.is_known() || place.count() != 1 || all.empty() ||
        !std::ranges::all_of(all, is_alike)) {
        return all[position(m, 1, std::ssize(all), std::ssize(all) - 1)];
    }
    const Value count = reshaped(m.builder.integers({std::ssize(all)}), {});
    return gathered(stacked(all, 0), 0, apply("wrap_indices", {reshaped(place, {}), count}));
}

Value insert(Mapping& m) {
    Values all = elements_of(m);
    all.insert(all.begin() + position(m, 2, std::ssize(all), std::ssize(all)), m.in(1));
    return sequence_of(m, all);
}

Value erase(Mapping& m) {
    Values all = elements_of(m);
    all.erase(all.begin() + position(m, 1, std::ssize(all), std::ssize(all) - 1));
    return sequence_of(m, all);
}

Value length(Mapping& m) {
    return reshaped(m.builder.integers({std::ssize(elements_of(m))}), {});
}

Value concatenate(Mapping& m) {
    const Values all = elements_of(m);
    expect(!all.empty(), "its sequence is empty");
    const std::int64_t axis = m.integer("axis");
    return m.flag("new_axis") ? stacked(all, axis) : joined(all, resolve_axis(axis, all[0].rank()));
}

Value split_up(Mapping& m) {
    const std::size_t axis = m.axis(0);
    const std::int64_t extent = m.shape()[axis];
    Integers sizes = m.has_input(1) ? list(m, 1) : Integers{1};
    if (!m.has_input(1) || m.in(1).rank() == 0) {
        const std::int64_t each = sizes[0];
        expect(each > 0, "its parts have the size {}", each);
        sizes = range(0, extent, each);
        for (std::int64_t& size : sizes) {
            size = std::min(extent - size, each);
        }
    }
    Values parts = split(m.in(), axis, sizes);
    if (!m.has_input(1) && m.integer("keepdims", 1) == 0) {
        for (Value& x : parts) {
            x = reshaped(x, squeezed(x.shape(), {m.integer("axis", 0)}));
        }
    }
    return sequence_of(m, parts);
}

// An input that is a tensor goes to every call as it is.
Value map_each(Mapping& m) {
    const std::size_t count = elements_of(m).size();
    refuse_if(count * std::max(m.op.inputs.size(), m.op.outputs.size()) > 4 * kMostElements,
              "so many elements");
    std::vector<Values> calls(count);
    for (std::size_t j = 0; j < m.op.inputs.size(); ++j) {
        const Values all = holds(m, j, Tensors::Holder::Sequence) ? elements_of(m, j)
                                                                  : Values(count, tensor_in(m, j));
        expect(all.size() == count, "its sequences have {} and {} elements", count, all.size());
        for (std::size_t i = 0; i < count; ++i) {
            calls[i].push_back(all[i]);
        }
    }
    std::vector<Values> columns(m.op.outputs.size());
    for (const Values& inputs : calls) {
        const Values results = m.tensors.call(m.body("body"), inputs);
        expect(results.size() == columns.size(), "its body gives {} of {} values", results.size(),
               columns.size());
        for (std::size_t j = 0; j < columns.size(); ++j) {
            columns[j].push_back(results[j]);
        }
    }
    Values outputs;
    for (const Values& column : columns) {
        outputs.push_back(sequence_of(m, column));
    }
    return m.give(outputs);
}

// An optional value that is present is just its content.
Value optional(Mapping& m) {
    return m.has_input(0) ? m.in() : stand_in(m, {}, Tensors::Holder::Absent);
}

bool is_present(const Mapping& m) {
    return m.has_input(0) && !holds(m, 0, Tensors::Holder::Absent);
}

Value has_content(Mapping& m) {
    return reshaped(m.builder.integers({is_present(m) ? 1 : 0}, DataType::Bool), {});
}

Value content(Mapping& m) {
    expect(is_present(m), "its input is absent");
    return m.in();
}

}  // namespace

Mappers sequence_mappers() {
    Mappers mappers{
        {"ConcatFromSequence", concatenate, "axis new_axis"},
        {"Optional", optional, "type"},
        {"OptionalGetElement", content},
        {"OptionalHasElement", has_content},
        {"SequenceAt", element},
        {"SequenceConstruct", [](Mapping& m) { return sequence_of(m, m.all_inputs()); }},
        {"SequenceEmpty", [](Mapping& m) { return sequence_of(m, {}); }, "dtype"},
        {"SequenceErase", erase},
        {"SequenceInsert", insert},
        {"SequenceLength", length},
        {"SequenceMap", map_each, "body", FloatInputs::OfAnyTypes},
        {"SplitToSequence", split_up, "axis keepdims"},
    };
    // A runtime may cut its model anywhere, and could pass nothing but tensors across the cut.
    for (Mapper& mapper : mappers) {
        mapper.map = [map = std::move(mapper.map)](Mapping& m) {
            refuse_if(m.tensors.source.is_from_runtime,
                      "a sequence or an optional value in a runtime's model");
            return map(m);
        };
    }
    return mappers;
}

}  // namespace npu::umd::onnx
