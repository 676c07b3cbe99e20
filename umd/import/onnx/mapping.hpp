// SPDX-License-Identifier: MIT
// What the mappings of ONNX's operators share.
#pragma once

#include "umd/import/arrays.hpp"
#include "umd/import/mapping.hpp"

namespace npu::umd::onnx {

using Mapping = OperatorMapping;

// For a value of TensorProto.DataType. Throws Unsupported, naming it, if the device lacks it.
DataType data_type(std::int64_t code);

// An input that is known at compile time, and has at most one axis.
Integers list(const Mapping& m, std::size_t index);
std::int64_t number(const Mapping& m, std::size_t index);
// For what older opsets have as an attribute and newer ones as an input.
std::optional<Integers> setting(const Mapping& m, std::string_view name, std::size_t index);

inline Value compare(std::string_view kind, const Value& a, const Value& b) {
    return apply(kind, {a, b});
}

// One node that has the operator's inputs.
Map as(std::string_view kind);

// Like ONNX Runtime's CPU kernels, a chain of arithmetic on 16-bit floats rounds only at its end.
// Each link gives fp32, and the casts that only the next one would read go unused.
Map chained(Map arithmetic);
// For an operator that only picks among values: it continues a chain, but starts none.
Map passing(Map pick);

// One for each map_*.cpp.
Mappers activation_mappers();
Mappers arithmetic_mappers();
Mappers attention_mappers();
Mappers bit_mappers();
Mappers constant_mappers();
Mappers control_mappers();
Mappers fused_mappers();
Mappers indexing_mappers();
Mappers integer_mappers();
Mappers layer_mappers();
Mappers layout_mappers();
Mappers loss_mappers();
Mappers normalization_mappers();
Mappers patch_mappers();
Mappers pooling_mappers();
Mappers product_mappers();
Mappers qlinear_mappers();
Mappers quantization_mappers();
Mappers random_mappers();
Mappers recurrent_mappers();
Mappers reduction_mappers();
Mappers resize_mappers();
Mappers sampling_mappers();
Mappers scatter_mappers();
Mappers selection_mappers();
Mappers sequence_mappers();
Mappers signal_mappers();

// What mappers in different files share.
Value logarithm(const Value& x);
Value convolution(const Mapping& m, const Value& x, const Value& weights, const Value& bias);

}  // namespace npu::umd::onnx
