// SPDX-License-Identifier: MIT
#include "plugins/litert/partition.hpp"

#include <set>

#include "plugins/litert/source.hpp"

namespace npu::litert {
namespace {

bool is_refused(const Placement& placement) {
    return placement.location == NPU_LOCATION_UNSUPPORTED;
}

bool uses_resource(const TfLiteContext& context, const Operator& op) {
    const auto is_one = [&](std::uint32_t id) {
        return id != NPU_NO_TENSOR && is_resource(context.tensors[id]);
    };
    return std::ranges::any_of(op.inputs, is_one) || std::ranges::any_of(op.outputs, is_one);
}

std::vector<Placement> check(const TfLiteContext& context, const Partition& partition,
                             const Control& control) {
    std::vector<Placement> placement =
        source_of(context, partition, Extents::FreeUnlessResized).placement();
    for (std::size_t i = 0; i < placement.size(); ++i) {
        // The importer would compile in the file's shape, where LiteRT allows any.
        const Operator& op = partition.operators[i];
        if (op.code == kTfLiteBuiltinTransposeConv && !is_refused(placement[i]) &&
            std::ranges::count(partition.inputs, int(op.inputs[0])) != 0) {
            placement[i].location = NPU_LOCATION_UNSUPPORTED;
            placement[i].reason = "its output's shape is known only at run time";
        }
        // Its own reason tells more, if it had the means to be judged.
        if (!control.refusal.empty() && (!op.bodies.empty() || uses_resource(context, op)) &&
            (!is_refused(placement[i]) || control.file.empty())) {
            placement[i].location = NPU_LOCATION_UNSUPPORTED;
            placement[i].reason = control.refusal;
        }
    }
    return placement;
}

class Partitioner {
public:
    Partitioner(TfLiteContext& context, const std::vector<Operator>& operators,
                const Control& control)
        : context_(context), control_(control) {
        for (const Operator& op : operators) {
            by_node_[op.node] = &op;
            result_.nodes.push_back(op.node);
        }
        for (const TfLiteDelegateParams& whole : preview()) {
            const Indices outputs = to_vector(whole.output_tensors);
            read_outside_.insert(outputs.begin(), outputs.end());
        }
    }

    // A refusal moves the partitions' borders, which can turn a shape that was known at compile
    // time into an input, and so bring more refusals.
    Partitioning run() && {
        do {
            form_partitions();
        } while (drop_refused() > 0);
        return std::move(result_);
    }

private:
    std::span<const TfLiteDelegateParams> preview() {
        TfLiteDelegateParams* first = nullptr;
        int count = 0;
        require(context_.PreviewDelegatePartitioning(&context_, to_array(result_.nodes).get(),
                                                     &first, &count),
                "partition the model");
        return {first, static_cast<std::size_t>(count)};
    }

    // LiteRT puts every DEQUANTIZE or DENSIFY of weights into the first partition. Each partition
    // gets its own copies in place of an input, so that the weights stay constants.
    std::map<int, std::vector<Operator>> widened_weights() const {
        std::map<int, std::vector<Operator>> by_output;
        for (const int node : result_.nodes) {
            const Operator& op = *by_node_.at(node);
            if ((op.code != kTfLiteBuiltinDequantize && op.code != kTfLiteBuiltinDensify) ||
                op.inputs.size() != 1 || op.outputs.size() != 1 || op.inputs[0] == NPU_NO_TENSOR) {
                continue;
            }
            const auto earlier = by_output.find(int(op.inputs[0]));
            if (earlier != by_output.end() || is_constant(context_.tensors[op.inputs[0]])) {
                std::vector<Operator> steps =
                    earlier != by_output.end() ? earlier->second : std::vector<Operator>();
                steps.push_back(op);
                by_output.emplace(op.outputs[0], std::move(steps));
            }
        }
        return by_output;
    }

    void form_partitions() {
        const auto weights = widened_weights();
        result_.partitions.clear();
        for (const TfLiteDelegateParams& params : preview()) {
            Partition partition{.nodes = to_vector(params.nodes_to_replace),
                                .file = control_.file,
                                .kernels = control_.kernels};
            for (const int index : to_vector(params.input_tensors)) {
                if (weights.contains(index)) {
                    std::ranges::copy_if(weights.at(index), std::back_inserter(partition.operators),
                                         [&](const Operator& op) {
                                             return std::ranges::count(partition.operators, op.node,
                                                                       &Operator::node) == 0;
                                         });
                } else if (index >= 0 && !is_constant(context_.tensors[index])) {
                    const bool variable = context_.tensors[index].is_variable;
                    (variable ? partition.variables : partition.inputs).push_back(index);
                }
            }
            for (const int node : partition.nodes) {
                partition.operators.push_back(*by_node_.at(node));
            }
            for (const int index : to_vector(params.output_tensors)) {
                if (!weights.contains(index) || read_outside_.contains(index)) {
                    partition.outputs.push_back(index);
                }
            }
            result_.partitions.push_back(std::move(partition));
        }
    }

    std::size_t drop_refused() {
        for (const Partition& partition : result_.partitions) {
            const std::vector<Placement> placement = check(context_, partition, control_);
            for (std::size_t i = 0; i < placement.size(); ++i) {
                const Operator& op = partition.operators[i];
                result_.placement[op.node] = placement[i];
                if (is_refused(placement[i])) {
                    read_outside_.insert(op.inputs.begin(), op.inputs.end());
                }
            }
        }
        return std::erase_if(result_.nodes,
                             [&](int node) { return is_refused(result_.placement.at(node)); });
    }

    TfLiteContext& context_;
    const Control& control_;
    std::map<int, const Operator*> by_node_;
    std::set<int> read_outside_;  // by the CPU's operators or by the application
    Partitioning result_;
};

}  // namespace

Partitioning partition(TfLiteContext& context, const std::vector<Operator>& operators,
                       const Control& control) {
    return Partitioner(context, operators, control).run();
}

}  // namespace npu::litert
