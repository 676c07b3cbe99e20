// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/staging.hpp"

#include <hw/command_cost.h>

#include <algorithm>

namespace npu::umd {
namespace {

// A layer is mostly up to three loads and one command that computes.
constexpr std::size_t kKernelsInFlight = NPU_ISSUE_WINDOW / 4;

}  // namespace

std::int64_t Staging::room() const {
    return std::min<std::int64_t>(sram_bytes_ - top_, NPU_MAX_DMA_BYTES);
}

double Staging::lead() const {
    return prefetch_ ? compute_free_ - dma_free_ : 0;
}

// Clear of the kernels that finish after `from`. The lowest, since the host's cache holds what was
// used last.
std::int64_t Staging::lowest_clear(std::int64_t bytes, double from) const {
    std::int64_t address = top_;
    for (bool moved = true; moved;) {
        moved = false;
        for (const Running& kernel : running_) {
            if (kernel.finish > from && kernel.reaches(address, bytes)) {
                address = address < kernel.top ? kernel.top : kernel.end;
                moved = true;
            }
        }
    }
    return address;
}

std::int64_t Staging::place(std::int64_t bytes, const Timing& timing) {
    std::int64_t address = top_;
    if (prefetch_) {
        address = lowest_clear(bytes, std::max(dma_free_, compute_free_ - timing.first_loads));
        for (auto kernel = running_.begin(); address + bytes > sram_bytes_; ++kernel) {
            address = lowest_clear(bytes, kernel->finish);
        }
    }
    for (const Running& kernel : running_) {
        dma_free_ = std::max(dma_free_, kernel.reaches(address, bytes) ? kernel.finish : 0);
    }
    dma_free_ += timing.first_loads;
    compute_free_ = std::max(compute_free_, dma_free_) + timing.rest;
    if (!timing.loads_once) {
        dma_free_ = compute_free_ - timing.dma_idle;
    }
    running_.push_back({top_, address, address + bytes, compute_free_});
    if (running_.size() > kKernelsInFlight) {
        dma_free_ = std::max(dma_free_, running_.front().finish);
        running_.pop_front();
    }
    used_ = std::max(used_, address + bytes);
    return address;
}

}  // namespace npu::umd
