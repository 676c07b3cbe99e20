// SPDX-License-Identifier: MIT
// The field numbers are those of onnx.proto. Fields that the importer has no use for are skipped.
#include "umd/import/onnx/reader.hpp"

#include <charconv>
#include <unordered_map>

#include "umd/common/error.hpp"
#include "umd/graph/elements.hpp"
#include "umd/graph/kernel/library.hpp"
#include "umd/import/mapping.hpp"
#include "umd/import/onnx/narrow.hpp"
#include "umd/import/onnx/wire.hpp"

namespace npu::umd::onnx {
namespace {

using namespace wire;

void read_shape(Message shape, SourceTensor& tensor) {
    tensor.shape.emplace();
    tensor.extent_names.clear();
    while (shape.next(1)) {
        const Message dimension = nested(shape);
        const auto extent = [](Message& field) { return std::optional(integer(field)); };
        tensor.shape->push_back(field_of(dimension, 1, extent).value_or(-1));
        tensor.extent_names.push_back(field_of(dimension, 2, text));
    }
}

// What is not a tensor keeps the type 0.
SourceTensor read_declaration(Message declaration) {
    SourceTensor tensor{.name = field_of(declaration, 1, text)};
    for (Message m = field_of(field_of(declaration, 2, nested), 1, nested); m.next();) {
        switch (m.tag()) {
        case 1: tensor.type = integer(m); break;
        case 2: read_shape(nested(m), tensor); break;
        default: m.skip();
        }
    }
    return tensor;
}

// The files that hold a model's external data, each of which is read once.
struct ExternalFiles {
    using Entries = std::map<std::string, std::string>;  // location, offset and length

    static std::uint64_t number(const Entries& entries, const char* key, std::uint64_t value) {
        if (entries.contains(key)) {
            const std::string& text = entries.at(key);
            const auto [end, error] =
                std::from_chars(text.data(), text.data() + text.size(), value);
            expect(error == std::errc() && end == text.data() + text.size(),
                   "its external data has the {} '{}'", key, text);
        }
        return value;
    }

    SharedBytes fetch(const Entries& entries, std::uint64_t size) {
        expect(entries.contains("location"), "its external data has no location");
        const std::string& name = entries.at("location");
        if (!read_beside) {
            fail(ErrorKind::Unsupported,
                 "it is in the file '{}', so the model must be loaded by its path", name);
        }
        if (!files.contains(name)) {
            files.emplace(name, read_beside(name));
        }
        const std::span<const std::byte> bytes = files.at(name).bytes;
        const std::uint64_t offset = number(entries, "offset", 0);
        const std::uint64_t length = number(entries, "length", size);
        expect(offset <= bytes.size() && length <= bytes.size() - offset,
               "it is {} bytes from offset {} of '{}', which has only {}", length, offset, name,
               bytes.size());
        return {files.at(name).owner, bytes.subspan(offset, length)};
    }

    decltype(ImportOptions::read_beside) read_beside;
    std::map<std::string, SharedBytes> files;
};

// A name may be described in several places, of which the later in this list counts.
enum class Place { None, Intermediate, Output, Input, Initializer };

constexpr std::size_t kMaxNesting = 32;

// A call of one of the model's own functions, while the function's nodes are read in its place.
struct Frame {
    std::string prefix;  // of the names inside it
    // The caller's attributes, each with the size that it has in the file.
    std::map<std::string, std::pair<SourceAttribute, std::size_t>> attributes;
};

struct Reader {
    SourceTensor read_tensor(Message m) const;
    std::pair<std::string, SourceAttribute> read_attribute(Message m);
    void read_argument(Message m, Frame& into);
    void read_node(Message m, std::size_t body);
    void read_call(SourceOperator call, Frame callee, Message function, std::size_t body);
    void add_operator(SourceOperator op, std::size_t body);
    void count_repeated(std::size_t bytes);
    void read_graph(Message m, std::size_t body);
    BodyIndex read_body(Message m);
    SourceIndex index_of(const std::string& name);
    SourceIndex introduce(std::unordered_map<std::string, SourceIndex>& scope,
                          const std::string& name);
    SourceIndex describe(SourceTensor tensor, Place place);

