// SPDX-License-Identifier: MIT
// What the mappings of TFLite's operators share.
#pragma once

#include "umd/import/arrays.hpp"
#include "umd/import/mapping.hpp"

namespace npu::umd::tflite {

using Mapping = OperatorMapping;

// An option that is left out reads as 0, as it does in LiteRT.
inline std::int64_t option(const Mapping& m, std::string_view name) {
    return m.integer(name, 0);
}

// Whether its option `padding` is SAME, and not VALID.
bool is_same_padded(const Mapping& m);

// The node that gives the operator's output, of the type and quantization that the model states.
Value finish(const Mapping& m, std::string_view kind, const Values& inputs,
             Attributes attributes = {});
// The same for elements that are ready, but may need a new shape.
Value finish_as(const Mapping& m, const Value& x, const Shape& shape, std::size_t output = 0);
Value finish_as(const Mapping& m, const Value& x);

// The same value, in a run that fails with the message unless all of the condition holds.
Value checked(const Value& x, const Value& condition, std::string message);
// `attributes`, with the bounds of the operator's fused activation.
Attributes activated(const Mapping& m, Attributes attributes = {});

// One node that has the operator's inputs.
Map as(std::string_view kind, const Attributes& attributes = {});

// One for each map_*.cpp.
Mappers control_mappers();
Mappers elementwise_mappers();
Mappers layer_mappers();
Mappers layout_mappers();
Mappers recurrent_mappers();
Mappers selection_mappers();
Mappers signal_mappers();
Mappers slice_mappers();
Mappers volume_mappers();
Mappers window_mappers();

// In place of the mapper of an operator that has an input which is quantized in blocks.
Value map_with_blocks(Mapping& m);

}  // namespace npu::umd::tflite
