// SPDX-License-Identifier: MIT
#include "umd/runtime/failure.hpp"

#include <fmt/core.h>
#include <hw/commands.h>

#include <cstring>

#include "umd/program/kernel_report.hpp"

namespace npu::umd {
namespace {

std::string describe_fault(std::uint32_t code, std::uint64_t value) {
    switch (code) {
    case NPU_FAULT_UNMAPPED: return fmt::format("address {:#x} is not mapped", value);
    case NPU_FAULT_PERMISSION: return fmt::format("address {:#x} is read-only", value);
    case NPU_FAULT_BUS: return fmt::format("DMA failed for address {:#x}", value);
    case NPU_FAULT_OPCODE: return fmt::format("opcode {:#x} is unknown", value);
    case NPU_FAULT_DESCRIPTOR: return "the command's descriptor is invalid";
    case NPU_FAULT_REGION: return fmt::format("region {} is absent or too small", value);
    case NPU_FAULT_SRAM:
        return fmt::format("SRAM address {:#x} is outside what the job declared", value);
    case NPU_FAULT_OVERLAP:
        return fmt::format("the destination at {:#x} overlaps itself or a source", value);
    case NPU_FAULT_WORK_LIMIT:
        return fmt::format("{} units of work are more than one command may do", value);
    case NPU_FAULT_INDEX:
        return fmt::format("index {} is out of range", static_cast<std::int64_t>(value));
    case NPU_FAULT_BUDGET:
        return fmt::format(
            "it overran its budget, with {} modelled cycles; if a loop needs more, raise the "
            "option loop_limit",
            value);
    case NPU_FAULT_KERNEL:
        return fmt::format("a kernel failed at {:#x}, with the cause {} of <hw/kernel_core.h>",
                           static_cast<std::uint32_t>(value), value >> 32);
    default: return fmt::format("fault {} at address {:#x}", code, value);
    }
}

// Empty unless a kernel has reported it.
std::string describe_launch(const Failure& failure, const NodeLabel& node,
                            std::span<const std::byte> stream, std::span<const std::byte> bytes) {
    npu_kernel_report report{};
    npu_cmd_launch launch{};
    if (bytes.size() < sizeof report || failure.stream_offset + sizeof launch > stream.size()) {
        return {};
    }
    std::memcpy(&report, bytes.data(), sizeof report);
    std::memcpy(&launch, &stream[failure.stream_offset], sizeof launch);
    if (report.cause == NPU_KERNEL_OK) {
        return {};
    }
    return describe_kernel_failure(
        report, launch, node.kernel_file,
        failure.fault_code == NPU_FAULT_BUDGET
            ? fmt::format("it overran its budget, with {} modelled cycles; if it does not loop for "
                          "ever, declare a `budget` or raise the option loop_limit",
                          failure.address)
            : "its command was refused: " + describe_fault(failure.fault_code, failure.address));
}

}  // namespace

NodeLabels name_nodes(const Program& program) {
    NodeLabels names;
    for (const Layer& layer : program.layers) {
        names.push_back(
            {fmt::format("node {}, {} '{}'", names.size(), layer.kind, layer.name), layer.check,
             layer.kernel_file >= 0 ? program.kernel_files[layer.kernel_file] : SharedBytes()});
    }
    return names;
}

std::string_view describe(Failure::Cause cause) {
    switch (cause) {
    case Failure::Cause::Fault: return "the device refused a command";
    case Failure::Cause::Budget: return "it overran its budget of modelled cycles";
    case Failure::Cause::Hang: return "it made no progress, and the watchdog ended it";
    case Failure::Cause::BusError: return "the device's DMA failed";
    case Failure::Cause::Firmware: return "the firmware died or broke its protocol";
    case Failure::Cause::DeviceLost: return "the device is gone; open it again when it is back";
    case Failure::Cause::Dependency: return "a job that it waited for failed, so it did not run";
    case Failure::Cause::Cancelled: return "it was cancelled";
    case Failure::Cause::Timeout:
        return "it ran for longer than /sys/module/npu/parameters/job_timeout_ms allows";
    default: return "the device was reset";
    }
}

std::string describe(const Failure& failure, std::span<const NodeLabel> nodes,
                     std::span<const std::byte> stream, std::span<const std::byte> report) {
    if (failure.fault_code == NPU_FAULT_NONE) {
        return fmt::format("the job failed: {}", describe(failure.cause));
    }
    const NodeLabel node = failure.tag < nodes.size()
                               ? nodes[failure.tag]
                               : NodeLabel{fmt::format("tag {}", failure.tag)};
    const bool checked = failure.fault_code == NPU_FAULT_INDEX && !node.check.empty();
    const std::string launch = describe_launch(failure, node, stream, report);
    return fmt::format("the job failed at stream offset {:#x} ({}): {}", failure.stream_offset,
                       node.name,
                       !launch.empty() ? launch
                       : checked       ? node.check
                                       : describe_fault(failure.fault_code, failure.address));
}

}  // namespace npu::umd
