// SPDX-License-Identifier: MIT
#include "umd/import/tflite/mapping.hpp"

#include <algorithm>
#include <cfloat>

#include "umd/import/tflite/complex.hpp"
#include "umd/import/tflite/reader.hpp"

namespace npu::umd::tflite {
namespace {

// In the order of the schema's numbers. Those that the device lacks have only a name. The second
// float32 is complex64, as complex.hpp explains.
constexpr std::variant<DataType, std::string_view> kTypes[] = {
    DataType::Float32, DataType::Float16, DataType::Int32, DataType::UInt8,    DataType::Int64,
    "string",          DataType::Bool,    DataType::Int16, DataType::Float32,  DataType::Int8,
    "float64",         "complex128",      "uint64",        "resource",         "variant",
    DataType::UInt32,  DataType::UInt16,  DataType::Int8,  DataType::BFloat16, DataType::Int8,
    "uint4",           "float8",          "float8",
};

template <int kBits>
SharedBytes unpack(std::span<const std::byte> packed, std::int64_t elements) {
    constexpr int kPerByte = 8 / kBits;
    constexpr int kSign = 1 << (kBits - 1);
    refuse_if(elements <= 0 || (elements - 1) / kPerByte + 1 != std::ssize(packed),
              fmt::format("int{} tensors that are no whole constants", kBits));
    std::vector<std::byte> bytes(elements);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        const int code = static_cast<int>(packed[i / kPerByte] >> (i % kPerByte * kBits));
        bytes[i] = static_cast<std::byte>(((code & (2 * kSign - 1)) ^ kSign) - kSign);
    }
    return SharedBytes::own(std::move(bytes));
}

Value map(const Mapper& mapper, Mapping& m) {
    check_complex_operands(m);
    return m.has("blocks") ? map_with_blocks(m) : mapper.map(m);
}

void decode(std::int64_t type, Tensor& tensor) {
    if (type < 0 || type >= std::ssize(kTypes)) {
        fail(ErrorKind::Unsupported, "it has TFLite's type number {}, which is not supported",
             type);
    }
    if (const auto* name = std::get_if<std::string_view>(&kTypes[type])) {
        fail(ErrorKind::Unsupported, "it has the type {}, which is not supported", *name);
    }
    tensor.type = std::get<DataType>(kTypes[type]);
    if (is_packed(type)) {
        const auto widen = type == kInt4 ? unpack<4> : unpack<2>;
        tensor.data = widen(tensor.data.bytes, element_count(tensor.shape));
    }

    // Only the scales of 8- and 16-bit integers count: a bias takes its own from its layer.
    Quantization& q = tensor.quantization;
    if (is_float(tensor.type) || tensor.type == DataType::Bool || size_of(tensor.type) > 2 ||
        !q.present() || (!q.per_channel() && q.scale() == 0)) {
        q = {};
    } else if (q.zero_points.size() <= 1) {
        const std::int32_t zero_point = q.zero_points.empty() ? 0 : q.zero_points[0];
        q.zero_points.assign(q.scales.size(), zero_point);
    }
    q.axis = q.per_channel() && tensor.shape.size() > 1 ? q.axis : 0;
}

bool follows_counts(const Mapping& m) {
    if (m.op.kind == "RESHAPE") {
        const Integers shape = m.has_input(1) ? m.values(1) : Integers();
        return std::ranges::count(shape, -1) == 1 &&
               std::ranges::count(shape, 1) + 1 == std::ssize(shape);
    }
    if (m.op.kind == "SQUEEZE") {
        return !m.integers("squeeze_dims", Integers()).empty();
    }
    return is_among(m.op.kind,
                    "ABS ADD CAST CONCATENATION DEQUANTIZE DIV EQUAL EXP EXPAND_DIMS GATHER "
                    "GATHER_ND GREATER GREATER_EQUAL LESS "
                    "LESS_EQUAL LOG LOGISTIC MAXIMUM MINIMUM MUL NEG NOT_EQUAL QUANTIZE RELU SQRT "
                    "SQUARE SUB TANH TRANSPOSE");
}

std::string advise(const Source& /*source*/, const std::set<std::string_view>& kinds) {
    for (const char* kind : {"edgetpu-custom-op", "ethos-u"}) {
        if (kinds.contains(kind)) {
            fail(ErrorKind::Unsupported,
                 "the model is already compiled for another NPU (operator {}); use the uncompiled "
                 "model",
                 kind);
        }
    }
    return fmt::format(
        "cut the model before {}, run it in LiteRT with our delegate, give a custom operator's "
        "kernel with --kernels, or see `npu ops` for what runs",
        kinds.size() > 1 ? "them" : "it");
}

}  // namespace

// A node that the support check will refuse stays in the graph, which can then be inspected.
const Dialect& dialect() {
    static const Dialect tflite{
        by_kind({control_mappers(), elementwise_mappers(), layer_mappers(), layout_mappers(),
                 recurrent_mappers(), selection_mappers(), signal_mappers(), slice_mappers(),
                 volume_mappers(), window_mappers()}),
        map,
        decode,
        advise,
        follows_counts,
        false};
    return tflite;
}

bool is_same_padded(const Mapping& m) {
    const std::int64_t padding = option(m, "padding");
    expect(padding == 0 || padding == 1, "its padding is of no known kind");
    return padding == 0;
}

Value finish(const Mapping& m, std::string_view kind, const Values& inputs, Attributes attributes) {
    return apply(kind, inputs, std::move(attributes), m.output().encoding());
}

// A state is copied, since a later operator may change it.
Value finish_as(const Mapping& m, const Value& x, const Shape& shape, std::size_t output) {
    const Encoding stated = m.output(output).encoding();
    const bool is_ready = x.shape() == shape && x.tensor().encoding() == stated &&
                          x.tensor().role != TensorRole::State;
    return is_ready ? x : apply("reshape", {x}, {{"shape", shape}}, stated);
}

Value finish_as(const Mapping& m, const Value& x) {
    return finish_as(m, x, x.shape());
}

Value checked(const Value& x, const Value& condition, std::string message) {
    return apply("require", {x, condition}, {{"message", std::move(message)}});
}

Attributes activated(const Mapping& m, Attributes attributes) {
    enum Activation { kNone, kRelu, kReluN1To1, kRelu6 };
    const std::int64_t activation = option(m, "fused_activation_function");
    refuse_if(activation > kRelu6, "a fused activation other than a ReLU");
    // LiteRT clamps to the finite numbers even without an activation.
    if (m.output().type == DataType::Float32) {
        attributes.set("min", -FLT_MAX);
        attributes.set("max", FLT_MAX);
    }
    if (activation != kNone) {
        attributes.set("min", activation == kReluN1To1 ? -1.0 : 0.0);
    }
    if (activation == kReluN1To1 || activation == kRelu6) {
        attributes.set("max", activation == kRelu6 ? 6.0 : 1.0);
    }
    return attributes;
}

Map as(std::string_view kind, const Attributes& attributes) {
    return [=](Mapping& m) { return finish(m, kind, m.all_inputs(), attributes); };
}

}  // namespace npu::umd::tflite
