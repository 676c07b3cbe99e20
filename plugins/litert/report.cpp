// SPDX-License-Identifier: MIT
#include "plugins/litert/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <set>

#include "plugins/kit/report.hpp"
#include "plugins/litert/source.hpp"

namespace npu::litert {
namespace {

// LiteRT cuts a long message short.
constexpr std::size_t kReasonsNamed = 4;

std::string type_name(std::size_t code) {
    constexpr std::array kNames{"float32", "float16",    "int32",  "uint8",     "int64",
                                "string",  "bool",       "int16",  "complex64", "int8",
                                "float64", "complex128", "uint64", "resource",  "variant",
                                "uint32",  "uint16",     "int4",   "bfloat16"};
    return code < kNames.size() ? kNames[code] : fmt::format("type {}", code);
}

void list_tensor(const TfLiteContext& context, int index) {
    const TfLiteTensor& given = context.tensors[index];
    const SourceTensor tensor = describe_tensor(context, index);
    std::string details = is_constant(given) ? ", constant" : "";
    details += given.is_variable ? ", variable" : "";
    if (tensor.scales.size() > 1) {
        details += fmt::format(", {} scales", tensor.scales.size());
    } else if (!tensor.scales.empty()) {
        details +=
            fmt::format(", scale {}, zero point {}", tensor.scales[0], given.params.zero_point);
    }
    kit::say(fmt::format("tensor {} '{}': {} {}{}", index, given.name != nullptr ? given.name : "",
                         type_name(std::uint8_t(tensor.type)), to_vector(given.dims), details));
}

Indices indices_of(const std::vector<std::uint32_t>& ids) {
    return {ids.begin(), ids.end()};
}

void list_all(const TfLiteContext& context, const std::vector<Operator>& operators,
              const Partitioning& partitioning, const Device& device) {
    std::set<int> tensors;
    for (const Operator& op : operators) {
        tensors.insert(op.inputs.begin(), op.inputs.end());
        tensors.insert(op.outputs.begin(), op.outputs.end());
    }
    tensors.erase(kTfLiteOptionalTensor);
    for (const int index : tensors) {
        list_tensor(context, index);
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
            place = fmt::format("NPU, partition {}", partition_of.at(op.node));
        }
        kit::say(fmt::format("operator {} {} {} -> {}: {}{}{}", op.node, placement.kind,
                             indices_of(op.inputs), indices_of(op.outputs), place,
                             placement.reason.empty() ? "" : ": ", placement.reason));
    }
    const std::size_t count = partitioning.partitions.size();
    kit::say(fmt::format("{} of {} operators in {} partition{} on {}", partitioning.nodes.size(),
                         operators.size(), count, count == 1 ? "" : "s", device.info().name));
}

}  // namespace

void report(const Client& client, const TfLiteContext& context,
            const std::vector<Operator>& operators, const Partitioning& partitioning) {
    kit::Fallbacks left;
    for (const auto& [node, placement] : partitioning.placement) {
        if (placement.location == NPU_LOCATION_UNSUPPORTED) {
            left.add(placement.kind, placement.reason,
                     fmt::format("operator {} {}", node, placement.kind));
        }
    }
    if (client.settings.verbose) {
        list_all(context, operators, partitioning, client.device);
    }
    if (client.settings.strict) {
        left.forbid(kReasonsNamed);
    }
    if (!client.settings.verbose && left.count() > 0) {
        // The CPU probably cannot run what a kernel was given for, and the user must learn why.
        const auto entries = left.entries();
        const auto custom = std::ranges::find_if(
            entries, [&](const auto& entry) { return client.settings.kernels.has(entry.kind); });
        const kit::Fallbacks::Entry& first = custom != entries.end() ? *custom : entries.front();
        const std::string what = fmt::format("{} of {} operators run on the CPU, such as {}",
                                             left.count(), operators.size(), first.kind);
        static kit::Fallbacks said;
        if (said.add(what, first.reason)) {
            kit::say(what + ": " + first.reason + "; the delegate's option verbose=1 lists them");
        }
    }
}

}  // namespace npu::litert
