// SPDX-License-Identifier: MIT
#include "device/sim/cores/report.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "device/sim/engines/dma.hpp"

namespace npu::sim {
namespace {

constexpr std::size_t kTextSizes = offsetof(npu_kernel_report, text_size);

}  // namespace

void Report::print(std::span<const std::byte> text) {
    std::array<std::uint32_t, 2> sizes{};
    auto& [kept, lost] = sizes;
    read_memory(memory_, region_.address + kTextSizes, std::as_writable_bytes(std::span(sizes)));
    const auto capacity =
        std::min<std::uint64_t>(region_.size - sizeof(npu_kernel_report), UINT32_MAX);
    const auto fitting =
        text.first(std::min(text.size(), capacity - std::min<std::uint64_t>(kept, capacity)));
    write(sizeof(npu_kernel_report) + kept, fitting);
    kept += fitting.size();
    lost = std::min<std::uint64_t>(lost + (text.size() - fitting.size()), UINT32_MAX);
    write(kTextSizes, std::as_bytes(std::span(sizes)));
}

void Report::record(const npu_kernel_report& failure) {
    write(0, std::as_bytes(std::span(&failure, 1)).first(kTextSizes));
    write(offsetof(npu_kernel_report, message), std::as_bytes(std::span(failure.message)));
}

void Report::write(std::uint64_t offset, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const auto piece = memory_.map(region_.address + offset, bytes.size(), Access::Write);
        std::memcpy(piece.data(), bytes.data(), piece.size());
        offset += piece.size();
        bytes = bytes.subspan(piece.size());
    }
}

}  // namespace npu::sim
