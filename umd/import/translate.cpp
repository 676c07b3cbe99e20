// SPDX-License-Identifier: MIT
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "umd/graph/shapes.hpp"
#include "umd/import/custom.hpp"
#include "umd/import/translator.hpp"

namespace npu::umd {
namespace {

// A body may call itself, or call another twice at each level.
constexpr int kMaxDepth = 32;
constexpr std::size_t kMaxMapped = 10 * kMaxNodes;

// Other bodies may have tensors of the same name.
SourceIndex find_tensor(const Source& source, const Body& body, const std::string& name) {
    for (const SourceOperator& op : body.operators) {
        for (const SourceIndex index : op.outputs) {
            if (index != kNoTensor && source.tensors[index].name == name) {
                return index;
            }
        }
    }
    const auto found = std::ranges::find(source.tensors, name, &SourceTensor::name);
    expect(found != source.tensors.end(), "the model has no tensor '{}' to use as an output", name);
    return static_cast<SourceIndex>(found - source.tensors.begin());
}

SourceIndices chosen_outputs(const Source& source, const Body& body,
                             const std::vector<std::string>& names) {
    SourceIndices outputs = names.empty() ? body.outputs : SourceIndices();
    for (const std::string& name : names) {
        outputs.push_back(find_tensor(source, body, name));
    }
    if (outputs.empty()) {
        fail(ErrorKind::InvalidModel, "the model has no outputs");
    }
    return outputs;
}

// Names every kind that has no mapping at once, so that nobody finds them one run at a time.
void refuse_unmapped(const Source& source, const Graph& graph, const Body& body,
                     const std::vector<std::size_t>& operators) {
    std::set<std::string_view> kinds;
    std::string list;
    std::set<std::string> about_kernels;
    for (const std::size_t i : operators) {
        const std::string& kind = body.operators[i].kind;
        if (!source.dialect->mappers.contains(kind) && !custom_kernel(source, graph, kind) &&
            kinds.insert(kind).second) {
            list += fmt::format("{}{} (node {})", list.empty() ? "" : ", ", kind, i);
            about_kernels.insert(why_no_kernel(source, graph, kind));
        }
    }
    if (!kinds.empty()) {
        // The dialect's advice is for the kinds that no kernel was meant for.
        const std::string general = source.dialect->advise(source, kinds);
        const bool needs_general = about_kernels.erase("") != 0;
        std::vector<std::string> advice(about_kernels.begin(), about_kernels.end());
        if (needs_general) {
            advice.push_back(general);
        }
        fail(ErrorKind::Unsupported, "unsupported operator{} {}; {}", kinds.size() > 1 ? "s" : "",
             list, fmt::join(advice, "; "));
    }
}

// Runs `body`, and says in which operator an Error arose.
template <typename Action>
auto within_operator(const SourceOperator& op, std::size_t index, Action action) {
    try {
        return action();
    } catch (const Error&) {
        return within(fmt::format("node {} #{}", op.kind, index), op.name,
                      []() -> decltype(action()) { throw; });
    }
}

// The tensors of a body have values only while it is being mapped.
class Scope {
public:
    Scope(Tensors& tensors, const Body& body) : tensors_(tensors) {
        std::ranges::for_each(body.inputs, [&](SourceIndex index) { clear(index); });
        for (const SourceOperator& op : body.operators) {
            std::ranges::for_each(op.outputs, [&](SourceIndex index) { clear(index); });
        }
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
        for (auto each = outside_.rbegin(); each != outside_.rend(); ++each) {
            tensors_.rebind(each->first, each->second);
        }
    }

private:
    void clear(SourceIndex index) {
        if (index != kNoTensor) {
            outside_.emplace_back(index, tensors_.rebind(index, {}));
        }
    }

