// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/stripe_layers.hpp"

#include "umd/compiler/host_allowances.hpp"

namespace npu::umd {
namespace {

double cost_of(const Plan& plan) {
    const auto moved = [&](const View& view) {
        return !view.present() || plan.buffer(view).region == NPU_REGION_SRAM ? 0
                                                                              : traffic_of(view);
    };
    double bytes = 0;
    for (const Kernel& kernel : plan.kernels) {
        bytes += moved(kernel.output) + host::kKernelBytes;
        for (const View& input : kernel.inputs) {
            bytes += moved(input);
        }
    }
    return bytes;
}

}  // namespace

void stripe_layers(Plan& plan, const AllocationOptions& options, Allocation& allocation) {
    for (const auto stripe : {stripe_rows, stripe_pictures}) {
        if (allocation.spilled_bytes == 0 || !options.keep_in_sram || !options.reuse_memory) {
            return;
        }
        const std::vector<Buffer> buffers = plan.buffers;
        std::vector<Kernel> other = stripe(plan, options.resident_bytes());
        if (other.empty()) {
            continue;
        }
        const double traffic = cost_of(plan);
        std::swap(plan.kernels, other);
        Allocation striped = allocate(plan, options);
        if (cost_of(plan) < traffic) {
            allocation = std::move(striped);
        } else {
            plan.kernels = std::move(other);
            plan.buffers = buffers;
        }
    }
}

}  // namespace npu::umd
