// SPDX-License-Identifier: MIT
#include "tools/npu/compile/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

template <typename Index, typename Cell, typename Last>
void print_row(const Index& index, const Cell& first, const Cell& second, const Last& third,
               std::string_view rest) {
    fmt::print("{:>5}  {:>10}  {:>10}  {:>10}  {}\n", index, first, second, third, rest);
}

std::string kind_and_name(const Placement& node) {
    return fmt::format("{:20}  {}", printable(node.kind), printable(node.name));
}

std::string percent(double share) {
    return share == 0 ? "exact" : fmt::format("{:.3f}%", 100 * share);
}

}  // namespace

void print_placement(const std::vector<Placement>& nodes) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const Placement& node = nodes[i];
        fmt::print("{:5}  {:6}  {}{}\n", i,
                   node.location == NPU_LOCATION_DEVICE ? "device" : "host", kind_and_name(node),
                   node.reason.empty() ? "" : ": " + printable(node.reason));
    }
}

void print_memory(const std::vector<Placement>& nodes) {
    fmt::print("\nMemory, in bytes\n");
    print_row<std::string_view, std::string_view>("node", "SRAM", "streamed", "scratch",
                                                  "operator");
    npu_footprint all{};
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const npu_footprint& node = nodes[i].footprint;
        print_row(i, node.sram_bytes, node.streamed_bytes, node.scratch_bytes,
                  kind_and_name(nodes[i]));
        all.sram_bytes = std::max(all.sram_bytes, node.sram_bytes);
        all.streamed_bytes += node.streamed_bytes;
        all.scratch_bytes = std::max(all.scratch_bytes, node.scratch_bytes);
    }
    print_row("all", all.sram_bytes, all.streamed_bytes, all.scratch_bytes, "(peak, sum, peak)");
}

void print_weights(const std::vector<Placement>& nodes) {
    fmt::print("\nWeights, in bytes, and the root mean square of their error over their own\n");
    print_row<std::string_view, std::string_view>("node", "model", "program", "error", "operator");
    npu_footprint all{};
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const npu_footprint& node = nodes[i].footprint;
        if (node.model_weight_bytes > 0) {
            print_row(i, node.model_weight_bytes, node.stored_weight_bytes,
                      percent(node.weight_error), kind_and_name(nodes[i]));
            all.model_weight_bytes += node.model_weight_bytes;
            all.stored_weight_bytes += node.stored_weight_bytes;
            all.weight_error = std::max(all.weight_error, node.weight_error);
        }
    }
    print_row("all", all.model_weight_bytes, all.stored_weight_bytes, percent(all.weight_error),
              "(sum, sum, worst)");
}

}  // namespace npu::cli
