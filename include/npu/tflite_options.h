/* SPDX-License-Identifier: MIT */
/*
 * The options of TFLite's builtin operators that the library reads. Each says where a .tflite file
 * keeps it, and where the C struct does that LiteRT parses it into. A delegate gives them to
 * npu_source_add_operator() as attributes of these names. The list grows with the library.
 *
 * Its user defines four macros:
 *
 * OPERATOR(code, table, type, fields...)
 *     kTfLiteBuiltin<code> has its options in the C struct `type`, and in a file in the table of
 *     that number in the union BuiltinOptions, or of 256 less in BuiltinOptions2.
 * FIELD(slot, name, encoding, default, member)
 *     In a file it is a BYTE, an INT, a LONG or a FLOAT. A MODE is a byte too, but is one more in
 *     the C struct, whose enumeration starts with "unknown". A BODY is an INT that numbers a
 *     subgraph, and a TEXT is a string. AXES are longs for each axis of the first input: the C
 *     struct has room for eight axes, and all of that may be given.
 * LIST(slot, name, encoding, member, count_member)
 *     A list of INTS or LONGS.
 * LATER(slot, name, type, version)
 *     In a file it is a byte whose default is 0. A release after 2.13 has put it, as this type, at
 *     the end of the C struct, where it is sure to be from this version of the operator on.
 *
 * An operator with an input that is quantized in blocks has one more attribute, `blocks`: that
 * input's place and the size of its blocks. Its one intermediate is then the tensor of the scales.
 */
#ifndef NPU_TFLITE_OPTIONS_H
#define NPU_TFLITE_OPTIONS_H

/* clang-format off */
#define NPU_TFLITE_ACTIVATION(FIELD, slot) \
    FIELD(slot, fused_activation_function, BYTE, 0, activation)

#define NPU_TFLITE_RECURRENT(FIELD, activation_slot, asymmetric_slot) \
    NPU_TFLITE_ACTIVATION(FIELD, activation_slot) \
    FIELD(asymmetric_slot, asymmetric_quantize_inputs, BYTE, 0, asymmetric_quantize_inputs)

#define NPU_TFLITE_SLIDING(FIELD) \
    FIELD(0, padding, MODE, 0, padding) \
    FIELD(1, stride_w, INT, 0, stride_width) \
    FIELD(2, stride_h, INT, 0, stride_height)

#define NPU_TFLITE_POOL(FIELD) \
    NPU_TFLITE_SLIDING(FIELD) \
    FIELD(3, filter_width, INT, 0, filter_width) \
    FIELD(4, filter_height, INT, 0, filter_height) \
    NPU_TFLITE_ACTIVATION(FIELD, 5)

#define NPU_TFLITE_VOLUME(FIELD) \
    FIELD(0, padding, MODE, 0, padding) \
    FIELD(1, stride_d, INT, 0, stride_depth) \
    FIELD(2, stride_w, INT, 0, stride_width) \
    FIELD(3, stride_h, INT, 0, stride_height) \
    NPU_TFLITE_ACTIVATION(FIELD, 4) \
    FIELD(5, dilation_d_factor, INT, 1, dilation_depth_factor) \
    FIELD(6, dilation_w_factor, INT, 1, dilation_width_factor) \
    FIELD(7, dilation_h_factor, INT, 1, dilation_height_factor)

