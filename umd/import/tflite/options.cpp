// SPDX-License-Identifier: MIT
#include "umd/import/tflite/options.hpp"

#include <flatbuffers/flexbuffers.h>

#include <array>
#include <cstring>
#include <map>
#include <vector>

#include "umd/common/flatbuffer.hpp"
#include "umd/graph/types.hpp"

namespace npu::umd::tflite {
namespace {

enum class Encoding { Skipped, Byte, Int, Float, Ints };

struct Field {
    std::string_view name;
    Encoding encoding = Encoding::Skipped;
    std::int32_t fallback = 0;
};

// The fields of each options table in order, by the table's number in the BuiltinOptions union.
const std::map<std::uint8_t, std::vector<Field>>& layouts() {
    using enum Encoding;
    constexpr Field kPadding{"padding", Byte};
    constexpr Field kStrideW{"stride_w", Int};
    constexpr Field kStrideH{"stride_h", Int};
    constexpr Field kActivation{"fused_activation_function", Byte};
    constexpr Field kDilationW{"dilation_w_factor", Int, 1};
    constexpr Field kDilationH{"dilation_h_factor", Int, 1};
    constexpr Field kBiasType{"quantized_bias_type", Byte};
    constexpr Field kAsymmetric{"asymmetric_quantize_inputs", Byte};
    constexpr Field kPowerOfTwo{"pot_scale_int16", Byte, 1};
    constexpr Field kAlignCorners{"align_corners", Byte};
    constexpr Field kHalfPixel{"half_pixel_centers", Byte};
    constexpr Field kAxis{"axis", Int};
    static const std::map<std::uint8_t, std::vector<Field>> by_type{
        {1,
         {kPadding, kStrideW, kStrideH, kActivation, kDilationW, kDilationH, kBiasType}},  // Conv2D
        {2,
         {kPadding,
          kStrideW,
          kStrideH,
          {},
          kActivation,
          kDilationW,
          kDilationH}},  // DepthwiseConv2D
        {5,
         {kPadding,
          kStrideW,
          kStrideH,
          {"filter_width", Int},
          {"filter_height", Int},
          kActivation}},  // Pool2D
        {8,
         {kActivation,
          {"weights_format", Byte},
          {"keep_num_dims", Byte},
          kAsymmetric,
          kBiasType}},                              // FullyConnected
        {9, {{"beta", Float}}},                     // Softmax
        {10, {kAxis, kActivation}},                 // Concatenation
        {11, {kActivation, kPowerOfTwo}},           // Add
        {12, {kActivation}},                        // L2Norm
        {15, {{}, {}, kAlignCorners, kHalfPixel}},  // ResizeBilinear
        {17, {{"new_shape", Ints}}},                // Reshape
        {19, {{"block_size", Int}}},                // SpaceToDepth
        {21, {kActivation}},                        // Mul
        {23, {kAxis, {"batch_dims", Int}}},         // Gather
        {27, {{"keep_dims", Byte}}},                // Reducer
        {28, {kActivation, kPowerOfTwo}},           // Sub
        {29, {kActivation}},                        // Div
        {30, {{"squeeze_dims", Ints}}},             // Squeeze
        {32,
         {{"begin_mask", Int},
          {"end_mask", Int},
          {"ellipsis_mask", Int},
          {"new_axis_mask", Int},
          {"shrink_axis_mask", Int},
          {"offset", Byte}}},                                          // StridedSlice
        {49, {kPadding, kStrideW, kStrideH, kActivation, kBiasType}},  // TransposeConv
        {59, {{}, kAxis}},                                             // Pack
        {64, {{}, kAxis}},                                             // Unpack
        {71,
         {kActivation,
          {"cell_clip", Float},
          {"proj_clip", Float},
          {"time_major", Byte},
          kAsymmetric,
          {"diagonal_recurrent_tensors", Byte}}},                // UnidirectionalSequenceLSTM
        {74, {kAlignCorners, kHalfPixel}},                       // ResizeNearestNeighbor
        {75, {{"alpha", Float}}},                                // LeakyRelu
        {77, {{"mode", Byte}}},                                  // MirrorPad
        {94, {{"block_size", Int}}},                             // DepthToSpace
        {101, {{"adj_x", Byte}, {"adj_y", Byte}, kAsymmetric}},  // BatchMatMul
        {116, {{"approximate", Byte}}},                          // Gelu
    };
    return by_type;
}

template <typename Stored, typename Value>
std::optional<AttributeValue> read_scalar(const flatbuffers::Table& table,
                                          flatbuffers::voffset_t at, const Field& field,
                                          flatbuffers::Verifier& verifier) {
    const std::uint8_t* address = table.GetAddressOf(at);
    auto value = static_cast<Stored>(field.fallback);
    if (address) {
        if (!verifier.VerifyFromPointer(address, sizeof value)) {
            return {};
        }
        std::memcpy(&value, address, sizeof value);
    }
    return static_cast<Value>(value);
}

std::optional<AttributeValue> read_field(const flatbuffers::Table& table, flatbuffers::voffset_t at,
                                         const Field& field, flatbuffers::Verifier& verifier) {
    switch (field.encoding) {
    case Encoding::Byte: return read_scalar<std::uint8_t, std::int64_t>(table, at, field, verifier);
    case Encoding::Int: return read_scalar<std::int32_t, std::int64_t>(table, at, field, verifier);
    case Encoding::Float: return read_scalar<float, double>(table, at, field, verifier);
    default: break;
    }
    if (!table.VerifyOffset(verifier, at)) {
        return {};
    }
    const auto* stored = table.GetPointer<const flatbuffers::Vector<std::int32_t>*>(at);
    // Such a list has an entry for each dimension at most.
    if (!verifier.VerifyVector(stored) || (stored && stored->size() > 4 * kMaxRank)) {
        return {};
    }
    const std::vector<std::int32_t> values = numbers_of(stored);
    return Integers(values.begin(), values.end());
}

std::optional<Attributes> read_detection_options(std::span<const std::uint8_t> bytes) {
    std::vector<std::uint8_t> visited;
    if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) {
        return {};
    }
    const flexbuffers::Map map = flexbuffers::GetRoot(bytes.data(), bytes.size()).AsMap();
    Attributes options{{"detections_per_class", 100}};
    for (const char* name : {"num_classes", "max_detections", "max_classes_per_detection",
                             "detections_per_class", "use_regular_nms"}) {
        if (map[name].IsIntOrUint() || map[name].IsBool()) {
            options.set(name, map[name].AsInt64());
        }
    }
    for (const char* name :
         {"nms_score_threshold", "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"}) {
        if (map[name].IsNumeric()) {
            options.set(name, map[name].AsDouble());
        }
    }
    return options;
}

// A C struct, whose padding counts from 1 where the schema's counts from 0.
std::optional<Attributes> read_transpose_bias_options(std::span<const std::uint8_t> bytes) {
    std::array<std::int32_t, 3> fields{};
    if (bytes.size() < sizeof fields) {
        return {};
    }
    std::memcpy(fields.data(), bytes.data(), sizeof fields);
    return Attributes{
        {"padding", std::int64_t{fields[0]} - 1}, {"stride_w", fields[1]}, {"stride_h", fields[2]}};
}

}  // namespace

std::optional<Attributes> read_builtin_options(std::uint8_t type, const flatbuffers::Table* table,
                                               flatbuffers::Verifier& verifier) {
    Attributes options;
    const auto layout = layouts().find(type);
    for (std::size_t i = 0; table && layout != layouts().end() && i < layout->second.size(); ++i) {
        const Field& field = layout->second[i];
        if (field.encoding == Encoding::Skipped) {
            continue;
        }
        const auto at = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(i));
        std::optional<AttributeValue> value = read_field(*table, at, field, verifier);
        if (!value) {
            return {};
        }
        options.set(std::string(field.name), std::move(*value));
    }
    return options;
}

std::optional<Attributes> read_custom_options(std::string_view name,
                                              std::span<const std::uint8_t> bytes) {
    if (name == kDetectionOperator) {
        return read_detection_options(bytes);
    }
    return name == kTransposeBiasOperator ? read_transpose_bias_options(bytes) : Attributes{};
}

}  // namespace npu::umd::tflite
