// SPDX-License-Identifier: MIT
#include "umd/import/onnx/translate.hpp"

#include <algorithm>
#include <set>

#include "umd/import/onnx/input_shapes.hpp"
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

// The last version of the operators that the mappings were checked against.
constexpr std::int64_t kNewestOpset = 29;

const Mapper* mapper_of(const SourceNode& node) {
    static const auto table = [] {
        std::map<std::string_view, Mapper> by_type;
        for (const auto family :
             {activation_mappers, arithmetic_mappers, constant_mappers, indexing_mappers,
              layer_mappers, layout_mappers, normalization_mappers, quantization_mappers,
              reduction_mappers, resize_mappers}) {
            for (const Mapper& mapper : family()) {
                by_type.emplace(mapper.type, mapper);
            }
        }
        return by_type;
    }();
    const auto found = table.find(node.type);
    return node.domain.empty() && found != table.end() ? &found->second : nullptr;
}

std::string full_type(const SourceNode& node) {
    return node.domain.empty() ? node.type : node.domain + "." + node.type;
}

// The graph's operators would take a mixture, which ONNX's do not.
void expect_one_float_type(const Mapping& m) {
    std::optional<DataType> seen;
    for (const std::optional<Value>& input : m.inputs) {
        if (input && is_float(input->type())) {
            const DataType first = seen.value_or(input->type());
            expect(first == input->type(), "its inputs are both {} and {}", name_of(first),
                   name_of(input->type()));
            seen = first;
        }
    }
}

// Runs `body`, and says where an Error arose. What the graph calls a caller's mistake is here the
// model's.
template <typename Body>
auto within(const std::string& where, Body body) {
    try {
        return body();
    } catch (const Error& error) {
        fail(error.kind() == ErrorKind::InvalidArgument ? ErrorKind::InvalidModel : error.kind(),
             "{}: {}", where, error.what());
    }
}

class Translator {
public:
    Translator(const Model& model, const ImportOptions& options)
        : model_(model), options_(options), decoder_(options) {
        for (const StoredTensor& tensor : model.initializers) {
            initializers_.emplace(tensor.name, &tensor);
        }
        for (const auto* list : {&model.outputs, &model.intermediates}) {
            for (const Declaration& declaration : *list) {
                declarations_.emplace(declaration.name, &declaration);
            }
        }
    }

    Graph run() &&;

private:
    std::vector<std::string> output_names() const;
    std::vector<std::size_t> needed_nodes(const std::vector<std::string>& outputs);
    void refuse_unmapped(const std::vector<std::size_t>& nodes) const;

    void declare(const Declaration& tensor, TensorRole role, const InputShapes& shapes);
    void define(const std::string& name, const Value& value);
    const Value& value_of(const std::string& name);
    void map(const SourceNode& node);
    void keep_refused(const SourceNode& node, const std::string& reason, const InputShapes& shapes);
    void add_output(const std::string& name);

    const Model& model_;
    const ImportOptions& options_;
    ConstantDecoder decoder_;
    Builder builder_;
    std::map<std::string, const StoredTensor*> initializers_;
    std::map<std::string, const Declaration*> declarations_;
    std::set<std::string_view> read_;
    std::map<std::string, Value> values_;
    std::map<std::string, std::string> problems_;  // with keep_unsupported: why there is no value
};

std::vector<std::string> Translator::output_names() const {
    for (const std::string& name : options_.outputs) {
        const auto writes = [&](const SourceNode& node) {
            return std::ranges::count(node.outputs, name) != 0;
        };
        if (!initializers_.contains(name) && std::ranges::none_of(model_.nodes, writes) &&
            std::ranges::count(model_.inputs, name, &Declaration::name) == 0) {
            fail(ErrorKind::InvalidArgument, "the model has no tensor '{}' to use as an output",
                 name);
        }
    }
    std::vector<std::string> names = options_.outputs;
    for (std::size_t i = 0; options_.outputs.empty() && i < model_.outputs.size(); ++i) {
        names.push_back(model_.outputs[i].name);
    }
    expect(!names.empty(), "the model has no outputs");
    return names;
}