    Tensors& tensors_;
    std::vector<std::pair<SourceIndex, Value>> outside_;
};

}  // namespace

Translator::Translator(const Source& source, const ImportOptions& options,
                       std::optional<Guess> guess)
    : source_(source),
      entry_(entry_of(source, options.signature)),
      goes_on_(options.keep_unsupported),
      tensors_(source, entry_, builder_, options, guess) {
    tensors_.call = std::bind_front(&Translator::call, this);
    graph_.kernels = source.kernels;
    for (const auto& library : options.kernels) {
        add_library(graph_.kernels, library);
    }
}

// An operator without outputs is there for its effect, so it counts as needed.
Translator::Needs Translator::needs_of(const Body& body, const SourceIndices& outputs, int depth) {
    const auto is_read = [&](SourceIndex i) { return i != kNoTensor && tensors_.is_read[i]; };
    const auto note_read = [&](const SourceIndices& indices) {
        for (const SourceIndex index : indices) {
            if (index != kNoTensor) {
                tensors_.is_read[index] = true;
            }
        }
    };
    note_read(outputs);
    Needs needs;
    for (std::size_t i = body.operators.size(); i-- > 0;) {
        const SourceOperator& op = body.operators[i];
        bool has_effect = op.outputs.empty();
        for (const auto& [name, value] : op.attributes) {
            const auto* inner = std::get_if<BodyIndex>(&value);
            has_effect |= inner != nullptr && needs_of(*inner, depth + 1).has_effect;
        }
        if ((goes_on_ && depth == 0) || has_effect || std::ranges::any_of(op.outputs, is_read)) {
            note_read(op.inputs);
            needs.operators.push_back(i);
            needs.has_effect |= has_effect;
        }
    }
    std::ranges::reverse(needs.operators);
    return needs;
}

const Translator::Needs& Translator::needs_of(BodyIndex index, int depth) {
    const auto [entry, is_new] = needs_.try_emplace(index.number);
    if (is_new && index.number < source_.bodies.size()) {
        refuse_if(depth > kMaxDepth, "bodies that are nested so deeply");
        const Body& body = source_.bodies[index.number];
        entry->second = needs_of(body, body.outputs, depth);
    }
    return entry->second;
}

// Gives nothing if the tensor has a value already, or can have none.
Value Translator::declare(SourceIndex index, TensorRole role) {
    Value value;
    if (index == kNoTensor || tensors_.has_value(index)) {
        return value;
    }
    if (const auto error = attempt([&] { value = tensors_.declare(index, role); })) {
        tensors_.problems[index] =
            source_.tensors[index].shape ? error->what() : "it is no tensor of a known rank";
    }
    return value;
}

void Translator::add_inputs() {
    for (const SourceIndex index : tensors_.inputs) {
        within("input", source_.tensors[index].name, [&] { declare(index, TensorRole::Input); });
    }
}

void Translator::map(const SourceOperator& op) {
    const auto mapper = source_.dialect->mappers.find(op.kind);
    const CoreKernel* kernel = mapper == source_.dialect->mappers.end()
                                   ? custom_kernel(source_, graph_, op.kind)
                                   : nullptr;
    if (mapper == source_.dialect->mappers.end() && kernel == nullptr) {
        const std::string why = why_no_kernel(source_, graph_, op.kind);
        fail(ErrorKind::Unsupported, "the operator {} is not supported{}{}", op.kind,
             why.empty() ? "" : "; ", why);
    }
    refuse_if(++mapped_ > kMaxMapped, "so many operators");
    OperatorMapping m{op, tensors_};
    const bool is_counted = std::ranges::any_of(op.inputs, [&](SourceIndex index) {
        return index != kNoTensor && tensors_.has_value(index) &&
               tensors_.counts.of(tensors_.value_of(index));
    });
    refuse_if(is_counted && !source_.dialect->follows_counts(m), kCountedInput);

    if (kernel != nullptr && !tensors_.holders.empty()) {
        tensors_.only_tensors(m.all_inputs());
    }

    const Builder::Mark start = builder_.mark();
    Values outputs{kernel != nullptr ? map_custom(m, *kernel)
                                     : source_.dialect->map(mapper->second, m)};
    outputs.insert(outputs.end(), m.further_outputs.begin(), m.further_outputs.end());
    outputs.resize(op.outputs.size());
    for (const Node& node : builder_.nodes_since(is_counted ? start : builder_.mark())) {
        tensors_.counts.follow({builder_, node});
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (m.has_output(i) && !outputs[i]) {
            refuse_if(true, fmt::format("its output {}", i));
        }
        refuse_if(is_counted && m.has_output(i) && !tensors_.counts.of(outputs[i]), kCountedInput);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (m.has_output(i)) {
            tensors_.define(op.outputs[i], outputs[i]);
        }
    }
}

Values Translator::call(BodyIndex index, const Values& inputs) {
    const Body& body = source_.bodies[index.number];
    expect(inputs.size() == body.inputs.size(), "its body takes {} values, and is given {}",
           body.inputs.size(), inputs.size());
    refuse_if(depth_ == kMaxDepth, "bodies that are nested so deeply");
    const Scope scope(tensors_, body);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        tensors_.rebind(body.inputs[i], inputs[i]);
    }

