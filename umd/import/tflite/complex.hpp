// SPDX-License-Identifier: MIT
// The graph has no complex type. A complex64 tensor is float32 with one more axis, for the real and
// the imaginary part, and so has the same bytes. That is also its form as an input or an output.
#pragma once

#include "umd/import/mapping.hpp"

namespace npu::umd::tflite {

// Gives a complex tensor that axis. Each tensor goes through this once, as it enters a source.
void spell_out_complex(SourceTensor& tensor);

// Throws unless the operator has complex tensors just where its mapping expects them. Any other
// would take them for floats.
void check_complex_operands(const OperatorMapping& m);

// That of the first input, as the model has it.
Shape shape_of_numbers(const OperatorMapping& m);
// The reverse: the graph's shape for numbers like the first input's.
Shape shape_in_graph(const OperatorMapping& m, const Shape& numbers);

}  // namespace npu::umd::tflite
