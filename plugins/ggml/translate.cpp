// SPDX-License-Identifier: MIT
#include "plugins/ggml/translate.hpp"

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
    case GGML_OP_UNARY: return unary;
    case GGML_OP_GLU: return gated_unit;
    case GGML_OP_NORM:
    case GGML_OP_RMS_NORM: return normalize;
    case GGML_OP_CONT:
    case GGML_OP_CPY:
    case GGML_OP_DUP: return copy;
    case GGML_OP_MUL_MAT: return multiply_matrices;
    case GGML_OP_GET_ROWS: return get_rows;
    case GGML_OP_SET_ROWS: return set_rows;
    case GGML_OP_ROPE: return rope;
    case GGML_OP_ARGSORT:
    case GGML_OP_TOP_K: return rank;
    case GGML_OP_SOFT_MAX: return softmax;
    case GGML_OP_FLASH_ATTN_EXT: return attention;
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