#define NPU_TFLITE_OPTIONS(OPERATOR, FIELD, LIST, LATER) \
    OPERATOR(Conv2d, 1, TfLiteConvParams, \
        NPU_TFLITE_SLIDING(FIELD) \
        NPU_TFLITE_ACTIVATION(FIELD, 3) \
        FIELD(4, dilation_w_factor, INT, 1, dilation_width_factor) \
        FIELD(5, dilation_h_factor, INT, 1, dilation_height_factor) \
        LATER(6, quantized_bias_type, int32_t, 8)) \
    OPERATOR(DepthwiseConv2d, 2, TfLiteDepthwiseConvParams, \
        NPU_TFLITE_SLIDING(FIELD) \
        NPU_TFLITE_ACTIVATION(FIELD, 4) \
        FIELD(5, dilation_w_factor, INT, 1, dilation_width_factor) \
        FIELD(6, dilation_h_factor, INT, 1, dilation_height_factor)) \
    OPERATOR(AveragePool2d, 5, TfLitePoolParams, NPU_TFLITE_POOL(FIELD)) \
    OPERATOR(MaxPool2d, 5, TfLitePoolParams, NPU_TFLITE_POOL(FIELD)) \
    OPERATOR(FullyConnected, 8, TfLiteFullyConnectedParams, \
        NPU_TFLITE_ACTIVATION(FIELD, 0) \
        FIELD(1, weights_format, BYTE, 0, weights_format) \
        FIELD(2, keep_num_dims, BYTE, 0, keep_num_dims) \
        FIELD(3, asymmetric_quantize_inputs, BYTE, 0, asymmetric_quantize_inputs) \
        LATER(4, quantized_bias_type, int32_t, 11)) \
    OPERATOR(Softmax, 9, TfLiteSoftmaxParams, FIELD(0, beta, FLOAT, 0, beta)) \
    OPERATOR(Concatenation, 10, TfLiteConcatenationParams, \
        FIELD(0, axis, INT, 0, axis) \
        NPU_TFLITE_ACTIVATION(FIELD, 1)) \
    OPERATOR(Add, 11, TfLiteAddParams, \
        NPU_TFLITE_ACTIVATION(FIELD, 0) \
        FIELD(1, pot_scale_int16, BYTE, 1, pot_scale_int16)) \
    OPERATOR(L2Normalization, 12, TfLiteL2NormParams, NPU_TFLITE_ACTIVATION(FIELD, 0)) \
    OPERATOR(ResizeBilinear, 15, TfLiteResizeBilinearParams, \
        FIELD(2, align_corners, BYTE, 0, align_corners) \
        FIELD(3, half_pixel_centers, BYTE, 0, half_pixel_centers)) \
    OPERATOR(Reshape, 17, TfLiteReshapeParams, \
        LIST(0, new_shape, INTS, shape, num_dimensions)) \
    OPERATOR(SpaceToDepth, 19, TfLiteSpaceToDepthParams, FIELD(0, block_size, INT, 0, block_size)) \
    OPERATOR(Mul, 21, TfLiteMulParams, NPU_TFLITE_ACTIVATION(FIELD, 0)) \
    OPERATOR(Gather, 23, TfLiteGatherParams, \
        FIELD(0, axis, INT, 0, axis) \
        FIELD(1, batch_dims, INT, 0, batch_dims)) \
    OPERATOR(Mean, 27, TfLiteReducerParams, FIELD(0, keep_dims, BYTE, 0, keep_dims)) \
    OPERATOR(ReduceAll, 27, TfLiteReducerParams, FIELD(0, keep_dims, BYTE, 0, keep_dims)) \
    OPERATOR(ReduceAny, 27, TfLiteReducerParams, FIELD(0, keep_dims, BYTE, 0, keep_dims)) \
    OPERATOR(ReduceMax, 27, TfLiteReducerParams, FIELD(0, keep_dims, BYTE, 0, keep_dims)) \
    OPERATOR(ReduceMin, 27, TfLiteReducerParams, FIELD(0, keep_dims, BYTE, 0, keep_dims)) \
    OPERATOR(ReduceProd, 27, TfLiteReducerParams, FIELD(0, keep_dims, BYTE, 0, keep_dims)) \
    OPERATOR(Sum, 27, TfLiteReducerParams, FIELD(0, keep_dims, BYTE, 0, keep_dims)) \
    OPERATOR(Sub, 28, TfLiteSubParams, \
        NPU_TFLITE_ACTIVATION(FIELD, 0) \
        FIELD(1, pot_scale_int16, BYTE, 1, pot_scale_int16)) \
    OPERATOR(Div, 29, TfLiteDivParams, NPU_TFLITE_ACTIVATION(FIELD, 0)) \
    OPERATOR(Squeeze, 30, TfLiteSqueezeParams, \
        LIST(0, squeeze_dims, INTS, squeeze_dims, num_squeeze_dims)) \
    OPERATOR(StridedSlice, 32, TfLiteStridedSliceParams, \
        FIELD(0, begin_mask, INT, 0, begin_mask) \
        FIELD(1, end_mask, INT, 0, end_mask) \
        FIELD(2, ellipsis_mask, INT, 0, ellipsis_mask) \
        FIELD(3, new_axis_mask, INT, 0, new_axis_mask) \
        FIELD(4, shrink_axis_mask, INT, 0, shrink_axis_mask) \
        LATER(5, offset, uint8_t, 0)) \
    OPERATOR(TransposeConv, 49, TfLiteTransposeConvParams, \
        NPU_TFLITE_SLIDING(FIELD) \
        NPU_TFLITE_ACTIVATION(FIELD, 3) \
        LATER(4, quantized_bias_type, int32_t, 5)) \
    OPERATOR(Pack, 59, TfLitePackParams, FIELD(1, axis, INT, 0, axis)) \
    OPERATOR(Unpack, 64, TfLiteUnpackParams, FIELD(1, axis, INT, 0, axis)) \
    OPERATOR(UnidirectionalSequenceLstm, 71, TfLiteUnidirectionalSequenceLSTMParams, \
        NPU_TFLITE_ACTIVATION(FIELD, 0) \
        FIELD(1, cell_clip, FLOAT, 0, cell_clip) \
        FIELD(2, proj_clip, FLOAT, 0, proj_clip) \
        FIELD(3, time_major, BYTE, 0, time_major) \
        FIELD(4, asymmetric_quantize_inputs, BYTE, 0, asymmetric_quantize_inputs) \
        FIELD(5, diagonal_recurrent_tensors, BYTE, 0, diagonal_recurrent_tensors)) \
    OPERATOR(ResizeNearestNeighbor, 74, TfLiteResizeNearestNeighborParams, \
        FIELD(0, align_corners, BYTE, 0, align_corners) \
        FIELD(1, half_pixel_centers, BYTE, 0, half_pixel_centers)) \
    OPERATOR(LeakyRelu, 75, TfLiteLeakyReluParams, FIELD(0, alpha, FLOAT, 0, alpha)) \
    OPERATOR(MirrorPad, 77, TfLiteMirrorPaddingParams, FIELD(0, mode, MODE, 0, mode)) \
    OPERATOR(DepthToSpace, 94, TfLiteDepthToSpaceParams, FIELD(0, block_size, INT, 0, block_size)) \
    OPERATOR(BatchMatmul, 101, TfLiteBatchMatMulParams, \
        FIELD(0, adj_x, BYTE, 0, adj_x) \
        FIELD(1, adj_y, BYTE, 0, adj_y) \
        FIELD(2, asymmetric_quantize_inputs, BYTE, 0, asymmetric_quantize_inputs)) \
    OPERATOR(Gelu, 116, TfLiteGeluParams, FIELD(0, approximate, BYTE, 0, approximate)) \
    OPERATOR(OneHot, 61, TfLiteOneHotParams, FIELD(0, axis, INT, 0, axis)) \
    OPERATOR(If, 92, TfLiteIfParams, \
        FIELD(0, then_subgraph_index, BODY, 0, then_subgraph_index) \
        FIELD(1, else_subgraph_index, BODY, 0, else_subgraph_index)) \
    OPERATOR(While, 93, TfLiteWhileParams, \
        FIELD(0, cond_subgraph_index, BODY, 0, cond_subgraph_index) \
        FIELD(1, body_subgraph_index, BODY, 0, body_subgraph_index)) \
    OPERATOR(CallOnce, 103, TfLiteCallOnceParams, \
        FIELD(0, init_subgraph_index, BODY, 0, init_subgraph_index)) \
    OPERATOR(VarHandle, 111, TfLiteVarHandleParams, \
        FIELD(0, container, TEXT, 0, container) \
        FIELD(1, shared_name, TEXT, 0, shared_name)) \
    OPERATOR(Svdf, 6, TfLiteSVDFParams, \
        FIELD(0, rank, INT, 0, rank) \
        NPU_TFLITE_RECURRENT(FIELD, 1, 2)) \
    OPERATOR(Rnn, 7, TfLiteRNNParams, NPU_TFLITE_RECURRENT(FIELD, 0, 1)) \
    OPERATOR(UnidirectionalSequenceRnn, 31, TfLiteSequenceRNNParams, \
        FIELD(0, time_major, BYTE, 0, time_major) \
        NPU_TFLITE_RECURRENT(FIELD, 1, 2)) \
    OPERATOR(BidirectionalSequenceRnn, 70, TfLiteBidirectionalSequenceRNNParams, \
        FIELD(0, time_major, BYTE, 0, time_major) \
        FIELD(2, merge_outputs, BYTE, 0, merge_outputs) \
        NPU_TFLITE_RECURRENT(FIELD, 1, 3)) \
    OPERATOR(Lstm, 14, TfLiteLSTMParams, \
        FIELD(1, cell_clip, FLOAT, 0, cell_clip) \
        FIELD(2, proj_clip, FLOAT, 0, proj_clip) \
        FIELD(3, kernel_type, BYTE, 0, kernel_type) \
        NPU_TFLITE_RECURRENT(FIELD, 0, 4)) \
    OPERATOR(BidirectionalSequenceLstm, 69, TfLiteBidirectionalSequenceLSTMParams, \
        FIELD(1, cell_clip, FLOAT, 0, cell_clip) \
        FIELD(2, proj_clip, FLOAT, 0, proj_clip) \
        FIELD(3, merge_outputs, BYTE, 0, merge_outputs) \
        FIELD(4, time_major, BYTE, 1, time_major) \
        NPU_TFLITE_RECURRENT(FIELD, 0, 5)) \
    OPERATOR(Cumsum, 102, TfLiteCumsumParams, \
        FIELD(0, exclusive, BYTE, 0, exclusive) \
        FIELD(1, reverse, BYTE, 0, reverse)) \
    OPERATOR(Conv3d, 106, TfLiteConv3DParams, NPU_TFLITE_VOLUME(FIELD)) \
    OPERATOR(Conv3dTranspose, 106, TfLiteConv3DTransposeParams, NPU_TFLITE_VOLUME(FIELD)) \
    OPERATOR(StablehloScatter, 256 + 7, TfLiteStablehloScatterParams, \
        LIST(1, update_window_dims, LONGS, update_window_dims, num_update_window_dims) \
        LIST(2, inserted_window_dims, LONGS, inserted_window_dims, num_inserted_window_dims) \
        LIST(3, scatter_dims_to_operand_dims, LONGS, scatter_dims_to_operand_dims, \
             num_scatter_dims_to_operand_dims) \
        FIELD(4, index_vector_dim, LONG, 0, index_vector_dim) \
        FIELD(6, update_computation_subgraph_index, BODY, 0, update_computation_subgraph_index)) \
    OPERATOR(StablehloPad, 256 + 10, TfLiteStablehloPadParams, \
        FIELD(0, edge_padding_low, AXES, 0, edge_padding_low) \
        FIELD(1, edge_padding_high, AXES, 0, edge_padding_high) \
        FIELD(2, interior_padding, AXES, 0, interior_padding)) \
    OPERATOR(StablehloReduceWindow, 256 + 13, TfLiteStablehloReduceWindowParams, \
        FIELD(0, window_dimensions, AXES, 0, window_dimensions) \
        FIELD(1, window_strides, AXES, 0, window_strides) \
        FIELD(2, base_dilations, AXES, 0, base_dilations) \
        FIELD(3, window_dilations, AXES, 0, window_dilations) \
        FIELD(4, padding, AXES, 0, padding) \
        FIELD(5, body_subgraph_index, BODY, 0, body_subgraph_index)) \
    OPERATOR(StablehloGather, 256 + 16, TfLiteStablehloGatherParams, \
        LIST(0, offset_dims, LONGS, offset_dims, num_offset_dims) \
        LIST(1, collapsed_slice_dims, LONGS, collapsed_slice_dims, num_collapsed_slice_dims) \
        LIST(2, start_index_map, LONGS, start_index_map, num_start_index_map) \
        FIELD(3, index_vector_dim, LONG, 0, index_vector_dim) \
        LIST(4, slice_sizes, LONGS, slice_sizes, num_slice_sizes)) \
    OPERATOR(StablehloComposite, 256 + 21, TfLiteStablehloCompositeParams, \
        FIELD(1, decomposition_subgraph_index, BODY, 0, subgraph_index))
/* clang-format on */

#endif /* NPU_TFLITE_OPTIONS_H */
