// SPDX-License-Identifier: MIT
// Each rule for a descriptor, at its limit and one past.
#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

class Validation : public testing::Test {
protected:
    // The command's fault. With no budget, a valid command stops there and need not be run.
    template <typename Descriptor>
    sim::Fault verdict(const Descriptor& command) {
        rig.load(stream_of(command));
        rig.job.cycle_budget = 0;
        rig.job.sram_size = declared;
        const sim::Fault fault = rig.finish();
        return fault.code == NPU_FAULT_BUDGET ? sim::Fault{NPU_FAULT_NONE, 0} : fault;
    }

    std::uint32_t declared = kSramBytes;
    Rig rig;
};

// With `field` at `limit` the command `c` is valid, and at `past` it has the fault.
#define EXPECT_LIMIT(field, limit, past, fault)                  \
    do {                                                         \
        const auto saved = c;                                    \
        (field) = (limit);                                       \
        EXPECT_EQ(verdict(c).code, NPU_FAULT_NONE) << #field;    \
        (field) = (past);                                        \
        EXPECT_EQ(verdict(c).code, NPU_FAULT_##fault) << #field; \
        c = saved;                                               \
    } while (false)

#define EXPECT_INVALID(field, value) EXPECT_LIMIT(field, +(field), value, DESCRIPTOR)

constexpr std::uint32_t kEnd = kSramBytes;

TEST_F(Validation, SramEndsAtWhatTheJobDeclaredAndTheDeviceHas) {
    declared = 1000;
    auto c = fill(in_sram(0), 10);
    EXPECT_LIMIT(c.destination.offset, 990, 991, SRAM);
    EXPECT_EQ(verdict(fill(in_sram(991), 10)).address, 1000);
    EXPECT_LIMIT(c.destination.offset, 0, UINT64_MAX - 4, SRAM);
    EXPECT_LIMIT(c.destination.offset, 0, 1ULL << 32, SRAM);
    declared = UINT32_MAX;
    EXPECT_LIMIT(c.destination.offset, kEnd - 10, kEnd - 9, SRAM);
}

TEST_F(Validation, StridesCannotWrapBackIntoRange) {
    auto c = copy(in_sram(100), in_sram(kOut), 1);
    c.extent[1] = 5;
    c.destination.stride[1] = 1;
    EXPECT_LIMIT(c.source.stride[1], -25, -26, SRAM);
    EXPECT_LIMIT(c.source.stride[1], 0, 1LL << 62, SRAM);
    EXPECT_LIMIT(c.source.stride[1], 0, INT64_MIN, SRAM);
    c.source.stride[0] = INT64_MIN;  // of an extent of 1
    c.source.region = 0;
    EXPECT_LIMIT(c.source.stride[1], -25, -26, REGION);
    EXPECT_LIMIT(c.source.stride[1], 0, 1LL << 62, REGION);
}

TEST_F(Validation, AMemoryOperandStaysInARegionThatExists) {
    rig.memory.regions.resize(NPU_MAX_REGIONS + 1, {PagedMemory::kData, 100});
    auto c = copy({.region = 1}, in_sram(0), 10);
    EXPECT_LIMIT(c.source.offset, 90, 91, REGION);
    EXPECT_LIMIT(c.source.offset, 0, UINT64_MAX - 4, REGION);
    EXPECT_LIMIT(c.source.region, NPU_MAX_REGIONS - 1, NPU_MAX_REGIONS, REGION);
    rig.memory.regions.resize(2);
    EXPECT_LIMIT(c.source.region, 1, 2, REGION);
    rig.memory.regions[1].address = UINT64_MAX - 10;
    EXPECT_LIMIT(c.run, 10, 11, REGION);
    EXPECT_EQ(verdict(fill({.region = 7}, 1)).address, 7);
}

TEST_F(Validation, ADestinationsDimensionsNest) {
    for (const npu_dma_operand& to : {in_sram(kOut), in_memory(1000)}) {
        auto c = fill(to, 4);
        c.extent[0] = 3;
        EXPECT_LIMIT(c.destination.stride[0], 4, 3, OVERLAP);
        EXPECT_LIMIT(c.destination.stride[0], -4, -3, OVERLAP);
        c.destination.stride[0] = 5;
        c.extent[3] = 2;
        EXPECT_LIMIT(c.destination.stride[3], 14, 13, OVERLAP);
        EXPECT_LIMIT(c.destination.stride[3], -14, 5, OVERLAP);
        EXPECT_EQ(verdict(c).address, to.offset);
    }
}

TEST_F(Validation, Copy) {
    auto c = copy(in_sram(100), in_sram(200), 10);
    EXPECT_LIMIT(c.source.offset, 190, 191, OVERLAP);
    EXPECT_LIMIT(c.source.offset, 210, 209, OVERLAP);
    EXPECT_LIMIT(c.source.offset, 100, 200, OVERLAP);
    EXPECT_INVALID(c.run, 0);
    EXPECT_INVALID(c.extent[2], 0);
    EXPECT_INVALID(c.reserved, 1);
    EXPECT_INVALID(c.source.reserved, 1);
    EXPECT_INVALID(c.destination.reserved, 1);
    c.source.region = 0;
    EXPECT_INVALID(c.destination.region, 0);
}

TEST_F(Validation, DmaWorkIsLimited) {
    rig.memory.regions[0].size = 1ULL << 40;
    auto c = fill(in_memory(0), 1);
    EXPECT_INVALID(c.reserved, 1);
    EXPECT_LIMIT(c.run, NPU_MAX_DMA_BYTES, NPU_MAX_DMA_BYTES + 1, WORK_LIMIT);
    EXPECT_EQ(verdict(fill(in_memory(0), NPU_MAX_DMA_BYTES + 1)).address, NPU_MAX_DMA_BYTES + 1);
    c.extent[0] = c.extent[1] = c.extent[2] = c.extent[3] = 1 << 16;  // 0 in 64 bits
    EXPECT_EQ(verdict(c).code, NPU_FAULT_WORK_LIMIT);
}

TEST_F(Validation, GatherAndScatter) {
    for (const npu_opcode opcode : {NPU_OP_GATHER, NPU_OP_SCATTER}) {
        auto c = indexed(opcode, in_sram(kEnd - 40), 10, 4, 2);
        EXPECT_LIMIT(c.rows, 10, 11, SRAM);
        EXPECT_LIMIT(c.row_stride, 0, UINT64_MAX, SRAM);
        EXPECT_LIMIT(c.data.offset, kEnd - 48, kEnd - 47, OVERLAP);
        EXPECT_INVALID(c.rows, 0);
        EXPECT_INVALID(c.data.region, 0);
        EXPECT_INVALID(c.indices.region, 0);
        EXPECT_INVALID(c.index_type, NPU_TYPE_U32);
        EXPECT_INVALID(c.reserved[5], 1);
        const std::uint32_t written = opcode == NPU_OP_GATHER ? kA : kEnd - 40;
        EXPECT_LIMIT(c.indices.offset, written - 8, written - 7, OVERLAP);
        c.table = in_memory(kDataBytes - 40);
        EXPECT_LIMIT(c.rows, 10, 11, REGION);
        if (opcode == NPU_OP_GATHER) {
            EXPECT_INVALID(c.add_type, NPU_TYPE_I32);
            EXPECT_LIMIT(c.data.stride[3], 4, 3, OVERLAP);
            continue;
        }
        EXPECT_LIMIT(c.add_type, NPU_TYPE_I32, NPU_TYPE_I64, DESCRIPTOR);
        EXPECT_INVALID(c.add_type, NPU_TYPE_I4);
        c.data.stride[3] = c.indices.stride[3] = 0;
        EXPECT_LIMIT(c.extent[3], NPU_MAX_DMA_BYTES / 4, NPU_MAX_DMA_BYTES / 4 + 1, WORK_LIMIT);
    }
}

TEST_F(Validation, Decompress) {
    auto c = decompress(1000, 10);
    EXPECT_LIMIT(c.source_size, 528, 527, DESCRIPTOR);
    EXPECT_INVALID(c.size, 0);
    EXPECT_LIMIT(c.offset, kDataBytes - 1000, kDataBytes - 999, REGION);
    EXPECT_LIMIT(c.destination, kEnd - 10, kEnd - 9, SRAM);
    rig.memory.regions[0].size = 1ULL << 40;
    EXPECT_LIMIT(c.source_size, NPU_MAX_DMA_BYTES, NPU_MAX_DMA_BYTES + 1, WORK_LIMIT);
    c.region = NPU_REGION_SRAM;
    EXPECT_LIMIT(c.offset, kOut - 1000, kOut - 999, OVERLAP);
}

TEST_F(Validation, Results) {
    auto c = elementwise(NPU_FN_MOVE, 1, 1, NPU_TYPE_I32);
    EXPECT_INVALID(c.result.reserved, 1);
    EXPECT_INVALID(c.result.type, NPU_TYPE_NONE);
    EXPECT_INVALID(c.result.type, NPU_TYPE_I4);
    EXPECT_INVALID(c.result.type, NPU_TYPE_F32 + 1);
    EXPECT_INVALID(c.result.scale.real, 1);
    EXPECT_LIMIT(c.result.min, INT32_MAX, INT32_MAX + 1LL, DESCRIPTOR);
    EXPECT_LIMIT(c.result.rounding, NPU_ROUND_FP64, NPU_ROUND_FP64 + 1, DESCRIPTOR);
    for (const std::uint8_t rounding : {NPU_ROUND_SINGLE, NPU_ROUND_DOUBLE}) {
        c.result.rounding = rounding;
        EXPECT_LIMIT(c.result.scale.fixed.multiplier, 0, -1, DESCRIPTOR);
        EXPECT_LIMIT(c.result.scale.fixed.left_shift, 31, 32, DESCRIPTOR);
        EXPECT_LIMIT(c.result.scale.fixed.right_shift, 31, 32, DESCRIPTOR);
        EXPECT_INVALID(c.result.scale.fixed.reserved, 1);
    }
    c.result.rounding = NPU_ROUND_FP64;
    EXPECT_LIMIT(c.result.scale.real, 0x7fefffffffffffff, 0x7ff0000000000000, DESCRIPTOR);

    c = elementwise(NPU_FN_MOVE, 1, 1, NPU_TYPE_F32);
    EXPECT_INVALID(c.result.rounding, NPU_ROUND_DOUBLE);
    EXPECT_INVALID(c.result.zero_point, 1);
    EXPECT_INVALID(c.result.max, bits(NAN));
    c.result.max = bits(1);
    EXPECT_LIMIT(c.result.min, bits(1), bits(1) + 1, DESCRIPTOR);
}

TEST_F(Validation, MacTypes) {
    auto c = matmul(1, 1, 1, NPU_TYPE_I8);
    EXPECT_INVALID(c.reserved, 1);
    EXPECT_LIMIT(c.mac.input_type, NPU_TYPE_I16, NPU_TYPE_U16, DESCRIPTOR);
    EXPECT_LIMIT(c.mac.weights.type, NPU_TYPE_I4, NPU_TYPE_F16, DESCRIPTOR);
    EXPECT_LIMIT(c.mac.accumulator_type, NPU_TYPE_I64, NPU_TYPE_F32, DESCRIPTOR);
    EXPECT_LIMIT(c.mac.input_zero_point, -128, -129, DESCRIPTOR);
    EXPECT_LIMIT(c.mac.weights.zero_point, 127, 128, DESCRIPTOR);
    EXPECT_INVALID(c.mac.weights.layout, NPU_WEIGHTS_PACKED + 1);
    EXPECT_INVALID(c.mac.weights.layout, NPU_WEIGHTS_PACKED);  // with a stride
    EXPECT_INVALID(c.mac.scales, kC);                          // with no rounding
    EXPECT_INVALID(c.mac.weight_scale_type, NPU_TYPE_F32);

    c = matmul(1, 1, 1, NPU_TYPE_F32);
    EXPECT_INVALID(c.mac.accumulator_type, NPU_TYPE_I32);
    EXPECT_INVALID(c.mac.input_zero_point, 1);
    EXPECT_INVALID(c.mac.weights.zero_point, 1);
    EXPECT_INVALID(c.mac.weights.type, NPU_TYPE_I32);
    EXPECT_INVALID(c.mac.weight_scale_type, NPU_TYPE_F32);
    c.mac.weights.type = NPU_TYPE_I8;
    EXPECT_INVALID(c.mac.weights.block, 1);
    EXPECT_INVALID(c.mac.weight_offsets, 1);
    EXPECT_INVALID(c.mac.weight_scales, 4);
    c.mac.weight_scale_type = NPU_TYPE_F16;
    EXPECT_INVALID(c.mac.weight_scale_type, NPU_TYPE_I16);
    EXPECT_LIMIT(c.mac.weight_offsets, 1, 2, DESCRIPTOR);
}

TEST_F(Validation, EachMacOperandIsInsideSramAndClearOfTheOutput) {
    auto c = matmul(2, 17, 5, NPU_TYPE_I8);
    c.batches = 3;
    c.weights_batch_stride = 100;
    c.mac.result.rounding = NPU_ROUND_DOUBLE;
    const auto expect_size = [&](std::uint32_t& address, std::uint32_t size, std::uint32_t unit) {
        SCOPED_TRACE(size);
        EXPECT_LIMIT(address, kEnd - size, kEnd - size + unit, SRAM);
        EXPECT_LIMIT(address, kOut - size, kOut - size + unit, OVERLAP);
        if (unit > 1) {
            EXPECT_LIMIT(address, kD + unit, kD + unit / 2, DESCRIPTOR);
        }
    };
    expect_size(c.input.address, 3 * 2 * 5, 1);
    expect_size(c.mac.bias, 17 * 4, 4);
    expect_size(c.mac.scales, 17 * 8, 8);
    expect_size(c.mac.partial, 3 * 2 * 17 * 4, 4);
    expect_size(c.mac.weights.address, 200 + 17 * 5, 1);
    c.mac.weights = {kB, 9, 0, NPU_TYPE_I4, NPU_WEIGHTS_KN};
    expect_size(c.mac.weights.address, 200 + 5 * 9, 1);
    c.mac.weights = {kB, 0, 0, NPU_TYPE_I8, NPU_WEIGHTS_PACKED};
    expect_size(c.mac.weights.address, 200 + 32 * 8, 1);
    EXPECT_LIMIT(c.output.address, kEnd - 408, kEnd - 404, SRAM);
    EXPECT_LIMIT(c.output.row_stride, 68, 64, OVERLAP);
    EXPECT_LIMIT(c.output.batch_stride, 140, 138, DESCRIPTOR);

    c.mac.partial = kOut;
    EXPECT_LIMIT(c.output.batch_stride, 136, 140, OVERLAP);

    c = matmul(1, 17, 5, NPU_TYPE_F32);
    c.mac.weights = {kB, 5, 0, NPU_TYPE_I8, NPU_WEIGHTS_NK, 2};
    c.mac.weight_scale_type = NPU_TYPE_F16;
    c.mac.weight_offsets = 1;
    expect_size(c.mac.weight_scales, 2 * 3 * 17 * 2, 2);
}

TEST_F(Validation, Convolutions) {
    auto c = conv(NPU_OP_DEPTHWISE, {4, 4, 2}, {4, 4, 4}, window(3), NPU_TYPE_U8);
    for (__u16* field : {&c.window.height, &c.window.width, &c.window.stride_y, &c.window.stride_x,
                         &c.window.dilation_y, &c.window.dilation_x}) {
        EXPECT_INVALID(*field, 0);
    }
    for (__u32* field : {&c.input.height, &c.input.width, &c.input.channels, &c.output.height,
                         &c.output.width, &c.output.channels}) {
        EXPECT_INVALID(*field, 0);
    }
    EXPECT_INVALID(c.output.channels, 3);
    EXPECT_INVALID(c.mac.weights.layout, NPU_WEIGHTS_NK);
    EXPECT_LIMIT(c.mac.weights.address, kEnd - 36, kEnd - 35, SRAM);

    c = conv(NPU_OP_CONV, {1, 1, 1 << 10}, {256, 1, 1}, window(32), NPU_TYPE_U8);
    c.mac.weights = {kB, 0, 0, NPU_TYPE_U8, NPU_WEIGHTS_KN};
    static_assert(NPU_MAX_MACS == 256 * 32 * 32 << 10);
    EXPECT_LIMIT(c.output.height, 256, 257, WORK_LIMIT);
}

TEST_F(Validation, ElementwiseOperands) {
    auto c = elementwise(NPU_FN_ADD, 2, 10, NPU_TYPE_I32);
    EXPECT_INVALID(c.reserved, 1);
    EXPECT_INVALID(c.extent[0], 0);
    EXPECT_INVALID(c.compute_type, NPU_TYPE_I16);
    EXPECT_INVALID(c.operand[0].type, NPU_TYPE_NONE);
    EXPECT_INVALID(c.operand[0].type, NPU_TYPE_F32);
    EXPECT_INVALID(c.operand[0].immediate, 1);
    EXPECT_INVALID(c.operand[0].scale.real, 1);
    EXPECT_INVALID(c.operand[0].reserved[5], 1);
    EXPECT_INVALID(c.operand[2].block.stride[3], 4);
    EXPECT_INVALID(c.operand[1].block.address, kB + 2);
    EXPECT_INVALID(c.operand[1].block.stride[3], 6);
    EXPECT_LIMIT(c.operand[1].block.address, kEnd - 40, kEnd - 36, SRAM);
    EXPECT_LIMIT(c.output.address, kEnd - 40, kEnd - 36, SRAM);
    EXPECT_LIMIT(c.output.stride[3], 4, 0, OVERLAP);
    EXPECT_LIMIT(c.operand[1].block.address, kOut, kOut + 4, OVERLAP);
    c.operand[1].block.address = kOut;
    EXPECT_LIMIT(c.operand[1].type, NPU_TYPE_U32, NPU_TYPE_I16, OVERLAP);
    EXPECT_LIMIT(c.operand[1].block.stride[3], 4, 8, OVERLAP);
    c.operand[1] = immediate(5);
    EXPECT_INVALID(c.operand[1].type, NPU_TYPE_I32);
    EXPECT_INVALID(c.operand[1].zero_point, 1);

    c = elementwise(NPU_FN_MOVE, 1, 10, NPU_TYPE_F32);
    EXPECT_INVALID(c.operand[0].zero_point, 1);
    EXPECT_INVALID(c.operand[0].rounding, NPU_ROUND_SINGLE);
}

TEST_F(Validation, OnlyTheListedFunctionsExist) {
    for (const ElementType type : {NPU_TYPE_I32, NPU_TYPE_I64, NPU_TYPE_F32}) {
        for (unsigned function = 0; function < 256; ++function) {
            const bool for_integers = function >= 32 && function <= 40 &&
                                      (function != NPU_FN_MUL_Q31 || type == NPU_TYPE_I32);
            const bool for_floats =
                (function >= 64 && function <= 68) || (function >= 96 && function <= 103);
            int valid_counts = 0;
            for (unsigned operands = 0; operands <= 3; ++operands) {
                auto c = elementwise(NPU_FN_MOVE, operands, 1, type);
                c.function = function;
                valid_counts += verdict(c).code == NPU_FAULT_NONE;
            }
            EXPECT_EQ(valid_counts,
                      function <= 17 || (type == NPU_TYPE_F32 ? for_floats : for_integers))
                << "function " << function << " of type " << +type;
        }
    }
}

TEST_F(Validation, Lookup) {
    auto c = lookup(10, NPU_TYPE_I16, NPU_TYPE_F16, 100, 0);
    EXPECT_INVALID(c.reserved, 1);
    EXPECT_INVALID(c.entries, 0);
    EXPECT_LIMIT(c.input_type, NPU_TYPE_BOOL, NPU_TYPE_F16, DESCRIPTOR);
    EXPECT_INVALID(c.output_type, NPU_TYPE_I4);
    EXPECT_LIMIT(c.table, kEnd - 200, kEnd - 198, SRAM);
    EXPECT_LIMIT(c.table, kOut + 20, kOut + 18, OVERLAP);
    EXPECT_LIMIT(c.input.address, kOut, kOut + 2, OVERLAP);
    c.input.stride[3] = 0;
    EXPECT_LIMIT(c.input_type, NPU_TYPE_U32, NPU_TYPE_I64, DESCRIPTOR);
}

TEST_F(Validation, Pool) {
    auto c = pool(NPU_POOL_MAX, {2, 2, 4}, {1, 1, 4}, window(2048), NPU_TYPE_U8);
    static_assert(NPU_MAX_VECTOR_WORK == 4 * 2048 * 2048);
    EXPECT_LIMIT(c.window.width, 2048, 2049, WORK_LIMIT);
    EXPECT_LIMIT(c.kind, NPU_POOL_AVERAGE, NPU_POOL_AVERAGE + 1, DESCRIPTOR);
    EXPECT_LIMIT(c.input_type, NPU_TYPE_I16, NPU_TYPE_I32, DESCRIPTOR);
    EXPECT_INVALID(c.reserved[0], 1);
    EXPECT_INVALID(c.input.channels, 3);
    EXPECT_INVALID(c.window.stride_x, 0);
    EXPECT_LIMIT(c.input.address, kEnd - 16, kEnd - 15, SRAM);
    EXPECT_LIMIT(c.input.address, kOut + 4, kOut + 3, OVERLAP);
}

TEST_F(Validation, Reduce) {
    auto c = reduce(NPU_REDUCE_SUM, 1, 10, NPU_TYPE_I32);
    EXPECT_LIMIT(c.reduction, NPU_REDUCE_ARG_MAX, NPU_REDUCE_ARG_MAX + 1, DESCRIPTOR);
    EXPECT_LIMIT(c.axes, 15, 16, DESCRIPTOR);
    EXPECT_LIMIT(c.resume, 1, 2, DESCRIPTOR);
    EXPECT_INVALID(c.compute_type, NPU_TYPE_U8);
    EXPECT_INVALID(c.output.stride[3], 4);
    EXPECT_INVALID(c.input.type, NPU_TYPE_NONE);
    EXPECT_LIMIT(c.input.block.address, kOut - 40, kOut - 36, OVERLAP);
    EXPECT_LIMIT(c.output.address, kEnd - 4, kEnd, SRAM);
    c.resume = 1;
    EXPECT_INVALID(c.reduction, NPU_REDUCE_ARG_MIN);
    EXPECT_INVALID(c.result.type, NPU_TYPE_I16);
    c.input.block.stride[3] = 0;
    EXPECT_LIMIT(c.extent[3], NPU_MAX_VECTOR_WORK, NPU_MAX_VECTOR_WORK + 1, WORK_LIMIT);
}

TEST_F(Validation, Resize) {
    auto c = resize(NPU_RESIZE_FIXED, {2, 2, 1}, {3, 5, 1}, NPU_TYPE_I16);
    EXPECT_LIMIT(c.mode, NPU_RESIZE_FLOAT, NPU_RESIZE_FLOAT + 1, DESCRIPTOR);
    EXPECT_INVALID(c.type, NPU_TYPE_F16);
    EXPECT_INVALID(c.reserved[3], 1);
    EXPECT_INVALID(c.input.channels, 2);
    EXPECT_INVALID(c.input.height, 0);
    EXPECT_INVALID(c.rows, kB + 2);
    EXPECT_LIMIT(c.rows, kEnd - 48, kEnd - 44, SRAM);
    EXPECT_LIMIT(c.columns, kOut - 80, kOut - 76, OVERLAP);
    EXPECT_LIMIT(c.input.address, kEnd - 8, kEnd - 6, SRAM);
    EXPECT_LIMIT(c.output.height, 3, NPU_MAX_VECTOR_WORK / 5 + 1, WORK_LIMIT);
}

}  // namespace
}  // namespace npu::test
