// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/custom_shapes.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <charconv>
#include <map>

namespace npu::ort {
namespace {

constexpr std::array<std::pair<npu_dtype, ONNXTensorElementDataType>, 11> kTypes{{
    {NPU_DTYPE_BOOL, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL},
    {NPU_DTYPE_UINT8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
    {NPU_DTYPE_INT8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
    {NPU_DTYPE_UINT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16},
    {NPU_DTYPE_INT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16},
    {NPU_DTYPE_UINT32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32},
    {NPU_DTYPE_INT32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
    {NPU_DTYPE_INT64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
    {NPU_DTYPE_FLOAT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
    {NPU_DTYPE_BFLOAT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
    {NPU_DTYPE_FLOAT32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
}};

struct Extent {
    std::int64_t value = -1;  // negative if it is free
    std::string name = {};
};
using Extents = std::vector<Extent>;

bool is_free(const Extent& extent) {
    return extent.value < 0;
}

bool spreads(std::string_view text) {
    return text.ends_with("...");
}

// ONNX Runtime takes two free extents of one name to be equal, and has no way to set a nameless
// one.
std::string new_name() {
    static std::atomic<std::uint64_t> count;
    return fmt::format("npu_extent_{}", count++);
}

class Inference {
public:
    Inference(const npu_kernel_info& kernel, OrtShapeInferContext* context)
        : kernel_(kernel), context_(context) {}

    void run(const kit::KernelFiles& files) {
        read_attributes();
        for (std::size_t i = 0; i < kernel_.input_count; ++i) {
            if (!read_input(i)) {
                return;
            }
        }
        const std::vector<Shape> exact = ask_library(files);
        for (std::size_t i = 0; i < kernel_.output_count; ++i) {
            Extents shape;
            if (i < exact.size()) {
                for (const std::int64_t value : exact[i]) {
                    shape.push_back({value});
                }
            }
            set_output(i, i < exact.size() ? shape : by_names(kernel_.outputs[i]));
        }
    }

private:
    // Only integers can be in a shape.
    void read_attributes() {
        for (const npu_attribute& each : std::span(kernel_.attributes, kernel_.attribute_count)) {
            if (each.type != NPU_ATTRIBUTE_INT) {
                attributes_.push_back({each.name, 0.0});
                continue;
            }
            const OrtOpAttr* given = nullptr;
            std::int64_t value = 0;
            std::size_t size = 0;
            if (succeeded(api().ShapeInferContext_GetAttribute(context_, each.name, &given)) &&
                given != nullptr &&
                succeeded(api().ReadOpAttr(given, ORT_OP_ATTR_INT, &value, sizeof value, &size))) {
                attributes_.push_back({each.name, value});
                known_[each.name] = {{value}};
            } else if (each.value != nullptr) {
                known_[each.name] = {{*static_cast<const std::int64_t*>(each.value)}};
            }
        }
    }

    bool read_input(std::size_t index) {
        const auto* info = get<OrtTensorTypeAndShapeInfo*>(
            api().ShapeInferContext_GetInputTypeShape, context_, index);
        const auto values = list<std::int64_t>(api().GetDimensionsCount, api().GetDimensions, info);
        const auto names =
            list<const char*>(api().GetDimensionsCount, api().GetSymbolicDimensions, info);
        Extents& shape = inputs_.emplace_back();
        for (std::size_t d = 0; d < values.size(); ++d) {
            shape.push_back({values[d], names[d] != nullptr ? names[d] : ""});
        }
        if (index == 0) {
            first_type_ = get<ONNXTensorElementDataType>(api().GetTensorElementType, info);
        }

        const std::span texts(kernel_.inputs[index].dimensions, kernel_.inputs[index].rank);
        const std::ptrdiff_t spread = std::ssize(shape) - std::ssize(texts) + 1;
        // An input of an unknown rank is shown as a scalar.
        if ((shape.empty() && !texts.empty()) ||
            (std::ranges::any_of(texts, spreads) ? spread < 0 : spread != 1)) {
            return false;
        }
        auto next = shape.begin();
        for (const char* text : texts) {
            const Extents part(next, next + (spreads(text) ? spread : 1));
            next += std::ssize(part);
            Extents& known = known_.try_emplace(text, part).first->second;
            for (std::size_t d = 0; d < std::min(known.size(), part.size()); ++d) {
                known[d] = is_free(known[d]) && !is_free(part[d]) ? part[d] : known[d];
            }
        }
        return true;
    }

    // It evaluates expressions, but only on numbers. Empty if it cannot tell.
    std::vector<Shape> ask_library(const kit::KernelFiles& files) const {
        try {
            Graph graph;
            files.add_to(graph);
            std::vector<std::uint32_t> ids;
            for (const Extents& input : inputs_) {
                if (std::ranges::any_of(input, is_free)) {
                    return {};
                }
                const npu_dtype declared = kernel_.inputs[ids.size()].type;
                Tensor tensor{NPU_ROLE_INPUT, declared != 0 ? declared : NPU_DTYPE_UINT8};
                std::ranges::transform(input, std::back_inserter(tensor.shape), &Extent::value);
                ids.push_back(graph.add_tensor(tensor));
            }
            std::vector<Shape> shapes;
            for (const std::uint32_t id : graph.apply(kernel_.kind, ids, attributes_)) {
                shapes.push_back(graph.tensor(id).shape);
            }
            return shapes;
        } catch (const Error&) {
            return {};
        }
    }

    Extents by_names(const npu_kernel_tensor& output) const {
        Extents shape;
        for (const std::string text : std::span(output.dimensions, output.rank)) {
            if (const auto found = known_.find(text); found != known_.end()) {
                shape.insert(shape.end(), found->second.begin(), found->second.end());
                continue;
            }
            std::int64_t number = -1;
            const char* const end = text.data() + text.size();
            shape.push_back({std::from_chars(text.data(), end, number).ptr == end ? number : -1});
        }
        return shape;
    }

    void set_output(std::size_t index, Extents shape) const {
        Shape values;
        std::vector<const char*> names;
        for (Extent& extent : shape) {
            extent.name = !is_free(extent) ? "" : extent.name.empty() ? new_name() : extent.name;
            values.push_back(is_free(extent) ? -1 : extent.value);
            names.push_back(extent.name.c_str());
        }
        const Owned<OrtTensorTypeAndShapeInfo> info(
            get<OrtTensorTypeAndShapeInfo*>(api().CreateTensorTypeAndShapeInfo),
            api().ReleaseTensorTypeAndShapeInfo);
        const npu_dtype type = kernel_.outputs[index].type;
        check(api().SetTensorElementType(info.get(), type != 0 ? onnx_type(type) : first_type_));
        check(api().SetDimensions(info.get(), values.data(), values.size()));
        check(api().SetSymbolicDimensions(info.get(), names.data(), names.size()));
        // A node may leave out the last outputs, and nothing tells how many it has.
        succeeded(api().ShapeInferContext_SetOutputTypeShape(context_, index, info.get()));
    }

    const npu_kernel_info& kernel_;
    OrtShapeInferContext* context_;
    std::vector<Attribute> attributes_;
    std::vector<Extents> inputs_;
    ONNXTensorElementDataType first_type_ = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    std::map<std::string, Extents> known_;  // by a dimension's text
};

}  // namespace

ONNXTensorElementDataType onnx_type(npu_dtype type) {
    const auto* found = std::ranges::find(kTypes, type, &decltype(kTypes)::value_type::first);
    return found != kTypes.end() ? found->second : ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

void infer_shapes(const kit::KernelFiles& files, const npu_kernel_info& kernel,
                  OrtShapeInferContext* context) {
    Inference(kernel, context).run(files);
}

}  // namespace npu::ort
