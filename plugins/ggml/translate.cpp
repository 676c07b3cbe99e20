// SPDX-License-Identifier: MIT
#include "plugins/ggml/translate.hpp"

#include "plugins/ggml/ops/convolution.hpp"
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

struct Refusal : std::runtime_error {
    Refusal(const ggml_tensor& node, const char* why)
        : runtime_error(
              fmt::format("{} '{}' is unsupported: {}", ggml_op_desc(&node), node.name, why)),
          reason(why) {}

    std::string reason;
};

using Translator = void (*)(Builder&, const ggml_tensor&);

Translator translator_of(const ggml_tensor& node) {
    switch (node.op) {
    case GGML_OP_ADD:
    case GGML_OP_SUB:
    case GGML_OP_MUL:
    case GGML_OP_DIV: return binary;
    case GGML_OP_SCALE: return scale;
    case GGML_OP_CLAMP: return clamp;
    case GGML_OP_CONT:
    case GGML_OP_CPY:
    case GGML_OP_DUP: return copy;

    case GGML_OP_SQR:
    case GGML_OP_SQRT:
    case GGML_OP_LOG:
    case GGML_OP_SIN:
    case GGML_OP_COS:
    case GGML_OP_LEAKY_RELU: return function;
    case GGML_OP_UNARY: return unary;
    case GGML_OP_GLU: return gated_unit;

    case GGML_OP_NORM:
    case GGML_OP_RMS_NORM:
    case GGML_OP_L2_NORM: return normalize;
    case GGML_OP_GROUP_NORM: return normalize_groups;
    case GGML_OP_SUM:
    case GGML_OP_SUM_ROWS:
    case GGML_OP_MEAN: return reduce;
    case GGML_OP_CUMSUM: return cumulative_sum;
    case GGML_OP_POOL_1D:
    case GGML_OP_POOL_2D: return pool;
    case GGML_OP_ARGSORT:
    case GGML_OP_TOP_K: return rank;
    case GGML_OP_ARGMAX: return find_greatest;

    case GGML_OP_REPEAT: return repeat;
    case GGML_OP_CONCAT: return concatenate;
    case GGML_OP_FILL: return fill;
    case GGML_OP_ARANGE: return range;
    case GGML_OP_TRI: return triangle;
    case GGML_OP_DIAG: return diagonal;
    case GGML_OP_ROLL: return roll;
    case GGML_OP_SET:
    case GGML_OP_ACC: return update_window;

    case GGML_OP_MUL_MAT: return multiply_matrices;
    case GGML_OP_MUL_MAT_ID: return multiply_by_experts;
    case GGML_OP_ADD_ID: return add_expert_biases;
    case GGML_OP_GET_ROWS: return get_rows;
    case GGML_OP_SET_ROWS: return set_rows;

    case GGML_OP_IM2COL: return unfold;
    case GGML_OP_PAD: return pad;
    case GGML_OP_PAD_REFLECT_1D: return pad_by_reflection;
    case GGML_OP_ROPE:
    case GGML_OP_ROPE_BACK: return rope;
    case GGML_OP_SOFT_MAX: return softmax;
    case GGML_OP_FLASH_ATTN_EXT: return attention;

    case GGML_OP_SSM_CONV: return short_convolution;
    case GGML_OP_SSM_SCAN: return selective_scan;
    case GGML_OP_GATED_DELTA_NET: return gated_delta_net;
    case GGML_OP_GATED_LINEAR_ATTN:
    case GGML_OP_RWKV_WKV6: return linear_attention;
    case GGML_OP_RWKV_WKV7: return rwkv7;

    default: throw Unsupported("the NPU's backend lacks this operator");
    }
}

}  // namespace

Translation translate(const Split& split) {
    for (std::set<std::uint32_t> spilled;;) {
        Builder builder(split, spilled);
        const ggml_tensor* current = nullptr;
        try {
            for (const ggml_tensor* node : split.nodes()) {
                current = node;
                builder.begin(*node);
                if (const Translator translator = translator_of(*node); !ggml_is_empty(node)) {
                    translator(builder, *node);
                }
            }
            return {builder.take_graph(), builder.places()};
        } catch (const NeedsMemory& needed) {
            spilled.insert(needed.root);
        } catch (const Unsupported& reason) {
            throw Refusal(*current, reason.what());
        } catch (const Error& error) {
            throw Refusal(*current, error.what());
        }
    }
}

std::string why_unsupported(const Split& split) {
    try {
        for (const Placement& node : translate(split).graph.placement()) {
            if (node.location != NPU_LOCATION_DEVICE) {
                return fmt::format("{}: {}", node.kind, node.reason);
            }
        }
        return {};
    } catch (const Refusal& refusal) {
        return refusal.reason;
    } catch (const Error& error) {
        return error.what();
    }
}

}  // namespace npu::ggml
