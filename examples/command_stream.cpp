// SPDX-License-Identifier: MIT
// Multiplies two matrices with a command stream of its own, and no compiler.
#include <hw/commands.h>

#include <bit>
#include <iostream>
#include <limits>
#include <npu/npu.hpp>

namespace {

constexpr std::uint32_t kRows = 2;
constexpr std::uint32_t kDepth = 3;
constexpr std::uint32_t kColumns = 2;

struct Matrices {
    float a[kRows][kDepth];
    float b[kDepth][kColumns];
    float product[kRows][kColumns];
};

// The engines compute in SRAM alone. Here it has the same layout as the job's only region.
constexpr std::uint32_t kRegion = 0;
constexpr std::uint32_t kA = offsetof(Matrices, a);
constexpr std::uint32_t kB = offsetof(Matrices, b);
constexpr std::uint32_t kProduct = offsetof(Matrices, product);

npu_cmd_copy copy(std::uint32_t from, std::uint32_t to, std::uint32_t offset, std::uint32_t bytes) {
    return {.header = {NPU_OP_COPY, sizeof(npu_cmd_copy)},
            .extent = {1, 1, 1, 1},
            .run = bytes,
            .source = {.region = from, .offset = offset},
            .destination = {.region = to, .offset = offset}};
}

npu_cmd_matmul multiply() {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    return {.header = {NPU_OP_MATMUL, sizeof(npu_cmd_matmul)},
            .batches = 1,
            .m = kRows,
            .n = kColumns,
            .k = kDepth,
            .input = {.address = kA, .row_stride = kDepth * sizeof(float)},
            .output = {.address = kProduct, .row_stride = kColumns * sizeof(float)},
            .mac = {.weights = {.address = kB,
                                .stride = kColumns * sizeof(float),
                                .type = NPU_TYPE_F32,
                                .layout = NPU_WEIGHTS_KN},
                    .result = {.min = std::bit_cast<std::uint32_t>(-kInfinity),
                               .max = std::bit_cast<std::uint32_t>(kInfinity),
                               .type = NPU_TYPE_F32},
                    .partial = NPU_SRAM_NONE,
                    .bias = NPU_SRAM_NONE,
                    .scales = NPU_SRAM_NONE,
                    .input_type = NPU_TYPE_F32,
                    .accumulator_type = NPU_TYPE_F32}};
}

struct Stream {
    npu_cmd_copy load = copy(kRegion, NPU_REGION_SRAM, kA, kProduct - kA);
    npu_cmd_matmul product = multiply();
    npu_cmd_copy store = copy(NPU_REGION_SRAM, kRegion, kProduct, sizeof(Matrices::product));
};

}  // namespace

int main() try {
    const npu::Device device;
    const npu::Buffer commands(device, sizeof(Stream));
    const npu::Buffer data(device, sizeof(Matrices));
    commands.map<Stream>()[0] = {};
    Matrices& matrices = data.map<Matrices>()[0];
    matrices = {.a = {{1, 2, 3}, {4, 5, 6}}, .b = {{7, 8}, {9, 10}, {11, 12}}};

    npu::Queue(device).submit(commands, /*sram_bytes=*/sizeof(Matrices), {data}).wait();

    for (const auto& row : matrices.product) {
        std::cout << row[0] << ' ' << row[1] << '\n';
    }
    std::cout << device.counters().macs << " MACs on " << device.info().name << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
