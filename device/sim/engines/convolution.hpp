// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>

#include <cstdint>

#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/spec.hpp"

namespace npu::sim {

// The one operation of the MAC engine. MATMUL is a 1x1 convolution whose rows are its batches.
struct Convolution {
    explicit Convolution(const npu_cmd_conv& command)
        : input(command.input),
          output(command.output),
          window(command.window),
          mac(command.mac),
          depthwise(command.header.opcode == NPU_OP_DEPTHWISE) {}

    explicit Convolution(const npu_cmd_matmul& command)
        : input(as_map(command, command.input, command.k)),
          output(as_map(command, command.output, command.n)),
          window{1, 1, 1, 1, 1, 1, 0, 0},
          mac(command.mac),
          weights_row_stride(command.weights_batch_stride) {}

    explicit Convolution(const npu_cmd_fused& command)
        : Convolution(command.product.conv.header.opcode == NPU_OP_MATMUL
                          ? Convolution(command.product.matmul)
                          : Convolution(command.product.conv)) {
        chain = command.chain.steps != 0 ? &command.chain : nullptr;
    }

    // The weights are not where weights() says.
    explicit Convolution(const npu_cmd_stream_matmul& command)
        : Convolution(npu_cmd_matmul{.batches = 1,
                                     .m = command.m,
                                     .n = command.n,
                                     .k = command.k,
                                     .input = {command.input, command.input_stride},
                                     .output = {command.output, command.output_stride},
                                     .mac = command.mac}) {}

    // K: the products in one output.
    std::uint64_t depth() const {
        return std::uint64_t{window.height} * window.width * (depthwise ? 1 : input.channels);
    }

    // Whether each output pixel reads the input pixel in its own place, and no other.
    bool is_one_to_one() const {
        return window.height == 1 && window.width == 1 && window.stride_y == 1 &&
               window.stride_x == 1 && window.pad_top == 0 && window.pad_left == 0 &&
               input.width == output.width && input.height >= output.height;
    }

    // The same, with all the input's pixels evenly spaced.
    bool is_pointwise() const { return is_one_to_one() && rows_abut(input); }

    // The weights of output row y.
    const std::byte* weights(Sram sram, std::uint64_t y) const {
        return streamed != nullptr ? streamed
                                   : sram.at(mac.weights.address + y * weights_row_stride);
    }

    // The partial sums of an output pixel, in row-major order.
    const std::byte* partial_sums(Sram sram, std::uint64_t pixel) const {
        return sram.at(mac.partial + pixel * partial_channels * size_of(mac.accumulator_type));
    }

    // Weight k of channel n, less the zero point.
    template <typename T>
    T weight(const std::byte* weights, std::uint64_t n, std::uint64_t k) const {
        const npu_weights& w = mac.weights;
        std::uint64_t index = 0;
        if (w.layout == NPU_WEIGHTS_NK) {
            weights += n * w.stride;
            index = k;
        } else if (w.layout == NPU_WEIGHTS_KN) {
            weights += k * w.stride;
            index = n;
        } else {
            const std::uint32_t lane = weights_per_lane();
            const std::uint32_t row = static_cast<std::uint32_t>(k) / lane;
            weights += n / NPU_PANEL_CHANNELS * panel_bytes() + row * kPanelRowBytes;
            index = n % NPU_PANEL_CHANNELS * lane + (k - row * lane);
        }
        const std::byte* element = weights + index * size_of(w.type);
        if (is_float(w.type)) {
            return read_as<T>(element, w.type);
        }
        const std::int64_t stored =
            w.type == NPU_TYPE_I4 ? read_nibble(weights, index) : read_integer(element, w.type);
        return static_cast<T>(stored - w.zero_point);
    }

    // How many values of k share a weight scale.
    std::uint64_t weight_block() const {
        return mac.weights.block != 0 ? mac.weights.block : depth();
    }

    std::uint64_t weight_scale_count() const {
        return npu_divide_up(depth(), weight_block()) * output.channels;
    }

    // The scale of weight k of channel n. Its offset is weight_scale_count() entries on.
    const std::byte* weight_scale(Sram sram, std::uint64_t n, std::uint64_t k) const {
        return sram.at(mac.weight_scales +
                       (k / weight_block() * output.channels + n) * size_of(mac.weight_scale_type));
    }

    std::uint32_t weights_per_lane() const {
        return NPU_LANE_BYTES * 8 / npu_type_bits(mac.weights.type);
    }

    // The size of one panel of packed weights.
    std::uint64_t panel_bytes() const {
        const std::uint64_t bits = depth() * npu_type_bits(mac.weights.type);
        return npu_divide_up(bits, NPU_LANE_BYTES * 8) * kPanelRowBytes;
    }

    npu_scale scale(Sram sram, std::uint32_t n) const {
        return mac.scales == NPU_SRAM_NONE ? mac.result.scale
                                           : sram.entry<npu_scale>(mac.scales, n);
    }

    static constexpr std::uint64_t kPanelRowBytes = NPU_PANEL_CHANNELS * NPU_LANE_BYTES;

    npu_feature_map input;
    npu_feature_map output;
    npu_window window;
    npu_mac mac;
    std::uint32_t weights_row_stride = 0;
    bool depthwise = false;
    std::uint32_t partial_channels = output.channels;
    const std::byte* streamed = nullptr;   // the weights, if they are not in SRAM
    const npu_cmd_chain* chain = nullptr;  // to apply to the output

private:
    static npu_feature_map as_map(const npu_cmd_matmul& command, const npu_matrix& matrix,
                                  std::uint32_t columns) {
        return {matrix.address, command.batches,     command.m,
                columns,        matrix.batch_stride, matrix.row_stride};
    }
};

}  // namespace npu::sim
