// SPDX-License-Identifier: MIT
// The one way from a source to a graph, whatever its dialect.
#include "umd/import/mapping.hpp"

namespace npu::umd {
namespace {

// No one choice suits every model.
constexpr Guess kGuesses[] = {{1, 64}, {1, 1}, {1, 224}, {1, 256}, {64, 64}};

SourceIndices chosen_outputs(const Source& source, const std::vector<std::string>& names) {
    SourceIndices outputs = names.empty() ? source.outputs : SourceIndices();
    for (const std::string& name : names) {
        const auto found = std::ranges::find(source.tensors, name, &SourceTensor::name);
        expect(found != source.tensors.end(), "the model has no tensor '{}' to use as an output",
               name);
        outputs.push_back(static_cast<SourceIndex>(found - source.tensors.begin()));
    }
    if (outputs.empty()) {
        fail(ErrorKind::InvalidModel, "the model has no outputs");
    }
    return outputs;
}

// Names every kind that has no mapping at once, so that nobody finds them one run at a time.
void refuse_unmapped(const Source& source, const std::vector<std::size_t>& operators) {
    std::set<std::string_view> kinds;
    std::string list;
    for (const std::size_t i : operators) {
        const std::string& kind = source.operators[i].kind;
        if (!source.dialect->mappers.contains(kind) && kinds.insert(kind).second) {
            list += fmt::format("{}{} (node {})", list.empty() ? "" : ", ", kind, i);
        }
    }
    if (!kinds.empty()) {
        fail(ErrorKind::Unsupported, "unsupported operator{} {}; {}", kinds.size() > 1 ? "s" : "",
             list, source.dialect->advise(source, kinds));
    }
}

class Translator {
public:
    Translator(const Source& source, const ImportOptions& options, std::optional<Guess> guess = {})
        : source_(source),
          goes_on_(options.keep_unsupported),
          tensors_(source, builder_, options, guess) {}

    Graph translate(const SourceIndices& outputs) &&;
    std::vector<Verdict> check();
    bool has_guessed() const { return tensors_.has_guessed(); }

private:
    // Gives the reason for a failure, if the translation is to go on past those.
    template <typename Body>
    std::optional<std::string> attempt(Body body) const {
        try {
            body();
            return {};
        } catch (const Error& error) {
            if (!goes_on_) {
                throw;
            }
            return error.what();
        }
    }

    std::vector<std::size_t> needed_operators(const SourceIndices& outputs);
    Value declare(SourceIndex index, TensorRole role);
    void add_inputs();
    void map(const SourceOperator& op);
    Verdict add_operator(std::size_t index);
    void add_output(SourceIndex index);
    void add_refusal(std::string name, std::vector<TensorId> outputs, const std::string& reason);

