// SPDX-License-Identifier: MIT
#include "umd/graph/operator.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/composites/experts.hpp"
#include "umd/graph/kernel/library.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

std::string attribute_names(const Operator& op) {
    std::string names;
    for (const AttributeSpec& spec : op.attributes) {
        names.append(names.empty() ? "" : ", ").append(spec.name);
    }
    return names.empty() ? "none" : names;
}

}  // namespace

bool Operator::has_attribute(std::string_view name) const {
    return std::ranges::count(attributes, name, &AttributeSpec::name) != 0;
}

const std::map<std::string_view, Operator>& operators() {
    static const auto table = [] {
        std::map<std::string_view, Operator> by_kind;
        for (const auto family : {activation_operators,   arithmetic_operators,
                                  block_operators,        control_operators,
                                  conversion_operators,   indexing_operators,
                                  layout_operators,       lstm_operators,
                                  matrix_operators,       picture_operators,
                                  reduction_operators,    composite_arrays,
                                  composite_bits,         composite_conversions,
                                  composite_detection,    composite_integer_products,
                                  composite_layers,       composite_mathematics,
                                  composite_pictures,     composite_pooling,
                                  composite_products,     composite_random,
                                  composite_recurrent,    composite_resizing,
                                  composite_sampling,     composite_scattering,
                                  composite_selection,    composite_signals,
                                  composite_state_spaces, composite_transformers,
                                  composite_volumes,      composite_experts}) {
            for (Operator& op : family()) {
                by_kind.emplace(op.kind, std::move(op));
            }
        }
        return by_kind;
    }();
    return table;
}

const Operator& operator_of(const Graph& graph, std::string_view kind) {
    static const Operator none{};
    if (const auto found = operators().find(kind); found != operators().end()) {
        return found->second;
    }
    const CoreKernel* kernel =
        find_kernel(kind.starts_with(kBuiltInKernel) ? built_in_kernels() : graph.kernels, kind);
    return kernel != nullptr ? kernel->op : none;
}

void complete(const Graph& graph, Node& node) {
    const Operator& op = *(node.op = &operator_of(graph, node.kind));
    if (op.kind.empty()) {
        const std::string as_kernel = std::string(kUserKernel) + node.kind;
        fail(ErrorKind::Unsupported, "there is no operator '{}'{}", node.kind,
             node.kind.starts_with(kUserKernel) ? "; add its file of kernels to the graph first"
             : find_kernel(graph.kernels, as_kernel) ? "; the kernel's kind is '" + as_kernel + "'"
                                                     : "");
    }
    const NodeView view{graph, node};
    expect(node.inputs.size() <= op.inputs.most, "it has {} inputs, but takes at most {}",
           node.inputs.size(), op.inputs.most);
    for (std::size_t i = 0; i < (op.has(kJoins) ? node.inputs.size() : 0) || i < op.inputs.required;
         ++i) {
        expect(view.has_input(i), "its input {} is missing", i);
    }
    for (const auto& [name, value] : node.attributes.values()) {
        if (!op.has_attribute(name)) {
            fail(ErrorKind::InvalidArgument, "it has no attribute '{}'; it takes {}", name,
                 attribute_names(op));
        }
    }
    for (const AttributeSpec& spec : op.attributes) {
        spec.complete(node.attributes, view.has_input(0) ? view.input().shape.size() : 0);
    }
    expect(op.kernel != nullptr ||
               node.attributes.real("min", -HUGE_VAL) <= node.attributes.real("max", HUGE_VAL),
           "its `min` is above its `max`");
}

}  // namespace npu::umd
