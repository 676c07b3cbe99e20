// SPDX-License-Identifier: MIT
#include "device/sim/engines/simd/engines.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

bool convolve(const Convolution& conv, Sram sram, Workers& workers) {
    if (!conv.depthwise) {
        if constexpr (!kIsAvx512) {
            if (run_winograd(conv, sram, workers)) {
                return true;
            }
        }
        return run_few_codes(conv, sram, workers) ||
               (has_few_rows(conv) ? run_few_rows : run_gemm)(conv, sram, workers);
    }
    if constexpr (kIsAvx512) {
        if (run_depthwise_bytes(conv, sram, workers)) {
            return true;
        }
    }
    return run_depthwise_floats(conv, sram, workers) || run_depthwise(conv, sram, workers);
}

template <typename Command>
constexpr TunedEngines::Engine<Command> kRun = run;

}  // namespace

constinit const TunedEngines kEngines{
    {convolve, kRun<npu_cmd_elementwise>, kRun<npu_cmd_chain>, kRun<npu_cmd_lookup>,
     kRun<npu_cmd_reduce>, kRun<npu_cmd_pool>, kRun<npu_cmd_resize>, kRun<npu_cmd_copy>},
    {quantize, multiply_panel},
    {widen_input, multiply_panel}};

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
