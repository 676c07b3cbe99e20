// SPDX-License-Identifier: MIT
// Operators whose weights have a scale for each block of a row.
#include "umd/graph/block_weights.hpp"
#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

BlockWeights weights_of(const Mapping& m, std::int64_t place) {
    const Integers blocks = m.integers("blocks");
    refuse_if(blocks.size() != 2 || blocks[0] != place || m.op.intermediates.size() != 1 ||
                  m.op.intermediates[0] == kNoTensor,
              "blocks in an input other than its weights");
    const Value codes = m.in(place);
    refuse_if(codes.type() != DataType::Int8 || codes.rank() != 2,
              "blocks in other than a matrix of small signed integers");
    const Shape& shape = codes.shape();
    const std::int64_t block = blocks[1];
    const Value scales = m.tensors.value_of(m.op.intermediates[0]);
    expect(block > 0 && shape[1] > 0 && shape[1] % block == 0 &&
               scales.count() == codes.count() / block,
           "its weights {} and scales {} do not make blocks of {}", shape, scales.shape(), block);
    return {codes, reshaped(scales, {shape[0], shape[1] / block}), {}, 8, block, shape[1]};
}

// LiteRT quantizes each row of the input, whatever the options say.
Value fully_connected(const Mapping& m) {
    const BlockWeights weights = weights_of(m, 1);
    refuse_if(!is_float(m.in().type()), "blocks with an input that is not float");
    const Value x = m.flag("keep_num_dims")
                        ? m.in()
                        : reshaped(m.in(), {m.in().count() / weights.depth, weights.depth});
    const Value y = block_product(apply("round_rows", {widened(x)}), weights, m.optional_in(2));
    return m.flag("fused_activation_function") ? apply("clamp", {y}, activated(m)) : y;
}

Value real_result(const Mapping& m) {
    if (m.op.kind == "FULLY_CONNECTED") {
        return fully_connected(m);
    }
    if (m.op.kind == "EMBEDDING_LOOKUP") {
        return block_rows(weights_of(m, 1), m.in(0));
    }
    refuse_if(m.op.kind != "DEQUANTIZE", "an input that is quantized in blocks");
    return dequantized(weights_of(m, 0));
}

}  // namespace

Value map_with_blocks(Mapping& m) {
    const Value y = real_result(m);
    refuse_if(!is_float(m.output().type), "blocks with an output that is not float");
    return finish_as(m, cast(y, m.output().type));
}

}  // namespace npu::umd::tflite
