// SPDX-License-Identifier: MIT
// The field numbers are those of onnx.proto.
#include "plugins/onnxruntime/model_writer.hpp"

#include <cstring>
#include <protozero/pbf_writer.hpp>

namespace npu::ort {
namespace {

using Message = protozero::pbf_writer;

constexpr std::int64_t kIrVersion = 10;
constexpr protozero::pbf_tag_type kGraph = 7;

void write_tensor(Message tensor, const std::string& name, const TensorView& view) {
    tensor.add_packed_int64(1, view.shape.begin(), view.shape.end());
    tensor.add_int32(2, view.type);
    tensor.add_string(8, name);
    if (view.bytes.size() >= std::size_t{1} << 31) {
        throw std::runtime_error("the initializer '" + name + "' is over the limit of 2 GiB");
    }
    tensor.add_bytes(9, view.bytes.data(), view.bytes.size());
}

template <typename T>
std::vector<T> numbers(const OrtOpAttr* attribute, OrtOpAttrType type) {
    const std::string bytes = attribute_bytes(attribute, type);
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) {
        std::memcpy(values.data(), bytes.data(), bytes.size());
    }
    return values;
}

// One of a kind that no mapping reads keeps only its name.
void write_attribute(Message message, const OrtOpAttr* attribute) {
    enum Kind { kFloat = 1, kInt = 2, kString = 3, kTensor = 4, kFloats = 6, kInts = 7 };
    message.add_string(1, get<const char*>(api().OpAttr_GetName, attribute));
    OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
    succeeded(api().OpAttr_GetType(attribute, &type));
    OrtValue* tensor = nullptr;
    if (type == ORT_OP_ATTR_FLOAT) {
        message.add_float(2, numbers<float>(attribute, type).at(0));
        message.add_int32(20, kFloat);
    } else if (type == ORT_OP_ATTR_INT) {
        message.add_int64(3, numbers<std::int64_t>(attribute, type).at(0));
        message.add_int32(20, kInt);
    } else if (type == ORT_OP_ATTR_STRING) {
        message.add_bytes(4, attribute_bytes(attribute, type));
        message.add_int32(20, kString);
    } else if (type == ORT_OP_ATTR_FLOATS) {
        const auto values = numbers<float>(attribute, type);
        message.add_packed_float(7, values.begin(), values.end());
        message.add_int32(20, kFloats);
    } else if (type == ORT_OP_ATTR_INTS) {
        const auto values = numbers<std::int64_t>(attribute, type);
        message.add_packed_int64(8, values.begin(), values.end());
        message.add_int32(20, kInts);
    } else if (type == ORT_OP_ATTR_TENSOR &&
               succeeded(api().OpAttr_GetTensorAttributeAsOrtValue(attribute, &tensor))) {
        const Owned<OrtValue> owned(tensor, api().ReleaseValue);
        write_tensor({message, 5}, "", view_of(tensor));
        message.add_int32(20, kTensor);
    }
}

// protozero drops an empty message, but a shape without dimensions is a scalar's.
std::string encoded(const Shape& shape) {
    std::string bytes;
    Message message(bytes);
    for (const std::int64_t extent : shape) {
        Message(message, 1).add_int64(1, extent);
    }
    return bytes;
}

}  // namespace

ModelWriter::ModelWriter(std::int64_t opset) {
    Message model(bytes_);
    model.add_int64(1, kIrVersion);
    Message(model, 8).add_int64(2, opset);
}

void ModelWriter::add_node(const SourceNode& node, const std::string& name) {
    Message model(bytes_);
    Message graph(model, kGraph);
    Message message(graph, 1);
    // Its subgraphs are not written, but what they read must count as read.
    for (const Names* names : {&node.inputs, &node.captures}) {
        for (const std::string& input : *names) {
            message.add_string(1, input);
        }
    }
    for (const std::string& output : node.outputs) {
        message.add_string(2, output);
    }
    message.add_string(3, name);
    message.add_string(4, node.type);
    message.add_string(7, node.domain);
    if (node.domain.empty()) {
        for (const OrtOpAttr* attribute : list<const OrtOpAttr*>(
                 api().Node_GetNumAttributes, api().Node_GetAttributes, node.handle)) {
            write_attribute({message, 5}, attribute);
        }
    }
}

void ModelWriter::add_initializer(const std::string& name, const TensorView& tensor) {
    Message model(bytes_);
    Message graph(model, kGraph);
    write_tensor({graph, 5}, name, tensor);
}

void ModelWriter::declare(Role role, const std::string& name, ONNXTensorElementDataType type,
                          const std::optional<Shape>& shape) {
    Message model(bytes_);
    Message graph(model, kGraph);
    Message declaration(graph, static_cast<protozero::pbf_tag_type>(role));
    declaration.add_string(1, name);
    Message kind(declaration, 2);
    Message tensor(kind, 1);
    tensor.add_int32(1, type);
    if (shape) {
        tensor.add_message(2, encoded(*shape));
    }
}

}  // namespace npu::ort
