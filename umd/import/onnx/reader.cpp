// SPDX-License-Identifier: MIT
// The field numbers are those of onnx.proto. Fields that the importer has no use for are skipped.
#include "umd/import/onnx/reader.hpp"

#include <charconv>
#include <protozero/pbf_reader.hpp>
#include <unordered_map>

#include "umd/common/error.hpp"
#include "umd/graph/elements.hpp"

namespace npu::umd::onnx {
namespace {

using Message = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

// protozero only asserts a field's wire type, so each read goes through here.
Message& as(Message& field, Wire wire) {
    if (field.wire_type() != wire) {
        throw protozero::unknown_pbf_wire_type_exception();
    }
    return field;
}

std::int64_t integer(Message& field) {
    return as(field, Wire::varint).get_int64();
}

std::string text(Message& field) {
    return as(field, Wire::length_delimited).get_string();
}

Message nested(Message& field) {
    return as(field, Wire::length_delimited).get_message();
}

// A repeated number may come packed or one to a field.
void append(Integers& values, Message& field) {
    if (field.wire_type() != Wire::length_delimited) {
        return values.push_back(integer(field));
    }
    for (const std::int64_t value : field.get_packed_int64()) {
        values.push_back(value);
    }
}

void append(std::vector<float>& values, Message& field) {
    if (field.wire_type() != Wire::length_delimited) {
        return values.push_back(as(field, Wire::fixed32).get_float());
    }
    for (const float value : field.get_packed_float()) {
        values.push_back(value);
    }
}

// The field of this number in a message of few fields, or by protobuf's rule the last of them.
template <typename Read>
auto field_of(Message m, protozero::pbf_tag_type number, Read read) {
    decltype(read(m)) value{};
    while (m.next(number)) {
        value = read(m);
    }
    return value;
}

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

struct Reader {
    SourceTensor read_tensor(Message m) const;
    std::pair<std::string, SourceAttribute> read_attribute(Message m);
    SourceOperator read_node(Message m);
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
    if (is_external) {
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

SourceOperator Reader::read_node(Message m) {
    // An empty name is an optional one that is left out.
    const auto operand = [&](const std::string& name) {
        return name.empty() ? kNoTensor : index_of(name);
    };
    SourceOperator op{.kind = full_type(field_of(m, 7, text), field_of(m, 4, text))};
    while (m.next()) {
        switch (m.tag()) {
        case 1: op.inputs.push_back(operand(text(m))); break;
        case 2: op.outputs.push_back(operand(text(m))); break;
        case 3: op.name = text(m); break;
        case 5: op.attributes.insert(read_attribute(nested(m))); break;
        default: m.skip();
        }
    }
    return op;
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
        model.tensors.push_back({name});
        places.push_back(Place::None);
    }
    return entry->second;
}

BodyIndex Reader::read_body(Message m) {
    constexpr std::size_t kMaxNesting = 32;
    refuse_if(scopes.size() > kMaxNesting || model.bodies.size() == kMaxNodes, "so many subgraphs");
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
    return {body};
}

SourceIndex Reader::describe(SourceTensor tensor, Place place) {
    const SourceIndex index = index_of(tensor.name);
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
        case 1: {
            SourceOperator op = read_node(nested(m));
            model.bodies[body].operators.push_back(std::move(op));
            ++operators;
            break;
        }
        case 5: describe(read_tensor(nested(m)), Place::Initializer); break;
        case 11: model.bodies[body].inputs.push_back(declare(Place::Input)); break;
        case 12: model.bodies[body].outputs.push_back(declare(Place::Output)); break;
        case 13: declare(Place::Intermediate); break;
        case 15: fail(ErrorKind::Unsupported, "sparse initializers are not supported");
        default: m.skip();
        }
        if (operators > kMaxNodes) {
            fail(ErrorKind::Unsupported, "the model has more nodes than the limit of {}",
                 kMaxNodes);
        }
    }
}

void read_opset(Message m, Source& model) {
    if (full_type(field_of(m, 1, text), "").empty()) {
        model.opset = field_of(m, 2, integer);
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
        while (m.next()) {
            names_opsets |= m.tag() == 8;
            model.has_functions |= m.tag() == 25;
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
