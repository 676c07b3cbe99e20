// SPDX-License-Identifier: MIT
#include "plugins/litert/parameters.hpp"

#include <tensorflow/lite/builtin_ops.h>
#include <tensorflow/lite/core/c/builtin_op_data.h>

#include <cstring>
#include <type_traits>

namespace npu::litert {
namespace {

constexpr std::monostate kUnused;

template <typename Value>
Field field_of(const Value& value) {
    // These two have an "unknown" in front that the schema lacks.
    if constexpr (std::is_same_v<Value, TfLitePadding> ||
                  std::is_same_v<Value, TfLiteMirrorPaddingMode>) {
        return static_cast<std::uint8_t>(value - 1);
    } else if constexpr (std::is_enum_v<Value> || std::is_same_v<Value, bool>) {
        return static_cast<std::uint8_t>(value);
    } else {
        return value;
    }
}

template <typename... Values>
OptionsTable table(std::uint8_t type, const Values&... values) {
    return {type, {field_of(values)...}};
}

// A field that a later release than our headers' has put at the end of the struct.
template <typename Value, typename Params>
Value appended(const Params& params) {
    Value value;
    std::memcpy(&value, &params + 1, sizeof value);
    return value;
}

// A runtime refuses versions that it does not know, so this one shows that the field is there.
template <typename Params>
Field bias_type(const Params& params, int version, int first_version) {
    constexpr std::uint8_t kInt32InTheSchema = 2;
    const bool narrow = version >= first_version && appended<int>(params) == kTfLiteInt32;
    return narrow ? Field(kInt32InTheSchema) : Field();
}

// Lets each case below name its struct once.
struct Data {
    template <typename Params>
    const Params& as() const {
        return *static_cast<const Params*>(pointer);
    }
    const void* pointer;
};

OptionsTable layer_options(std::int32_t code, int version, Data data) {
    switch (code) {
    case kTfLiteBuiltinConv2d: {
        const auto& p = data.as<TfLiteConvParams>();
        return table(1, p.padding, p.stride_width, p.stride_height, p.activation,
                     p.dilation_width_factor, p.dilation_height_factor, bias_type(p, version, 8));
    }
    case kTfLiteBuiltinDepthwiseConv2d: {
        const auto& p = data.as<TfLiteDepthwiseConvParams>();
        return table(2, p.padding, p.stride_width, p.stride_height, p.depth_multiplier,
                     p.activation, p.dilation_width_factor, p.dilation_height_factor);
    }
    case kTfLiteBuiltinAveragePool2d:
    case kTfLiteBuiltinMaxPool2d: {
        const auto& p = data.as<TfLitePoolParams>();
        return table(5, p.padding, p.stride_width, p.stride_height, p.filter_width, p.filter_height,
                     p.activation);
    }
    case kTfLiteBuiltinFullyConnected: {
        const auto& p = data.as<TfLiteFullyConnectedParams>();
        return table(8, p.activation, p.weights_format, p.keep_num_dims,
                     p.asymmetric_quantize_inputs, bias_type(p, version, 11));
    }
    case kTfLiteBuiltinResizeBilinear: {
        const auto& p = data.as<TfLiteResizeBilinearParams>();
        return table(15, kUnused, kUnused, p.align_corners, p.half_pixel_centers);
    }
    case kTfLiteBuiltinTransposeConv: {
        const auto& p = data.as<TfLiteTransposeConvParams>();
        return table(49, p.padding, p.stride_width, p.stride_height, p.activation,
                     bias_type(p, version, 5));
    }
    case kTfLiteBuiltinUnidirectionalSequenceLstm: {
        const auto& p = data.as<TfLiteUnidirectionalSequenceLSTMParams>();
        return table(71, p.activation, p.cell_clip, p.proj_clip, p.time_major,
                     p.asymmetric_quantize_inputs, p.diagonal_recurrent_tensors);
    }
    case kTfLiteBuiltinResizeNearestNeighbor: {
        const auto& p = data.as<TfLiteResizeNearestNeighborParams>();
        return table(74, p.align_corners, p.half_pixel_centers);
    }
    case kTfLiteBuiltinBatchMatmul: {
        const auto& p = data.as<TfLiteBatchMatMulParams>();
        return table(101, p.adj_x, p.adj_y, p.asymmetric_quantize_inputs);
    }
    default: return {};
    }
}

OptionsTable layout_options(std::int32_t code, Data data) {
    switch (code) {
    case kTfLiteBuiltinConcatenation: {
        const auto& p = data.as<TfLiteConcatenationParams>();
        return table(10, p.axis, p.activation);
    }
    case kTfLiteBuiltinReshape: {
        const auto& p = data.as<TfLiteReshapeParams>();
        return table(17, std::vector(p.shape, p.shape + p.num_dimensions));
    }
    case kTfLiteBuiltinSpaceToDepth:
        return table(19, data.as<TfLiteSpaceToDepthParams>().block_size);
    case kTfLiteBuiltinGather: {
        const auto& p = data.as<TfLiteGatherParams>();
        return table(23, p.axis, p.batch_dims);
    }
    case kTfLiteBuiltinSqueeze: {
        const auto& p = data.as<TfLiteSqueezeParams>();
        return table(30, std::vector(p.squeeze_dims, p.squeeze_dims + p.num_squeeze_dims));
    }
    case kTfLiteBuiltinStridedSlice: {
        // The last field, `offset`, is there from 2.14 on.
        const auto& p = data.as<TfLiteStridedSliceParams>();
        return table(32, p.begin_mask, p.end_mask, p.ellipsis_mask, p.new_axis_mask,
                     p.shrink_axis_mask, appended<std::uint8_t>(p));
    }
    case kTfLiteBuiltinPack: return table(59, kUnused, data.as<TfLitePackParams>().axis);
    case kTfLiteBuiltinUnpack: return table(64, kUnused, data.as<TfLiteUnpackParams>().axis);
    case kTfLiteBuiltinMirrorPad: return table(77, data.as<TfLiteMirrorPaddingParams>().mode);
    case kTfLiteBuiltinDepthToSpace:
        return table(94, data.as<TfLiteDepthToSpaceParams>().block_size);
    default: return {};
    }
}

OptionsTable elementwise_options(std::int32_t code, Data data) {
    switch (code) {
    case kTfLiteBuiltinSoftmax: return table(9, data.as<TfLiteSoftmaxParams>().beta);
    case kTfLiteBuiltinAdd: {
        const auto& p = data.as<TfLiteAddParams>();
        return table(11, p.activation, p.pot_scale_int16);
    }
    case kTfLiteBuiltinL2Normalization: return table(12, data.as<TfLiteL2NormParams>().activation);
    case kTfLiteBuiltinMul: return table(21, data.as<TfLiteMulParams>().activation);
    case kTfLiteBuiltinMean:
    case kTfLiteBuiltinReduceAll:
    case kTfLiteBuiltinReduceAny:
    case kTfLiteBuiltinReduceMax:
    case kTfLiteBuiltinReduceMin:
    case kTfLiteBuiltinReduceProd:
    case kTfLiteBuiltinSum: return table(27, data.as<TfLiteReducerParams>().keep_dims);
    case kTfLiteBuiltinSub: {
        const auto& p = data.as<TfLiteSubParams>();
        return table(28, p.activation, p.pot_scale_int16);
    }
    case kTfLiteBuiltinDiv: return table(29, data.as<TfLiteDivParams>().activation);
    case kTfLiteBuiltinLeakyRelu: return table(75, data.as<TfLiteLeakyReluParams>().alpha);
    case kTfLiteBuiltinGelu: return table(116, data.as<TfLiteGeluParams>().approximate);
    default: return {};
    }
}

}  // namespace

OptionsTable options_of(std::int32_t code, int version, const void* builtin_data) {
    const Data data{builtin_data};
    for (const OptionsTable& options :
         {layer_options(code, version, data), layout_options(code, data),
          elementwise_options(code, data)}) {
        if (options.type != 0) {
            return options;
        }
    }
    return {};
}

}  // namespace npu::litert
