// SPDX-License-Identifier: MIT
// CONV, DEPTHWISE, MATMUL and STREAM_MATMUL.
#include <algorithm>

#include "device/sim/engines/scalar/scalar.hpp"
#include "device/sim/engines/spec.hpp"
#include "device/sim/engines/stream_matmul.hpp"

namespace npu::sim::scalar {
namespace {

// An element of the input less the zero point, which is 0 for a pixel outside it.
template <typename T>
T input_value(const npu_mac& mac, const std::byte* pixel, std::uint32_t channel) {
    if (pixel == nullptr) {
        return 0;
    }
    return read_as<T>(pixel + channel * size_of(mac.input_type), mac.input_type) -
           static_cast<T>(mac.input_zero_point);
}

template <typename T>
T weight_value(const Convolution& conv, Sram sram, const std::byte* weights, std::uint32_t n,
               std::uint32_t k) {
    const T weight = conv.weight<T>(weights, n, k);
    const ElementType type = conv.mac.weight_scale_type;
    if (type == NPU_TYPE_NONE) {
        return weight;
    }
    const std::byte* scale = conv.weight_scale(sram, n, k);
    if (conv.mac.weight_offsets == 0) {
        return multiply(weight, read_as<T>(scale, type));
    }
    const std::byte* offset = scale + conv.weight_scale_count() * size_of(type);
    return add_product(weight, read_as<T>(scale, type), read_as<T>(offset, type));
}

template <typename T>
T accumulate(const Convolution& conv, Sram sram, const std::byte* weights, std::uint32_t y,
             std::uint32_t x, std::uint32_t n) {
    const npu_mac& mac = conv.mac;
    const npu_feature_map& output = conv.output;
    const std::uint32_t first = conv.depthwise ? n / (output.channels / conv.input.channels) : 0;
    const std::uint32_t end = conv.depthwise ? first + 1 : conv.input.channels;

    T sum = 0;
    if (mac.partial != NPU_SRAM_NONE) {
        sum = read<T>(conv.partial_sums(sram, y * output.width + x) + n * sizeof(T));
    }
    std::uint32_t k = 0;
    for (std::uint32_t i = 0; i < conv.window.height; ++i) {
        for (std::uint32_t j = 0; j < conv.window.width; ++j) {
            const std::byte* pixel = sram.find_pixel(conv.input, tap_row(conv.window, y, i),
                                                     tap_column(conv.window, x, j));
            for (std::uint32_t channel = first; channel < end; ++channel) {
                sum = add_product(input_value<T>(mac, pixel, channel),
                                  weight_value<T>(conv, sram, weights, n, k++), sum);
            }
        }
    }
    return mac.bias == NPU_SRAM_NONE ? sum : add(sum, sram.entry<T>(mac.bias, n));
}

template <typename T>
void compute(const Convolution& conv, Sram sram, const std::byte* weights, std::uint32_t y,
             std::uint32_t x, std::uint32_t n) {
    const npu_result& result = conv.mac.result;
    write_result(sram.pixel(conv.output, y, x) + n * size_of(result.type), result,
                 conv.scale(sram, n), accumulate<T>(conv, sram, weights, y, x, n));
}

}  // namespace

void run(const Convolution& conv, Sram sram, Workers& workers) {
    with_compute_type(conv.mac.accumulator_type, [&]<typename T>(T) {
        for_each_element(workers, conv.output, conv.depth(), [&](auto y, auto x, auto n) {
            compute<T>(conv, sram, conv.weights(sram, y), y, x, n);
        });
    });
    if (conv.chain != nullptr) {
        run(*conv.chain, sram, workers);
    }
}

void multiply_panel(const StreamedPanel& panel) {
    Convolution conv = panel.conv;
    conv.mac.weights.stride = 0;  // each channel is given its own weights
    const std::uint32_t count =
        std::min(conv.output.channels - panel.channel, StreamedPanel::kChannels);
    for (std::uint32_t i = 0; i < count; ++i) {
        for (std::uint32_t row = 0; row < conv.output.width; ++row) {
            compute<float>(conv, panel.sram, panel.weights + i * panel.channel_bytes(), 0, row,
                           panel.channel + i);
        }
    }
}

}  // namespace npu::sim::scalar