    const SharedBytes& image;
    std::shared_ptr<ExternalFiles> external;
    Source model{&dialect()};
    // The names of the graph that is being read, after those of the graphs around it.
    std::vector<std::unordered_map<std::string, SourceIndex>> scopes{1};
    std::size_t operators = 0;
    std::vector<Place> places;  // of each tensor's description
    std::map<std::pair<std::string, std::string>, Message> functions;  // by kind and overload
    Frame frame;
    std::size_t nesting = 0;  // of subgraphs and calls
    std::size_t repeated = 0;
};

SourceTensor Reader::read_tensor(Message m) const {
    SourceTensor tensor{.role = TensorRole::Constant, .shape = Shape()};
    std::vector<float> reals;
    Integers integers;  // also the bits of 16-bit floats
    ExternalFiles::Entries entries;
    bool is_external = false;
    while (m.next()) {
        switch (m.tag()) {
        case 1: append(*tensor.shape, m); break;
        case 2: tensor.type = integer(m); break;
        case 4: append(reals, m); break;
        case 5:
        case 7:
        case 11: append(integers, m); break;
        case 8: tensor.name = text(m); break;
        case 9: {
            const protozero::data_view raw = as(m, Wire::length_delimited).get_view();
            tensor.data = {image.owner, std::as_bytes(std::span(raw.data(), raw.size()))};
            break;
        }
        case 13: {
            const Message entry = nested(m);
            entries.emplace(field_of(entry, 1, text), field_of(entry, 2, text));
            break;
        }
        case 14: is_external = integer(m) == 1; break;
        default: m.skip();
        }
    }
    if (const std::int64_t bits = narrow_bits(tensor.type); bits != 0) {
        if (is_external) {
            const std::int64_t count = std::max<std::int64_t>(element_count(*tensor.shape), 1);
            tensor.data = external->fetch(entries, (count - 1) / (8 / bits) + 1);
        } else if (tensor.data.bytes.empty()) {
            tensor.data = pack_integers(DataType::UInt8, integers);
        }
    } else if (is_external) {
        tensor.fetch = std::bind_front(&ExternalFiles::fetch, external, std::move(entries));
    } else if (const auto type = known_type(tensor.type); type && tensor.data.bytes.empty()) {
        tensor.data = type == DataType::Float32
                          ? pack_reals(*type, reals)
                          : pack_integers(is_float(*type) ? DataType::UInt16 : *type, integers);
    }
    return tensor;
}

std::pair<std::string, SourceAttribute> Reader::read_attribute(Message m) {
    enum Kind {
        kFloat = 1,
        kInt = 2,
        kString = 3,
        kTensor = 4,
        kGraph = 5,
        kFloats = 6,
        kInts = 7,
        kStrings = 8
    };
    const auto real = [](Message& field) { return as(field, Wire::fixed32).get_float(); };
    const std::string name = field_of(m, 1, text);
    const auto list = [&](protozero::pbf_tag_type number, auto values) {
        while (m.next(number)) {
            append(values, m);
        }
        return values;
    };
    switch (field_of(m, 20, integer)) {
    case kFloat: return {name, field_of(m, 2, real)};
    case kInt: return {name, field_of(m, 3, integer)};
    case kString: return {name, field_of(m, 4, text)};
    case kTensor: return {name, read_tensor(field_of(m, 5, nested))};
    case kGraph: return {name, read_body(field_of(m, 6, nested))};
    case kFloats: return {name, list(7, std::vector<float>())};
    case kInts: return {name, list(8, Integers())};
    case kStrings: {
        std::string words;
        while (m.next(9)) {
            words += text(m) + ' ';
        }
        return {name, words};
    }
    default: return {name, std::monostate()};
    }
}

// Calls let a small file stand for a large model.
void Reader::count_repeated(std::size_t bytes) {
    repeated += bytes;
    refuse_if(repeated > image.bytes.size() + (32 << 20), "so many calls of its own functions");
}

// An attribute may stand for one of the enclosing call's, and is left out if that one is.
void Reader::read_argument(Message m, Frame& into) {
    const std::string reference = field_of(m, 21, text);
    if (reference.empty()) {
        auto [name, value] = read_attribute(m);
        into.attributes.try_emplace(name, std::move(value), m.length());
    } else if (const auto found = frame.attributes.find(reference);
               found != frame.attributes.end()) {
        count_repeated(found->second.second);
        into.attributes.emplace(field_of(m, 1, text), found->second);
    }
}

void Reader::add_operator(SourceOperator op, std::size_t body) {
    if (++operators > kMaxNodes) {
        fail(ErrorKind::Unsupported, "the model has more nodes than the limit of {}", kMaxNodes);
    }
    model.bodies[body].operators.push_back(std::move(op));
}

void Reader::read_node(Message m, std::size_t body) {
    // An empty name is an optional one that is left out.
    const auto operand = [&](const std::string& name) {
        return name.empty() ? kNoTensor : index_of(name);
    };
    SourceOperator op{.kind = full_type(field_of(m, 7, text), field_of(m, 4, text))};
    const auto function = functions.find({op.kind, field_of(m, 8, text)});
    Frame arguments;
    while (m.next()) {
        switch (m.tag()) {
        case 1: op.inputs.push_back(operand(text(m))); break;
        case 2: op.outputs.push_back(operand(text(m))); break;
        case 3: op.name = frame.prefix + text(m); break;
        case 5: read_argument(nested(m), arguments); break;
        default: m.skip();
        }
    }
    if (function != functions.end()) {
        return read_call(std::move(op), std::move(arguments), function->second, body);
    }
    for (auto& [name, value] : arguments.attributes) {
        op.attributes.emplace(name, std::move(value.first));
    }
    add_operator(std::move(op), body);
}

// A function sees no names but its own.
void Reader::read_call(SourceOperator call, Frame callee, Message function, std::size_t body) {
    refuse_if(++nesting > kMaxNesting, "functions that call each other so deeply");
    count_repeated(function.length() + 64);
    for (Message defaults = function; defaults.next(11);) {
        read_argument(nested(defaults), callee);
    }
    callee.prefix = (call.name.empty() ? call.kind : call.name).substr(0, 128) + "/";
    std::swap(frame, callee);
    auto outside = std::exchange(scopes, decltype(scopes)(1));

    std::size_t inputs = 0;
    for (Message m = function; m.next(4); ++inputs) {
        scopes[0].emplace(text(m), inputs < call.inputs.size() ? call.inputs[inputs] : kNoTensor);
    }
    for (Message m = function; m.next(7);) {
        read_node(nested(m), body);
    }
    std::size_t outputs = 0;
    for (Message m = function; m.next(5); ++outputs) {
        const SourceIndex result = index_of(text(m));
        if (outputs < call.outputs.size() && call.outputs[outputs] != kNoTensor) {
            add_operator({"Identity", call.name, {result}, {call.outputs[outputs]}}, body);
        }
    }
    if (call.inputs.size() > inputs || call.outputs.size() > outputs) {
        fail(ErrorKind::InvalidModel,
             "the function {} has {} inputs and {} outputs, but is called with {} and {}",
             call.kind, inputs, outputs, call.inputs.size(), call.outputs.size());
    }
    scopes = std::move(outside);
    std::swap(frame, callee);
    --nesting;
}

SourceIndex Reader::index_of(const std::string& name) {
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
        if (const auto found = scope->find(name); found != scope->end()) {
            return found->second;
        }
    }
    // The main graph's initializers may come after its nodes.
    return introduce(scopes.front(), name);
}

SourceIndex Reader::introduce(std::unordered_map<std::string, SourceIndex>& scope,
                              const std::string& name) {
    const auto [entry, is_new] = scope.try_emplace(name, model.tensors.size());
    if (is_new) {
        if (model.tensors.size() == kMaxTensors) {
            fail(ErrorKind::Unsupported, "the model has more tensors than the limit of {}",
                 kMaxTensors);
        }
        model.tensors.push_back({frame.prefix + name});
        places.push_back(Place::None);
    }
    return entry->second;
}

BodyIndex Reader::read_body(Message m) {
    refuse_if(++nesting > kMaxNesting || model.bodies.size() == kMaxNodes, "so many subgraphs");
    // Its own names come first, since they hide those outside.
    auto& scope = scopes.emplace_back();
    for (Message graph = m; graph.next();) {
        if (graph.tag() == 1) {
            for (Message node = nested(graph); node.next(2);) {
                introduce(scope, text(node));
            }
        } else if (graph.tag() == 5 || graph.tag() == 11) {
            const protozero::pbf_tag_type name = graph.tag() == 5 ? 8 : 1;
            introduce(scope, field_of(nested(graph), name, text));
        } else {
            graph.skip();
        }
    }
    const auto body = static_cast<std::uint32_t>(model.bodies.size());
    model.bodies.emplace_back();
    read_graph(m, body);
    scopes.pop_back();
    --nesting;
    return {body};
}

SourceIndex Reader::describe(SourceTensor tensor, Place place) {
    const SourceIndex index = index_of(tensor.name);
    if (index == kNoTensor) {
        fail(ErrorKind::InvalidModel, "a subgraph describes '{}', which a call leaves out",
             tensor.name);
    }
    if (place > places[index]) {
        places[index] = place;
        model.tensors[index] = std::move(tensor);
    }
    return index;
}

// A message that comes in several parts is their union, so this adds to what the model has.
void Reader::read_graph(Message m, std::size_t body) {
    const auto declare = [&](Place place) { return describe(read_declaration(nested(m)), place); };
    while (m.next()) {
        switch (m.tag()) {
        case 1: read_node(nested(m), body); break;
        case 5: describe(read_tensor(nested(m)), Place::Initializer); break;
        case 11: model.bodies[body].inputs.push_back(declare(Place::Input)); break;
        case 12: model.bodies[body].outputs.push_back(declare(Place::Output)); break;
        case 13: declare(Place::Intermediate); break;
        case 15: fail(ErrorKind::Unsupported, "sparse initializers are not supported");
        default: m.skip();
        }
    }
}

void read_opset(Message m, Source& model) {
    if (full_type(field_of(m, 1, text), "").empty()) {
        model.opset = field_of(m, 2, integer);
    }
}

// A mapper or a user's kernel of the same name takes a function's place. A model that only calls
// functions need not name ONNX's own operators itself.
void note_function(Message function, Reader& reader, const ImportOptions& options) {
    const std::string name = field_of(function, 1, text);
    const std::string kind = full_type(field_of(function, 10, text), name);
    if (!dialect().mappers.contains(kind) &&
        find_kernel(options.kernels, std::string(kUserKernel) + name) == nullptr) {
        reader.functions.emplace(std::pair(kind, field_of(function, 13, text)), function);
    }
    while (reader.model.opset == 0 && function.next(9)) {
        read_opset(nested(function), reader.model);
    }
}

}  // namespace

