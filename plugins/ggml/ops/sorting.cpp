// SPDX-License-Identifier: MIT
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {

void rank(Builder& b, const ggml_tensor& node) {
    const bool ascends =
        node.op == GGML_OP_ARGSORT && ggml_get_op_params_i32(&node, 0) == GGML_SORT_ORDER_ASC;
    const Value indices = b.locate("top_k", {b.read(*node.src[0])},
                                   {{"k", node.ne[0]}, {"smallest", std::int64_t{ascends}}});
    b.finish(b.cast(indices, NPU_DTYPE_INT32));
}

}  // namespace npu::ggml
