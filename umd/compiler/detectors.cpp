// SPDX-License-Identifier: MIT
#include "umd/compiler/detectors.hpp"

#include <algorithm>

#include "umd/graph/operators/detection.hpp"

namespace npu::umd {

Detectors find_detectors(const Graph& graph) {
    const auto is_plain_output = [&](TensorId id) {
        const Tensor& tensor = graph.tensor(id);
        return tensor.role == TensorRole::Output && tensor.type == DataType::Float32 &&
               tensor.strides.empty();
    };
    Detectors found;
    for (const Node& node : graph.nodes) {
        if (node.kind != kDetection) {
            continue;
        }
        found.results.insert(node.outputs.begin(), node.outputs.end());
        if (!found.first && std::ranges::all_of(node.outputs, is_plain_output)) {
            const auto index = [&](std::size_t result) {
                return static_cast<std::uint32_t>(
                    std::ranges::find(graph.outputs, node.outputs[result]) - graph.outputs.begin());
            };
            const std::int64_t classes = DetectionSettings::from(node.attributes).classes;
            found.first = {static_cast<std::uint32_t>(classes), index(0), index(1), index(2),
                           index(3)};
        }
    }
    return found;
}

}  // namespace npu::umd