// The first field is the IR version. A TensorFlow SavedModel begins alike, with a version of 1.
bool is_model(std::span<const std::byte> file) {
    return file.size() >= 2 && file[0] == std::byte{0x08} && file[1] >= std::byte{3} &&
           file[1] < std::byte{32};
}

std::string full_type(std::string_view domain, std::string_view type) {
    return domain.empty() || domain == "ai.onnx" ? std::string(type)
                                                 : fmt::format("{}.{}", domain, type);
}

Source read_model(const SharedBytes& image, const ImportOptions& options) {
    Reader reader{image, std::make_shared<ExternalFiles>(ExternalFiles{options.read_beside})};
    Source& model = reader.model;
    bool names_opsets = false;
    try {
        Message m(reinterpret_cast<const char*>(image.bytes.data()), image.bytes.size());
        for (Message rest = m; rest.next(25);) {
            note_function(nested(rest), reader, options);
        }
        while (m.next()) {
            names_opsets |= m.tag() == 8;
            switch (m.tag()) {
            case 7: reader.read_graph(nested(m), 0); break;
            case 8: read_opset(nested(m), model); break;
            default: m.skip();
            }
        }
    } catch (const protozero::end_of_buffer_exception&) {
        fail(ErrorKind::InvalidModel,
             "the ONNX model is cut short or damaged: a field runs past its end");
    } catch (const protozero::exception&) {
        fail(ErrorKind::InvalidModel, "the ONNX model is damaged: a field is malformed");
    }
    if (!names_opsets) {
        fail(ErrorKind::InvalidModel,
             "the ONNX model is cut short or damaged: it names no set of operators");
    }
    return std::move(model);
}

}  // namespace npu::umd::onnx
