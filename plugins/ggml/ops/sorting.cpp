// SPDX-License-Identifier: MIT
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {

void rank(Builder& b, const ggml_tensor& node) {
    const bool ascends =
        node.op == GGML_OP_ARGSORT && ggml_get_op_params_i32(&node, 0) == GGML_SORT_ORDER_ASC;
    const Value indices = b.results("top_k", {b.read(*node.src[0])},
                                    {{"k", node.ne[0]}, {"smallest", std::int64_t{ascends}}})[1];
    b.finish(b.cast(indices, NPU_DTYPE_INT32));
}

// Of equal elements, ggml takes the last.
void find_greatest(Builder& b, const ggml_tensor& node) {
    const Value x = b.read(*node.src[0]);
    const std::int64_t last = x.shape[3] - 1;
    const Value reversed = b.move(
        "slice", {x},
        {{"begin", Shape{0, 0, 0, last}}, {"shape", x.shape}, {"steps", Shape{1, 1, 1, -1}}});
    const Value from_end = b.results("arg_max", {reversed}, {{"axis", std::int64_t{3}}})[0];
    b.finish(
        b.by("add", b.move("neg", {b.cast(from_end, NPU_DTYPE_INT32)}), static_cast<double>(last)));
}

}  // namespace npu::ggml
