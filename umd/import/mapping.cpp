// SPDX-License-Identifier: MIT
#include "umd/import/mapping.hpp"

namespace npu::umd {
namespace {

// More values than any shape, padding or list of sizes has.
constexpr std::int64_t kMaxKnownValues = 1 << 16;
constexpr std::int64_t kMaxKnownValue = std::int64_t{1} << 40;

Integers bounded(Integers values, std::int64_t bound) {
    for (std::int64_t& value : values) {
        value = std::clamp(value, -bound, bound);
    }
    return values;
}

bool is_present(const SourceIndices& indices, std::size_t index) {
    return index < indices.size() && indices[index] != kNoTensor;
}

Tensor described(const Tensors& tensors, const SourceIndices& indices, std::size_t index,
                 std::string_view what) {
    expect(is_present(indices, index), "its {} {} is missing", what, index);
    const SourceTensor& tensor = tensors.source.tensors[indices[index]];
    return within("tensor", tensor.name, [&] { return tensors.decode(tensor); });
}

}  // namespace

bool OperatorMapping::has_input(std::size_t index) const {
    return is_present(op.inputs, index);
}

Value OperatorMapping::in(std::size_t index) const {
    expect(has_input(index), "its input {} is missing", index);
    return index < replaced_inputs.size() ? replaced_inputs[index]
                                          : tensors.value_of(op.inputs[index]);
}

Values OperatorMapping::all_inputs() const {
    Values inputs{in(0)};
    while (inputs.size() < op.inputs.size()) {
        inputs.push_back(in(inputs.size()));
    }
    return inputs;
}

bool OperatorMapping::has_output(std::size_t index) const {
    return is_present(op.outputs, index) && tensors.is_read[op.outputs[index]];
}

const Tensor& OperatorMapping::output(std::size_t index) const {
    if (!decoded_outputs.contains(index)) {
        decoded_outputs.emplace(index, described(tensors, op.outputs, index, "output"));
    }
    return decoded_outputs.at(index);
}

Tensor OperatorMapping::intermediate(std::size_t index) const {
    return described(tensors, op.intermediates, index, "intermediate tensor");
}

Value OperatorMapping::give(const Values& outputs) {
    if (outputs.empty()) {
        return {};
    }
    further_outputs.assign(outputs.begin() + 1, outputs.end());
    return outputs[0];
}

Value OperatorMapping::known(std::size_t index) const {
    if (!in(index).is_known()) {
        fail(ErrorKind::Unsupported,
             "its input '{}' is known only at run time, but decides a shape or what is computed",
             tensors.source.tensors[op.inputs[index]].name);
    }
    return in(index);
}

Integers OperatorMapping::values(std::size_t index) const {
    expect(known(index).count() <= kMaxKnownValues, "its input {} is not a short list", index);
    return bounded(in(index).integers(), kMaxKnownValue);
}

Integers OperatorMapping::values(std::string_view name) const {
    return bounded(attribute<Integers>(name), kMaxKnownValue);
}

std::int64_t OperatorMapping::value(std::size_t index) const {
    const Integers all = values(index);
    expect(all.size() == 1, "its input {} has {} values in place of one", index, all.size());
    return all[0];
}

std::int64_t OperatorMapping::integer(std::string_view name,
                                      std::optional<std::int64_t> fallback) const {
    return std::clamp<std::int64_t>(attribute(name, fallback), INT32_MIN, INT32_MAX);
}

Integers OperatorMapping::integers(std::string_view name, std::optional<Integers> fallback) const {
    return bounded(attribute(name, std::move(fallback)), INT32_MAX);
}

float OperatorMapping::real(std::string_view name, float fallback) const {
    return static_cast<float>(attribute<double>(name, fallback));
}

std::string OperatorMapping::text(std::string_view name, std::string fallback) const {
    return attribute<std::string>(name, std::move(fallback));
}

BodyIndex OperatorMapping::body(std::string_view name) const {
    const auto index = attribute<BodyIndex>(name);
    expect(index.number < tensors.source.bodies.size(), "its {} does not exist", name);
    return index;
}

std::size_t OperatorMapping::axis(std::optional<std::int64_t> fallback) const {
    return resolve_axis(integer("axis", fallback), in().rank());
}

bool is_among(std::string_view word, std::string_view words) {
    for (std::size_t at = words.find(word); at != words.npos; at = words.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) {
            return true;
        }
    }
    return false;
}

std::map<std::string_view, Mapper> by_kind(std::initializer_list<Mappers> families) {
    std::map<std::string_view, Mapper> table;
    for (const Mappers& family : families) {
        for (const Mapper& mapper : family) {
            table.emplace(mapper.kind, mapper);
        }
    }
    return table;
}

}  // namespace npu::umd