std::vector<std::size_t> Translator::needed_nodes(const std::vector<std::string>& outputs) {
    read_.insert(outputs.begin(), outputs.end());
    const auto is_read = [&](const std::string& name) {
        return !name.empty() && read_.contains(name);
    };
    std::vector<std::size_t> nodes;
    for (std::size_t i = model_.nodes.size(); i-- > 0;) {
        const SourceNode& node = model_.nodes[i];
        if (options_.keep_unsupported || std::ranges::any_of(node.outputs, is_read)) {
            read_.insert(node.inputs.begin(), node.inputs.end());
            nodes.push_back(i);
        }
    }
    read_.erase("");
    std::ranges::reverse(nodes);
    return nodes;
}

// Names every type that has no mapping at once, so that nobody finds them one run at a time.
void Translator::refuse_unmapped(const std::vector<std::size_t>& nodes) const {
    std::set<std::string> seen;
    std::string list;
    for (const std::size_t i : nodes) {
        const SourceNode& node = model_.nodes[i];
        if (node.type == "EPContext") {
            fail(ErrorKind::Unsupported,
                 "the model is already compiled for ONNX Runtime (operator EPContext); run it "
                 "there, or use the uncompiled model");
        }
        if (mapper_of(node) == nullptr && seen.insert(full_type(node)).second) {
            list += fmt::format("{}{} (node {})", list.empty() ? "" : ", ", full_type(node), i);
        }
    }
    if (!list.empty()) {
        fail(ErrorKind::Unsupported, "unsupported operator{} {}; {}", seen.size() > 1 ? "s" : "",
             list,
             model_.has_functions
                 ? "expand the model's own functions with onnx.inliner"
                 : "cut the model there, or run it in ONNX Runtime with the NPU's provider");
    }
}

void Translator::declare(const Declaration& tensor, TensorRole role, const InputShapes& shapes) {
    try {
        const TensorId id = builder_.add_tensor(
            {{tensor.name, role, data_type(tensor.type), shapes.shape_of(tensor)}});
        define(tensor.name, {builder_, id});
    } catch (const Error& error) {
        if (!options_.keep_unsupported) {
            throw;
        }
        problems_[tensor.name] = tensor.shape ? error.what() : "it is no tensor of a known rank";
    }
}

void Translator::define(const std::string& name, const Value& value) {
    expect(!initializers_.contains(name) && values_.emplace(name, value).second,
           "tensor '{}' is given a value twice", name);
}

// An initializer joins the graph when it is first asked for.
const Value& Translator::value_of(const std::string& name) {
    if (const auto found = values_.find(name); found != values_.end()) {
        return found->second;
    }
    if (const auto found = problems_.find(name); found != problems_.end()) {
        fail(ErrorKind::Unsupported, "tensor '{}': {}", name, found->second);
    }
    const auto stored = initializers_.find(name);
    expect(stored != initializers_.end(),
           "tensor '{}' has no value: it is no input or initializer, and no earlier node writes it",
           name);
    Tensor tensor = within(fmt::format("initializer '{}'", name),
                           [&] { return decoder_.decode(*stored->second); });
    return values_.emplace(name, Value(builder_, builder_.add_tensor(std::move(tensor))))
        .first->second;
}

