// SPDX-License-Identifier: MIT
#include "plugins/litert/report.hpp"

#include <fmt/ranges.h>

#include <array>
#include <cstdio>
#include <mutex>
#include <set>

#include "plugins/litert/model_writer.hpp"

namespace npu::litert {
namespace {

// LiteRT cuts a long message short.
constexpr int kRefusalsNamed = 4;

template <typename... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
    const std::string line = "npu: " + fmt::format(format, std::forward<Args>(args)...) + "\n";
    std::fputs(line.c_str(), stderr);
}

std::string type_name(const TfLiteTensor& tensor) {
    constexpr std::array kNames{"float32", "float16",    "int32",  "uint8",     "int64",
                                "string",  "bool",       "int16",  "complex64", "int8",
                                "float64", "complex128", "uint64", "resource",  "variant",
                                "uint32",  "uint16",     "int4",   "bfloat16"};
    const auto code = static_cast<std::uint8_t>(type_code(tensor));
    return code < kNames.size() ? kNames[code] : fmt::format("type {}", code);
}

void report_tensor(int index, const TfLiteTensor& tensor) {
    std::string details = is_constant(tensor) ? ", constant" : "";
    details += tensor.is_variable ? ", variable" : "";
    if (const TfLiteAffineQuantization* affine = affine_quantization(tensor)) {
        details += affine->scale->size > 1
                       ? fmt::format(", {} scales", affine->scale->size)
                       : fmt::format(", scale {}, zero point {}", tensor.params.scale,
                                     tensor.params.zero_point);
    }
    say("tensor {} '{}': {} {}{}", index, tensor.name != nullptr ? tensor.name : "",
        type_name(tensor), to_vector(tensor.dims), details);
}

}  // namespace

void report_partitioning(const TfLiteContext& context, const std::vector<Operator>& operators,
                         const Partitioning& partitioning, const Device& device) {
    std::set<int> tensors;
    for (const Operator& op : operators) {
        tensors.insert(op.inputs.begin(), op.inputs.end());
        tensors.insert(op.outputs.begin(), op.outputs.end());
    }
    tensors.erase(kTfLiteOptionalTensor);
    for (const int index : tensors) {
        report_tensor(index, context.tensors[index]);
    }
    std::map<int, std::size_t> partition_of;
    for (std::size_t i = 0; i < partitioning.partitions.size(); ++i) {
        for (const int node : partitioning.partitions[i].nodes) {
            partition_of[node] = i;
        }
    }
    for (const Operator& op : operators) {
        const Placement& placement = partitioning.placement.at(op.node);
        std::string place = "CPU";
        if (partition_of.contains(op.node)) {
            place = fmt::format("{}, partition {}",
                                placement.location == NPU_LOCATION_HOST ? "host" : "NPU",
                                partition_of.at(op.node));
        }
        say("operator {} {} {} -> {}: {}{}{}", op.node, placement.kind, op.inputs, op.outputs,
            place, placement.reason.empty() ? "" : ": ", placement.reason);
    }
    const std::size_t count = partitioning.partitions.size();
    say("{} of {} operators in {} partition{} on {}", partitioning.nodes.size(), operators.size(),
        count, count == 1 ? "" : "s", device.info().name);
}

void report_fallback(const std::vector<Operator>& operators, const Partitioning& partitioning) {
    const auto refused = std::ranges::find_if(partitioning.placement, [](const auto& entry) {
        return entry.second.location == NPU_LOCATION_UNSUPPORTED;
    });
    std::string line = fmt::format("{} of {} operators run on the CPU",
                                   operators.size() - partitioning.nodes.size(), operators.size());
    if (refused != partitioning.placement.end()) {
        line += fmt::format(", such as {}: {}", refused->second.kind, refused->second.reason);
    }
    static std::mutex mutex;
    static std::set<std::string> said;
    const std::lock_guard lock(mutex);
    if (said.insert(line).second) {
        say("{}; the delegate's option verbose=1 lists them", line);
    }
}

void report_compiled(std::size_t partition, const std::vector<Shape>& shapes, double milliseconds) {
    say("partition {} compiled for {} in {:.3f} ms", partition, fmt::join(shapes, ", "),
        milliseconds);
}

void report_invoked(std::size_t partition, const Device& device, double milliseconds) {
    const npu_counters total = device.counters();
    say("partition {} invoked in {:.3f} ms; in all: jobs {}, MACs {}, modelled cycles {}",
        partition, milliseconds, total.jobs, total.macs, total.modelled_cycles);
}

std::string describe_refusals(const Partitioning& partitioning) {
    std::string text;
    int count = 0;
    for (const auto& [node, placement] : partitioning.placement) {
        if (placement.location == NPU_LOCATION_UNSUPPORTED && ++count <= kRefusalsNamed) {
            text += fmt::format("\n  operator {} {}: {}", node, placement.kind, placement.reason);
        }
    }
    if (count > kRefusalsNamed) {
        text += fmt::format("\n  and {} more, which verbose=1 lists", count - kRefusalsNamed);
    }
    return text;
}

}  // namespace npu::litert
