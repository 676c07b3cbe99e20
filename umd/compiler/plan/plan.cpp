// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/plan.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace npu::umd {
namespace {

std::string describe(const Plan& plan, const View& view) {
    if (!view.present()) {
        return "none";
    }
    const Buffer& buffer = plan.buffer(view);
    const std::string place =
        buffer.kind == Buffer::Kind::Constant ? "constant"
        : buffer.region == NPU_REGION_SRAM
            ? fmt::format("sram+{:#x}", buffer.offset + view.offset)
            : fmt::format("r{}+{:#x}", buffer.region, buffer.offset + view.offset);
    return fmt::format("{}{} {}", name_of(view.type), to_string(view.shape), place);
}

}  // namespace

npu_result plain_result(DataType type) {
    npu_result result{.min = std::numeric_limits<std::int64_t>::min(),
                      .max = std::numeric_limits<std::int64_t>::max(),
                      .type = device_type(type)};
    if (is_float(type)) {
        result.min = std::bit_cast<std::uint32_t>(-HUGE_VALF);
        result.max = std::bit_cast<std::uint32_t>(HUGE_VALF);
    }
    return result;
}

std::span<const View> written_by(const Kernel& kernel) {
    const auto* launch = std::get_if<kernel::Launch>(&kernel.operation);
    return launch != nullptr
               ? std::span(kernel.inputs)
                     .last(launch->function->declaration.count(KernelOperand::Role::Output))
               : std::span(&kernel.output, 1);
}

kernel::Mac* mac_of(Kernel& kernel) {
    return std::visit(
        [](auto& operation) -> kernel::Mac* {
            if constexpr (requires { operation.mac; }) {
                return &operation.mac;
            }
            return nullptr;
        },
        kernel.operation);
}

const kernel::Mac* mac_of(const Kernel& kernel) {
    return mac_of(const_cast<Kernel&>(kernel));
}

BufferId Plan::add_buffer(Buffer buffer) {
    buffers.push_back(std::move(buffer));
    return static_cast<BufferId>(buffers.size() - 1);
}

std::vector<std::pair<std::size_t, std::size_t>> Plan::loops() const {
    std::vector<std::pair<std::size_t, std::size_t>> found;
    std::vector<std::size_t> places(labels, SIZE_MAX);
    for (std::size_t i = 0; i < kernels.size() && labels > 0; ++i) {
        const auto* branch = std::get_if<kernel::Branch>(&kernels[i].operation);
        if (const auto* label = std::get_if<kernel::Label>(&kernels[i].operation)) {
            places[label->number] = i;
        } else if (branch != nullptr && places[branch->target.number] < i) {
            found.emplace_back(places[branch->target.number], i);
        }
    }
    return found;
}

std::string to_string(const Plan& plan) {
    constexpr std::array kNames{"copy",   "fill",   "indexed",   "elementwise", "lookup",
                                "reduce", "conv",   "depthwise", "matmul",      "block_matmul",
                                "pool",   "resize", "launch",    "label",       "branch"};
    static_assert(kNames.size() == std::variant_size_v<Kernel::Operation>);
    std::string text;
    for (const Kernel& kernel : plan.kernels) {
        std::string inputs;
        for (const View& input : kernel.inputs) {
            inputs += (inputs.empty() ? "" : ", ") + describe(plan, input);
        }
        if (const auto* label = std::get_if<kernel::Label>(&kernel.operation)) {
            inputs = std::to_string(label->number);
        } else if (const auto* branch = std::get_if<kernel::Branch>(&kernel.operation)) {
            inputs += fmt::format(" < {}, {}", branch->limit, branch->target.number);
        }
        text += fmt::format("{} = {}({})  # layer {}\n", describe(plan, kernel.output),
                            kNames[kernel.operation.index()], inputs, kernel.layer);
    }
    return text;
}

}  // namespace npu::umd
