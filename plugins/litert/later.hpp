// SPDX-License-Identifier: MIT
// The numbers and layouts of LiteRT's C interface that are later than our headers.
#pragma once

#include <array>
#include <cstdint>

namespace npu::litert {

inline constexpr int kTfLiteBuiltinStablehloScatter = 190;
inline constexpr int kTfLiteBuiltinStablehloPad = 195;
inline constexpr int kTfLiteBuiltinStablehloReduceWindow = 198;
inline constexpr int kTfLiteBuiltinStablehloGather = 201;
inline constexpr int kTfLiteBuiltinStablehloComposite = 206;

inline constexpr int kTfLiteBlockwiseQuantization = 2;

struct TfLiteBlockwiseQuantization {
    std::int32_t scale;  // a tensor's index
    std::int32_t zero_point;
    std::int32_t blocksize;
};

using Axes = std::array<std::int64_t, 8>;

struct TfLiteStablehloScatterParams {
    bool indices_are_sorted;
    Axes update_window_dims;
    int num_update_window_dims;
    Axes inserted_window_dims;
    int num_inserted_window_dims;
    Axes scatter_dims_to_operand_dims;
    int num_scatter_dims_to_operand_dims;
    std::int64_t index_vector_dim;
    bool unique_indices;
    int update_computation_subgraph_index;
};

struct TfLiteStablehloPadParams {
    Axes edge_padding_low;
    Axes edge_padding_high;
    Axes interior_padding;
};

struct TfLiteStablehloReduceWindowParams {
    Axes window_dimensions;
    Axes window_strides;
    Axes base_dilations;
    Axes window_dilations;
    std::array<std::int64_t, 16> padding;
    int body_subgraph_index;
};

struct TfLiteStablehloGatherParams {
    Axes offset_dims;
    int num_offset_dims;
    Axes collapsed_slice_dims;
    int num_collapsed_slice_dims;
    Axes start_index_map;
    int num_start_index_map;
    std::int64_t index_vector_dim;
    Axes slice_sizes;
    int num_slice_sizes;
};

struct TfLiteStablehloCompositeParams {
    const char* name;
    std::int32_t subgraph_index;
};

}  // namespace npu::litert
