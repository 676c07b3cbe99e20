// SPDX-License-Identifier: MIT
// Divides a framework's graph between the device and the CPU.
//
// Nodes run in stages, the even ones on the device and the odd ones on the CPU. The nodes of an
// even stage are a partition: no path leaves it and returns to it. Each node runs in the first
// stage that has its inputs, which makes the partitions as few as can be.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace npu::kit {

enum class Affinity : std::uint8_t {
    Cpu,
    Device,
    // On the device, with its first reader if that is there too. A layer runs on integers only if
    // its dequantize nodes are with it.
    Operand,
    // With its first reader, even on the CPU, unless it gives an output of the graph.
    Follower,
};

struct Node {
    std::vector<std::size_t> sources;  // the earlier nodes that it reads
    Affinity affinity = Affinity::Device;
    // Whether it reads an input of the graph. A node that depends on none is a follower, so that
    // weights do not travel between partitions at every run.
    bool reads_input = true;
    bool gives_output = false;
    bool is_barrier = false;    // it runs after all earlier nodes, and before all later ones
    bool stands_apart = false;  // it shares no stage with a node that it reads
};

inline bool is_on_device(std::size_t stage) {
    return stage % 2 == 0;
}

// The stage of each node. Within a stage, nodes keep their order.
inline std::vector<std::size_t> stages_of(std::span<const Node> nodes) {
    std::vector<std::size_t> stages;
    std::vector<bool> varies;
    std::size_t last_barrier = 0;
    std::size_t latest = 0;
    for (const Node& node : nodes) {
        std::size_t stage = node.is_barrier ? latest : last_barrier;
        bool depends_on_input = node.reads_input;
        for (const std::size_t source : node.sources) {
            stage = std::max(stage, stages.at(source) + (node.stands_apart ? 1 : 0));
            depends_on_input = depends_on_input || varies[source];
        }
        stage += is_on_device(stage) == (node.affinity == Affinity::Cpu) ? 1 : 0;
        stages.push_back(stage);
        varies.push_back(depends_on_input);
        latest = std::max(latest, stage);
        last_barrier = node.is_barrier ? stage : last_barrier;
    }

    std::vector<std::optional<std::size_t>> first_need(nodes.size());
    for (std::size_t i = nodes.size(); i-- > 0;) {
        const Node& node = nodes[i];
        if (const auto need = first_need[i]; need && is_on_device(stages[i]) && !node.is_barrier) {
            const bool follows = node.affinity == Affinity::Follower || !varies[i];
            if (is_on_device(*need) ? follows || node.affinity == Affinity::Operand
                                    : follows && !node.gives_output) {
                stages[i] = *need;
            }
        }
        for (const std::size_t source : node.sources) {
            const std::size_t need = stages[node.stands_apart ? source : i];
            first_need[source] = std::min(first_need[source].value_or(need), need);
        }
    }
    return stages;
}

}  // namespace npu::kit
