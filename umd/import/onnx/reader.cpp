// SPDX-License-Identifier: MIT
// The field numbers are those of onnx.proto. Fields that the importer has no use for are skipped.
#include "umd/import/onnx/reader.hpp"

#include <protozero/pbf_reader.hpp>

#include "umd/common/error.hpp"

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

std::string domain(Message& field) {
    const std::string name = text(field);
    return name == "ai.onnx" ? "" : name;
}

std::pair<std::string, std::string> read_entry(Message m) {
    std::pair<std::string, std::string> entry;
    while (m.next()) {
        switch (m.tag()) {
        case 1: entry.first = text(m); break;
        case 2: entry.second = text(m); break;
        default: m.skip();
        }
    }
    return entry;
}

StoredTensor read_tensor(Message m, const SharedBytes& image) {
    StoredTensor tensor;
    while (m.next()) {
        switch (m.tag()) {
        case 1: append(tensor.shape, m); break;
        case 2: tensor.type = ElementType{integer(m)}; break;
        case 4: append(tensor.reals, m); break;
        case 5:
        case 7:
        case 11: append(tensor.integers, m); break;
        case 8: tensor.name = text(m); break;
        case 9: {
            const protozero::data_view raw = as(m, Wire::length_delimited).get_view();
            tensor.raw = {image.owner, std::as_bytes(std::span(raw.data(), raw.size()))};
            break;
        }
        case 13: tensor.external.insert(read_entry(nested(m))); break;
        case 14: tensor.is_external = integer(m) == 1; break;
        default: m.skip();
        }
    }
    return tensor;
}

std::pair<std::string, SourceAttribute> read_attribute(Message m, const SharedBytes& image) {
    enum Kind { kFloat = 1, kInt = 2, kString = 3, kTensor = 4, kFloats = 6, kInts = 7 };
    std::string name;
    std::int64_t kind = 0;
    float real = 0;
    std::int64_t whole = 0;
    std::string string;
    StoredTensor tensor;
    std::vector<float> reals;
    Integers integers;
    while (m.next()) {
        switch (m.tag()) {
        case 1: name = text(m); break;
        case 2: real = as(m, Wire::fixed32).get_float(); break;
        case 3: whole = integer(m); break;
        case 4: string = text(m); break;
        case 5: tensor = read_tensor(nested(m), image); break;
        case 7: append(reals, m); break;
        case 8: append(integers, m); break;
        case 20: kind = integer(m); break;
        default: m.skip();
        }
    }
    switch (kind) {
    case kFloat: return {name, real};
    case kInt: return {name, whole};
    case kString: return {name, std::move(string)};
    case kTensor: return {name, std::move(tensor)};
    case kFloats: return {name, std::move(reals)};
    case kInts: return {name, std::move(integers)};
    default: return {name, std::monostate()};
    }
}

SourceNode read_node(Message m, const SharedBytes& image) {
    SourceNode node;
    while (m.next()) {
        switch (m.tag()) {
        case 1: node.inputs.push_back(text(m)); break;
        case 2: node.outputs.push_back(text(m)); break;
        case 3: node.name = text(m); break;
        case 4: node.type = text(m); break;
        case 5: node.attributes.insert(read_attribute(nested(m), image)); break;
        case 7: node.domain = domain(m); break;
        default: m.skip();
        }
    }
    return node;
}

std::vector<Dimension> read_shape(Message shape) {
    std::vector<Dimension> dimensions;
    while (shape.next(1)) {
        Dimension& dimension = dimensions.emplace_back();
        for (Message m = nested(shape); m.next();) {
            switch (m.tag()) {
            case 1: dimension.extent = integer(m); break;
            case 2: dimension.name = text(m); break;
            default: m.skip();
            }
        }
    }
    return dimensions;
}

void read_type(Message type, Declaration& declaration) {
    while (type.next(1)) {
        for (Message m = nested(type); m.next();) {
            switch (m.tag()) {
            case 1: declaration.type = ElementType{integer(m)}; break;
            case 2: declaration.shape = read_shape(nested(m)); break;
            default: m.skip();
            }
        }
    }
}

Declaration read_declaration(Message m) {
    Declaration declaration;
    while (m.next()) {
        switch (m.tag()) {
        case 1: declaration.name = text(m); break;
        case 2: read_type(nested(m), declaration); break;
        default: m.skip();
        }
    }
    return declaration;
}

// A message that comes in several parts is their union, so this adds to what the model has.
void read_graph(Message m, const SharedBytes& image, Model& model) {
    while (m.next()) {
        switch (m.tag()) {
        case 1: model.nodes.push_back(read_node(nested(m), image)); break;
        case 5: model.initializers.push_back(read_tensor(nested(m), image)); break;
        case 11: model.inputs.push_back(read_declaration(nested(m))); break;
        case 12: model.outputs.push_back(read_declaration(nested(m))); break;
        case 13: model.intermediates.push_back(read_declaration(nested(m))); break;
        case 15: fail(ErrorKind::Unsupported, "sparse initializers are not supported");
        default: m.skip();
        }
        if (model.nodes.size() > kMaxNodes) {
            fail(ErrorKind::Unsupported, "the model has more nodes than the limit of {}",
                 kMaxNodes);
        }
        if (model.initializers.size() + model.inputs.size() + model.outputs.size() +
                model.intermediates.size() >
            kMaxTensors) {
            fail(ErrorKind::Unsupported, "the model has more tensors than the limit of {}",
                 kMaxTensors);
        }
    }
}

void read_opset(Message m, Model& model) {
    std::string name;
    std::int64_t version = 0;
    while (m.next()) {
        switch (m.tag()) {
        case 1: name = domain(m); break;
        case 2: version = integer(m); break;
        default: m.skip();
        }
    }
    model.opset = name.empty() ? version : model.opset;
}

}  // namespace

// The first field is the IR version. A TensorFlow SavedModel begins alike, with a version of 1.
bool is_model(std::span<const std::byte> file) {
    return file.size() >= 2 && file[0] == std::byte{0x08} && file[1] >= std::byte{3} &&
           file[1] < std::byte{32};
}

Model read_model(const SharedBytes& image) {
    Model model;
    bool names_opsets = false;
    try {
        Message m(reinterpret_cast<const char*>(image.bytes.data()), image.bytes.size());
        while (m.next()) {
            names_opsets |= m.tag() == 8;
            model.has_functions |= m.tag() == 25;
            switch (m.tag()) {
            case 7: read_graph(nested(m), image, model); break;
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
    return model;
}

}  // namespace npu::umd::onnx