void Translator::map(const SourceNode& node) {
    const Mapper* mapper = mapper_of(node);
    if (mapper == nullptr) {
        fail(ErrorKind::Unsupported, "the operator {} is not supported", full_type(node));
    }
    expect(model_.opset > 0, "the model names no version of ONNX's operators");
    if (model_.opset > kNewestOpset) {
        fail(ErrorKind::Unsupported, "the model has opset {}, and the newest supported is {}",
             model_.opset, kNewestOpset);
    }
    const std::string known = fmt::format(" {} ", mapper->attributes);
    for (const auto& [name, value] : node.attributes) {
        refuse_if(known.find(" " + name + " ") == std::string::npos,
                  fmt::format("the attribute '{}'", name));
    }
    Mapping m{node, model_.opset, builder_, decoder_, read_};
    for (const std::string& name : node.inputs) {
        m.inputs.push_back(name.empty() ? std::nullopt : std::optional(value_of(name)));
    }
    if (mapper->floats == FloatInputs::Alike) {
        expect_one_float_type(m);
    }
    Values outputs{mapper->map(m)};
    outputs.insert(outputs.end(), m.further_outputs.begin(), m.further_outputs.end());
    for (std::size_t i = outputs.size(); i < node.outputs.size(); ++i) {
        refuse_if(m.has_output(i), fmt::format("its output {}", i));
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (m.has_output(i)) {
            define(node.outputs[i], outputs[i]);
        }
    }
}

// Its outputs are what the model declares, so that the nodes after it can still be judged.
void Translator::keep_refused(const SourceNode& node, const std::string& reason,
                              const InputShapes& shapes) {
    std::vector<TensorId> outputs;
    for (const std::string& name : node.outputs) {
        if (name.empty() || values_.contains(name)) {
            continue;
        }
        const auto found = declarations_.find(name);
        declare(found != declarations_.end() ? *found->second : Declaration{name},
                TensorRole::Intermediate, shapes);
        if (values_.contains(name)) {
            outputs.push_back(values_.at(name).stored());
        }
    }
    builder_.add_refusal(reason, std::move(outputs));
}

void Translator::add_output(const std::string& name) {
    builder_.set_name("output " + name);
    try {
        const Value& value = value_of(name);
        if (const auto found = declarations_.find(name);
            found != declarations_.end() && found->second->type != ElementType::Undefined) {
            const DataType declared = data_type(found->second->type);
            expect(declared == value.type(), "it is declared as {}, but computed as {}",
                   name_of(declared), name_of(value.type()));
        }
        builder_.add_output(value.tensor(), name);
    } catch (const Error& error) {
        if (!options_.keep_unsupported) {
            throw;
        }
        builder_.add_refusal(error.what(), {builder_.add_tensor({{name, TensorRole::Output}})});
    }
}

Graph Translator::run() && {
    // Old models list their weights among the inputs too.
    std::vector<Declaration> inputs = model_.inputs;
    std::erase_if(inputs, [&](const Declaration& d) { return initializers_.contains(d.name); });
    const InputShapes shapes(inputs, options_);
    const std::vector<std::string> outputs = output_names();
    const std::vector<std::size_t> nodes = needed_nodes(outputs);
    if (!options_.keep_unsupported) {
        refuse_unmapped(nodes);
    }

    for (const Declaration& input : inputs) {
        within(fmt::format("input '{}'", input.name),
               [&] { declare(input, TensorRole::Input, shapes); });
    }
    for (const std::size_t i : nodes) {
        const SourceNode& node = model_.nodes[i];
        const std::string numbered = fmt::format("{} #{}", node.type, i);
        builder_.set_name(node.name.empty() ? numbered : node.name);
        within(fmt::format("node {}{}", numbered, node.name.empty() ? "" : " '" + node.name + "'"),
               [&] {
                   try {
                       map(node);
                   } catch (const Error& error) {
                       if (!options_.keep_unsupported) {
                           throw;
                       }
                       keep_refused(node, error.what(), shapes);
                   }
               });
    }
    for (const std::string& name : outputs) {
        within(fmt::format("output '{}'", name), [&] { add_output(name); });
    }
    return std::move(builder_).finish();
}

}  // namespace

Graph translate(const Model& model, const ImportOptions& options) {
    return Translator(model, options).run();
}

}  // namespace npu::umd::onnx