    const Source& source_;
    bool goes_on_;
    Graph graph_;
    Builder builder_{graph_};
    Tensors tensors_;
};

// An operator without outputs is there for its effect, so it counts as needed.
std::vector<std::size_t> Translator::needed_operators(const SourceIndices& outputs) {
    const auto is_read = [&](SourceIndex i) { return i != kNoTensor && tensors_.is_read[i]; };
    const auto note_read = [&](const SourceIndices& indices) {
        for (const SourceIndex index : indices) {
            if (index != kNoTensor) {
                tensors_.is_read[index] = true;
            }
        }
    };
    note_read(outputs);
    std::vector<std::size_t> needed;
    for (std::size_t i = source_.operators.size(); i-- > 0;) {
        const SourceOperator& op = source_.operators[i];
        if (goes_on_ || op.outputs.empty() || std::ranges::any_of(op.outputs, is_read)) {
            note_read(op.inputs);
            needed.push_back(i);
        }
    }
    std::ranges::reverse(needed);
    return needed;
}

// Gives nothing if the tensor has a value already, or can have none.
Value Translator::declare(SourceIndex index, TensorRole role) {
    Value value;
    if (index == kNoTensor || tensors_.has_value(index)) {
        return value;
    }
    if (const auto reason = attempt([&] { value = tensors_.declare(index, role); })) {
        tensors_.problems[index] =
            source_.tensors[index].shape ? *reason : "it is no tensor of a known rank";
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
    if (mapper == source_.dialect->mappers.end()) {
        fail(ErrorKind::Unsupported, "the operator {} is not supported", op.kind);
    }
    OperatorMapping m{op, tensors_};
    Values outputs{source_.dialect->map(mapper->second, m)};
    outputs.insert(outputs.end(), m.further_outputs.begin(), m.further_outputs.end());
    for (std::size_t i = outputs.size(); i < op.outputs.size(); ++i) {
        refuse_if(m.has_output(i), fmt::format("its output {}", i));
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (m.has_output(i)) {
            tensors_.define(op.outputs[i], outputs[i]);
        }
    }
}

// A refused one's outputs are as the source describes them, so that later ones can be judged.
Verdict Translator::add_operator(std::size_t index) {
    const SourceOperator& op = source_.operators[index];
    const std::string numbered = fmt::format("{} #{}", op.kind, index);
    const std::string& name = op.name.empty() ? numbered : op.name;
    builder_.set_name(name);
    const auto reason =
        within("node " + numbered, op.name, [&] { return attempt([&] { map(op); }); });
    if (!reason) {
        return {name, {Placement::Device, ""}};
    }
    std::vector<TensorId> outputs;
    for (const SourceIndex output : op.outputs) {
        if (const Value value = declare(output, TensorRole::Intermediate)) {
            outputs.push_back(value.id());
        }
    }
    add_refusal(name, std::move(outputs), *reason);
    return {name, {Placement::Unsupported, *reason}};
}

void Translator::add_output(SourceIndex index) {
    const SourceTensor& tensor = source_.tensors[index];
    const std::string name = "output " + tensor.name;
    builder_.set_name(name);
    const auto reason = attempt([&] {
        const Value value = tensors_.value_of(index);
        if (source_.dialect->describes_exactly && tensor.type != 0) {
            const DataType declared = tensors_.decode(tensor).type;
            expect(declared == value.type(), "it is declared as {}, but computed as {}",
                   name_of(declared), name_of(value.type()));
        }
        builder_.add_output(value, tensor.name);
    });
    if (reason) {
        add_refusal(name, {builder_.add_tensor({{tensor.name, TensorRole::Output}}).id()}, *reason);
    }
}

void Translator::add_refusal(std::string name, std::vector<TensorId> outputs,
                             const std::string& reason) {
    builder_.add_node(
        {std::string(kRefusal), std::move(name), {}, std::move(outputs), {{"reason", reason}}});
}

Graph Translator::translate(const SourceIndices& outputs) && {
    const std::vector<std::size_t> operators = needed_operators(outputs);
    if (!goes_on_) {
        refuse_unmapped(source_, operators);
    }
    add_inputs();
    for (const std::size_t index : operators) {
        add_operator(index);
    }
    for (const SourceIndex index : outputs) {
        within("output", source_.tensors[index].name, [&] { add_output(index); });
    }
    builder_.finish();
    return std::move(graph_);
}

std::vector<Verdict> Translator::check() {
    add_inputs();
    std::vector<Verdict> verdicts;
    std::vector<std::size_t> operator_of_node;
    for (const std::size_t index : needed_operators(source_.outputs)) {
        verdicts.push_back(add_operator(index));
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

std::ptrdiff_t refusals(const std::vector<Verdict>& verdicts) {
    return std::ranges::count(verdicts, Placement::Unsupported,
                              [](const Verdict& verdict) { return verdict.support.placement; });
}

}  // namespace

Graph translate(const Source& source, const ImportOptions& options) {
    return Translator(source, options).translate(chosen_outputs(source, options.outputs));
}

std::vector<Verdict> check(const Source& source) {
    std::vector<Verdict> best;
    for (const Guess guess : kGuesses) {
        Translator translator(source, {.keep_unsupported = true}, guess);
        std::vector<Verdict> verdicts = translator.check();
        if (best.empty() || refusals(verdicts) < refusals(best)) {
            best = std::move(verdicts);
        }
        if (!translator.has_guessed() || refusals(best) == 0) {
            break;
        }
    }
    return best;
}

}  // namespace npu::umd
