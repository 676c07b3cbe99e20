// SPDX-License-Identifier: MIT
// Gives the library a graph, and the bodies of its nodes, with one numbering for all their values.
#include <unordered_map>

#include "plugins/onnxruntime/source_graph.hpp"

namespace npu::ort {
namespace {

class Describer {
public:
    explicit Describer(Source& source) : source_(source) {}

    // `scope` has the values of the graphs around it. Those of the outermost keep their numbers.
    void describe(const SourceGraph& graph, std::uint32_t body,
                  std::unordered_map<std::string_view, std::uint32_t> scope) {
        Ids ids;
        for (const SourceValue& value : graph.values) {
            const bool is_formal = std::ranges::count(graph.inputs, ids.size()) != 0;
            const bool is_own =
                value.writer || is_formal || (value.is_constant() && !value.is_outer);
            if (is_own || !scope.contains(value.name)) {
                source_.set_tensor(scope[value.name] = values_++, value);
            }
            ids.push_back(scope[value.name]);
        }
        const auto renumbered = [&](Ids own) {
            for (std::uint32_t& id : own) {
                id = id != NPU_NO_TENSOR ? ids[id] : id;
            }
            return own;
        };
        for (const SourceNode& node : graph.nodes) {
            SourceOperator op = node.op;
            op.inputs = renumbered(op.inputs);
            op.outputs = renumbered(op.outputs);
            for (const auto& [name, inner] : node.bodies) {
                op.bodies.emplace_back(name, ++bodies_);
                describe(*inner, bodies_, scope);
            }
            source_.select_body(body);
            source_.add_operator(op);
        }
        source_.select_body(body);
        source_.set_interface(renumbered(graph.inputs), renumbered(graph.outputs));
    }

private:
    Source& source_;
    std::uint32_t values_ = 0;
    std::uint32_t bodies_ = 0;
};

}  // namespace

Source SourceGraph::source() const {
    Source source(NPU_DIALECT_ONNX, opset);
    kernels.add_to(source);
    Describer(source).describe(*this, 0, {});
    Ids fed;
    Ids results;
    for (std::uint32_t id = 0; id < values.size(); ++id) {
        if (values[id].is_input()) {
            fed.push_back(id);
        } else if (values[id].writer && values[id].is_output) {
            results.push_back(id);
        }
    }
    source.set_interface(fed, results);
    return source;
}

}  // namespace npu::ort