    const std::string caller = builder_.name();
    ++depth_;
    try {
        for (const std::size_t i : needs_of(index, depth_).operators) {
            const SourceOperator& op = body.operators[i];
            builder_.set_name(op.name.empty() ? fmt::format("{} / {} #{}", caller, op.kind, i)
                                              : op.name);
            within_operator(op, i, [&] { map(op); });
        }
    } catch (const Error&) {
        --depth_;
        builder_.set_name(caller);
        throw;
    }
    --depth_;
    builder_.set_name(caller);

    Values outputs;
    for (const SourceIndex output : body.outputs) {
        refuse_if(tensors_.counts.of(outputs.emplace_back(tensors_.value_of(output))),
                  "a body whose result has a size that depends on the data");
    }
    return outputs;
}

std::string Translator::begin(const SourceOperator& op, std::size_t index) {
    std::string name = op.name.empty() ? fmt::format("{} #{}", op.kind, index) : op.name;
    builder_.set_name(name);
    return name;
}

// Its outputs are as the source describes them, so that later operators can be judged.
void Translator::refuse(const SourceOperator& op, const std::string& name,
                        const std::string& reason) {
    std::vector<TensorId> outputs;
    for (const SourceIndex output : op.outputs) {
        if (const Value value = declare(output, TensorRole::Intermediate)) {
            outputs.push_back(value.id());
        }
    }
    add_refusal(name, std::move(outputs), reason);
}

// The counts come after the model's own.
void Translator::add_outputs(const SourceIndices& outputs) {
    std::vector<std::pair<Value, std::string>> extents;
    const auto add = [&](const SourceTensor& tensor, const Value& value) {
        if (source_.dialect->describes_exactly && tensor.type != 0) {
            const DataType declared = tensors_.decode(tensor).type;
            expect(declared == value.type(), "it is declared as {}, but computed as {}",
                   name_of(declared), name_of(value.type()));
        }
        const Count* count = tensors_.counts.of(value);
        Tensor& output = graph_.tensor(
            builder_.add_output(count ? tensors_.counts.packed(value) : value, tensor.name).id());
        if (count != nullptr) {
            output.counted_by = static_cast<std::int32_t>(outputs.size() + extents.size());
            output.counted_axis = static_cast<std::int32_t>(count->axis);
            extents.emplace_back(count->extent, tensor.name + ":count");
        }
    };
    for (const SourceIndex index : outputs) {
        const SourceTensor& tensor = source_.tensors[index];
        const std::string name = "output " + tensor.name;
        builder_.set_name(name);
        const auto error = within("output", tensor.name, [&] {
            return attempt(
                [&] { add(tensor, tensors_.only_tensors({tensors_.value_of(index)})[0]); });
        });
        if (error) {
            add_refusal(name, {builder_.add_tensor({{tensor.name, TensorRole::Output}}).id()},
                        error->what());
        }
    }
    for (const auto& [extent, name] : extents) {
        builder_.add_output(extent, name);
    }
}

void Translator::add_refusal(std::string name, std::vector<TensorId> outputs,
                             const std::string& reason) {
    builder_.add_node(
        {std::string(kRefusal), std::move(name), {}, std::move(outputs), {{"reason", reason}}});
}

Graph Translator::translate(const std::vector<std::string>& output_names) && {
    const SourceIndices outputs = chosen_outputs(source_, entry_, output_names);
    const std::vector<std::size_t> operators = needs_of(entry_, outputs, 0).operators;
    if (!goes_on_) {
        refuse_unmapped(source_, graph_, entry_, operators);
    }
    add_inputs();
    for (const std::size_t index : operators) {
        const SourceOperator& op = entry_.operators[index];
        const std::string name = begin(op, index);
        if (const auto error =
                within_operator(op, index, [&] { return attempt([&] { map(op); }); })) {
            refuse(op, name, error->what());
        }
    }
    add_outputs(outputs);
    builder_.finish();
    return std::move(graph_);
}

Graph translate(const Source& source, const ImportOptions& options) {
    return Translator(source, options).translate(options.outputs);
}

}  // namespace npu::umd
