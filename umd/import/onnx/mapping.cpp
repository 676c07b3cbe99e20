// SPDX-License-Identifier: MIT
#include "umd/import/onnx/mapping.hpp"

#include "umd/import/onnx/narrow.hpp"
#include "umd/import/onnx/reader.hpp"

namespace npu::umd::onnx {
namespace {

// The last version of the operators that the mappings were checked against.
constexpr std::int64_t kNewestOpset = 29;

// In the order of their numbers, from 1. Those that the device lacks have only a name.
constexpr std::variant<DataType, std::string_view> kTypes[] = {
    DataType::Float32, DataType::UInt8,   DataType::Int8,  DataType::UInt16,
    DataType::Int16,   DataType::Int32,   DataType::Int64, "string",
    DataType::Bool,    DataType::Float16, "float64",       DataType::UInt32,
    "uint64",          "complex",         "complex",       DataType::BFloat16,
    "float8",          "float8",          "float8",        "float8",
    "4-bit",           "4-bit",
};

// Or absent values. These check each of their inputs themselves.
bool takes_sequences(std::string_view kind) {
    return kind.starts_with("Sequence") || kind.starts_with("Optional") ||
           is_among(kind, "ConcatFromSequence Identity Loop");
}

// The graph's operators would take a mixture, which ONNX's do not.
void check_inputs(const Mapper& mapper, const Mapping& m) {
    std::optional<DataType> first;
    for (std::size_t i = 0; i < m.op.inputs.size(); ++i) {
        if (m.has_input(i) && narrow_bits(m.tensors.source.tensors[m.op.inputs[i]].type) != 0) {
            continue;
        }
        const Value input = m.optional_in(i);
        if (!m.tensors.holders.empty() && !takes_sequences(m.op.kind)) {
            m.tensors.only_tensors({input});
        }
        if (input && is_float(input.type()) && mapper.floats == FloatInputs::Alike) {
            first = first.value_or(input.type());
            expect(first == input.type(), "its inputs are both {} and {}", name_of(*first),
                   name_of(input.type()));
        }
    }
}

// An operator's nodes are checked at once, since those after it may ask for their values.
Value map(const Mapper& mapper, Mapping& m) {
    expect(m.opset > 0 || mapper.kind.starts_with("com.microsoft."),
           "the model names no version of ONNX's operators");
    if (m.opset > kNewestOpset) {
        fail(ErrorKind::Unsupported, "the model has opset {}, and the newest supported is {}",
             m.opset, kNewestOpset);
    }
    for (const auto& [name, value] : m.op.attributes) {
        if (!is_among(name, mapper.attributes)) {
            fail(ErrorKind::Unsupported, "it is not supported with the attribute '{}'", name);
        }
    }
    check_inputs(mapper, m);

    const Builder::Mark start = m.builder.mark();
    const Value result = mapper.map(m);
    for (const Node& node : m.builder.nodes_since(start)) {
        const auto [placement, reason] = check_completed(m.builder.graph(), node);
        if (placement != Placement::Device) {
            throw Error(ErrorKind::Unsupported,
                        node.region.empty()
                            ? fmt::format("it needs the operator {}, but {}", node.kind, reason)
                            : reason);
        }
    }
    return result;
}

void decode(std::int64_t type, Tensor& tensor) {
    tensor.type = data_type(type);
}

std::string advise(const Source&, const std::set<std::string_view>& kinds) {
    if (kinds.contains("com.microsoft.EPContext")) {
        fail(ErrorKind::Unsupported,
             "the model is already compiled for ONNX Runtime (operator EPContext); run it there, "
             "or use the uncompiled model");
    }
    const bool is_custom = std::ranges::any_of(kinds, [](std::string_view kind) {
        return kind.find('.') != kind.npos && !kind.starts_with("com.microsoft.") &&
               !kind.starts_with("ai.onnx.");
    });
    return is_custom ? "give a custom operator's kernel with --kernels, or cut the model there"
                     : "cut the model there, or run it in ONNX Runtime with the NPU's provider";
}

bool follows_counts(const Mapping& m) {
    if (m.op.kind == "Reshape") {
        const Integers shape = list(m, 1);
        return std::ranges::count(shape, -1) == 1 &&
               std::ranges::count(shape, 1) + 1 == std::ssize(shape);
    }
    if (m.op.kind == "Squeeze") {
        return !setting(m, "axes", 1).value_or(Integers()).empty();
    }
    return is_among(
        m.op.kind,
        "Abs Acos Add And Asin Atan BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor "
        "Cast CastLike Ceil Clip Concat Cos Div Equal Erf Exp Floor Gather GatherND "
        "Gelu Greater GreaterOrEqual Identity LeakyRelu Less LessOrEqual Log MatMul Max "
        "Min Mul Neg Not Or Pow Reciprocal Relu Round Sigmoid Sign Sin Slice Split Sqrt "
        "Sub Sum Tanh Transpose Unsqueeze Where Xor");
}

bool is_narrow(const Value& x) {
    return is_float(x.type()) && x.type() != DataType::Float32;
}

// Runs a mapper in fp32, on what its inputs were rounded from. Arithmetic takes its type from its
// first input, so a weight can stay narrow.
Value link(const Map& map, Mapping& m, bool widens_all) {
    Values inputs;
    DataType type = DataType::Float32;
    for (std::size_t i = 0; i < m.op.inputs.size() && m.has_input(i); ++i) {
        const Value x = m.in(i);
        const auto wide = m.tensors.unrounded.find(x.id());
        const bool widens = is_narrow(x) && (i == 0 || widens_all);
        type = widens ? x.type() : type;
        inputs.push_back(wide != m.tensors.unrounded.end() ? wide->second
                         : widens                          ? widened(x)
                                                           : x);
    }
    m.replaced_inputs = inputs;
    const Value wide = map(m);
    const Value result = cast(wide, type);
    if (type != DataType::Float32) {
        m.tensors.unrounded.emplace(result.id(), wide);
    }
    return result;
}

}  // namespace

const Dialect& dialect() {
    static const Dialect onnx{
        by_kind({activation_mappers(),    arithmetic_mappers(), attention_mappers(),
                 bit_mappers(),           constant_mappers(),   control_mappers(),
                 fused_mappers(),         indexing_mappers(),   integer_mappers(),
                 layer_mappers(),         layout_mappers(),     loss_mappers(),
                 normalization_mappers(), patch_mappers(),      pooling_mappers(),
                 product_mappers(),       qlinear_mappers(),    quantization_mappers(),
                 random_mappers(),        recurrent_mappers(),  reduction_mappers(),
                 resize_mappers(),        sampling_mappers(),   scatter_mappers(),
                 selection_mappers(),     sequence_mappers(),   signal_mappers()}),
        map,
        decode,
        advise,
        follows_counts,
        true};
    return onnx;
}

std::optional<DataType> known_type(std::int64_t code) {
    const bool is_listed = code > 0 && code <= std::ssize(kTypes);
    const DataType* type = is_listed ? std::get_if<DataType>(&kTypes[code - 1]) : nullptr;
    return type != nullptr ? std::optional(*type) : std::nullopt;
}

DataType data_type(std::int64_t code) {
    if (const std::optional<DataType> type = known_type(code)) {
        return *type;
    }
    if (code == 0) {
        fail(ErrorKind::Unsupported, "only tensors of a known type are supported");
    }
    if (code < 0 || code > std::ssize(kTypes)) {
        fail(ErrorKind::Unsupported, "ONNX's element type {} is not supported", code);
    }
    fail(ErrorKind::Unsupported, "the device has no {} type",
         std::get<std::string_view>(kTypes[code - 1]));
}

Integers list(const Mapping& m, std::size_t index) {
    expect(m.in(index).rank() <= 1, "its input {} has the shape {}, and is no list", index,
           m.shape(index));
    return m.values(index);
}

std::int64_t number(const Mapping& m, std::size_t index) {
    list(m, index);
    return m.value(index);
}

std::optional<Integers> setting(const Mapping& m, std::string_view name, std::size_t index) {
    if (m.has(name)) {
        return m.values(name);
    }
    return m.has_input(index) ? std::optional(list(m, index)) : std::nullopt;
}

Map as(std::string_view kind) {
    return [=](Mapping& m) { return apply(kind, m.all_inputs(), {}); };
}

Map chained(Map arithmetic) {
    return [map = std::move(arithmetic)](Mapping& m) {
        return is_narrow(m.in()) ? link(map, m, false) : map(m);
    };
}

Map passing(Map pick) {
    return [map = std::move(pick)](Mapping& m) {
        const auto is_link = [&](const Value& x) { return m.tensors.unrounded.contains(x.id()); };
        return std::ranges::any_of(m.all_inputs(), is_link) ? link(map, m, true) : map(m);
    };
}

}  // namespace npu::umd::onnx
