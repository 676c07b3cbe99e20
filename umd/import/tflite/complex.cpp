// SPDX-License-Identifier: MIT
#include "umd/import/tflite/complex.hpp"

namespace npu::umd::tflite {
namespace {

constexpr std::int64_t kComplex64 = 8;

bool is_complex(const OperatorMapping& m, const SourceIndices& operands, std::size_t i = 0) {
    return i < operands.size() && operands[i] != kNoTensor &&
           m.tensors.source.tensors[operands[i]].type == kComplex64;
}

void check_each(const OperatorMapping& m, const SourceIndices& operands, bool first_is_complex,
                std::string_view what) {
    expect(!first_is_complex || is_complex(m, operands), "its {} is not complex64", what);
    for (std::size_t i = first_is_complex ? 1 : 0; i < operands.size(); ++i) {
        refuse_if(is_complex(m, operands, i), "complex64 tensors");
    }
}

}  // namespace

void spell_out_complex(SourceTensor& tensor) {
    if (tensor.type == kComplex64 && tensor.shape) {
        tensor.shape->push_back(2);
    }
}

void check_complex_operands(const OperatorMapping& m) {
    const std::string& kind = m.op.kind;
    const bool moves = is_complex(m, m.op.inputs) && is_among(kind, "EXPAND_DIMS RESHAPE SQUEEZE");
    check_each(m, m.op.inputs, moves || is_among(kind, "COMPLEX_ABS IMAG REAL"), "input");
    check_each(m, m.op.outputs, moves || kind == "RFFT2D", "output");
}

Shape shape_of_numbers(const OperatorMapping& m) {
    const Shape& shape = m.shape();
    if (!is_complex(m, m.op.inputs)) {
        return shape;
    }
    expect(m.in().type() == DataType::Float32 && !shape.empty() && shape.back() == 2,
           "its complex input is not float32 with a last axis of 2");
    return dimensions(shape, 0, shape.size() - 1);
}

Shape shape_in_graph(const OperatorMapping& m, const Shape& numbers) {
    return is_complex(m, m.op.inputs) ? concatenated(numbers, {2}) : numbers;
}

}  // namespace npu::umd::tflite
