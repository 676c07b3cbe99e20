// SPDX-License-Identifier: MIT
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>
#include <set>
#include <tuple>

#include "device/sim/riscv/vector/instruction.hpp"
#include "tests/device/riscv/values.hpp"
#include "tests/device/riscv/vector_program.hpp"

namespace npu::test {
namespace {

using sim::riscv::decode_vector;
using Reason = sim::riscv::Stop::Reason;

// The operation, its form or width, whether it is masked or stores, and the vtype.
using Variant = std::tuple<int, Word, Word>;

Variant variant_of(Word word, const sim::riscv::VectorInstruction& v, Word vtype) {
    return {static_cast<int>(v.operation), word & 0x0200707f, vtype % 32};
}

std::set<Variant> all_that_decode() {
    std::set<Variant> all;
    for (Word fields = 0; fields < 1U << 15; ++fields) {
        const Word common = fields >> 8 << 25 | fields % 8 << 12 | 8 << 7;
        const Word selector = fields / 8 % 32;
        for (const Word word : {common | selector << 15 | 0x57, common | selector << 20 | 0x07,
                                common | selector << 20 | 0x27}) {
            const auto v = decode_vector(word);
            for (Word vtype = 0; v && vtype < 32; ++vtype) {
                if (sim::riscv::vlmax_of(vtype) != 0 && (v->legal >> vtype & 1) != 0) {
                    all.insert(variant_of(word, *v, vtype));
                }
            }
        }
    }
    return all;
}

struct Coverage : Observer {
    explicit Coverage(const Program& watched) : program(watched) {}

    bool may_execute(const sim::riscv::Hart& hart) override {
        const Word word = value_at(program.rom, hart.pc - kRom);
        if (const auto v = decode_vector(word)) {
            seen.insert(variant_of(word, *v, hart.vtype));
        }
        return true;
    }

    const Program& program;
    std::set<Variant> seen;
};

void expect_agreement(const VectorProgram& random) {
    const std::string expected = sram_under_qemu(random.program, random.sram);
    for (const Path path : all_paths()) {
        KernelCore core(random.sram);
        Observer observer;
        const auto stop = core.run(random.program, path.isa, path.watched ? &observer : nullptr);
        // s0 points at the record of the case that was running.
        ASSERT_EQ(stop.reason, Reason::Returned) << random.describe(core.hart.x[8] - kSram);
        const std::size_t at = first_difference(core.sram, expected);
        ASSERT_EQ(at, std::string::npos)
            << fmt::format("{}: {:08x}, not {:08x}, at {}", name_of(path), value_at(core.sram, at),
                           value_at(expected, at), random.describe(at));
    }
}

TEST(KernelCoreVectors, AgreeWithQemuOnEveryOperationAndVtype) {
    const VectorProgram random(1, false);
    expect_agreement(random);

    Coverage coverage(random.program);
    KernelCore(random.sram).run(random.program, sim::Isa::Scalar, &coverage);
    const std::set<Variant> all = all_that_decode();
    EXPECT_GT(all.size(), 5000);
    for (const auto& [operation, form, vtype] : all) {
        EXPECT_TRUE(coverage.seen.contains({operation, form, vtype}))
            << fmt::format("operation {}, {:08x}, vtype {}", operation, form, vtype);
    }
}

TEST(KernelCoreVectors, RaiseTheFlagsThatQemuDoes) {
    expect_agreement(VectorProgram(2, true));
}

TEST(KernelCoreVectors, EstimateAndConvertAsQemuDoesOverTheWholeRange) {
    // Every entry of the estimates' tables at every exponent, and every shift of a subnormal.
    std::string sram;
    for (Word high = 0; high < 1U << 16; ++high) {
        append(sram, high << 16);
    }
    Values values(4);
    while (sram.size() < 4 * 70'000) {
        append(sram, values.one_in(2) ? values.real() : 0x7fffffU >> values.below(23));
    }
    const std::size_t size = sram.size();
    std::string text = fmt::format("li a1, {}\n", kSram + size);
    for (const std::string& name :
         words_of("vfrec7.v vfrsqrt7.v vfcvt.x.f.v vfcvt.xu.f.v vfncvt.x.f.w vfncvt.xu.f.w")) {
        for (Word frm = 0; frm < 4; ++frm) {
            text += fmt::format(R"(
                fsrmi {}; li a0, {}; li a2, {}
            1:  vsetvli t0, a2, {}, tu, mu
                vle32.v v8, (a0)
                {} v8, v8
                vse32.v v8, (a1)
                sub a2, a2, t0; slli t0, t0, 2; add a0, a0, t0; add a1, a1, t0
                bnez a2, 1b)",
                                frm, kSram, size / 4, name.ends_with('w') ? "e16, m4" : "e32, m8",
                                name);
            sram.append(size, '\0');
        }
    }
    const Program program = assemble(text + "\n ret");
    KernelCore core(sram);
    ASSERT_EQ(run_on_every_path(core, program).reason, Reason::Returned);
    EXPECT_EQ(first_difference(core.sram, sram_under_qemu(program, sram)), std::string::npos);
}

TEST(KernelCoreVectors, ExtremesSkipNansAndTellZerosApart) {
    const Program program = assemble(R"(
        vsetivli zero, 2, e32, m1, ta, ma
        vle32.v v8, (a0)
        vfredmin.vs v1, v8, v8
        vfredmax.vs v2, v8, v8
        vmv.x.s a1, v1
        vmv.x.s a2, v2
        ret)");
    constexpr Word kNan = 0x7fc00000, kMinusZero = 0x80000000, kMinusInfinity = 0xff800000;
    for (const auto& [a, b, least, most] :
         {std::array<Word, 4>{0, kMinusZero, kMinusZero, 0},
          {kMinusZero, 0, kMinusZero, 0},
          {~0U, 0x7f800001, kNan, kNan},
          {kNan, kMinusInfinity, kMinusInfinity, kMinusInfinity}}) {
        KernelCore core("");
        append(core.sram, std::array{a, b});
        core.hart.x[10] = kSram;
        run_on_every_path(core, program);
        EXPECT_EQ(core.hart.x[11], least);
        EXPECT_EQ(core.hart.x[12], most);
    }
}

TEST(KernelCoreVectors, AnUnorderedSumAddsRegistersAndThenHalves) {
    const Program program = assemble(R"(
        vsetvli zero, a0, e32, m8, ta, ma
        vle32.v v8, (a1)
        vfredusum.vs v1, v8, v8
        vfmv.f.s f0, v1
        ret)");
    Values values(5);
    for (const Word length : {1, 31, 33, 100, 256}) {
        KernelCore core("");
        std::array<float, 32> sums{};
        for (Word i = 0; i < length; ++i) {
            const float value = static_cast<int>(values.any()) / 77.0F;
            append(core.sram, value);
            sums[i % 32] += value;
        }
        for (Word half = 16; half != 0; half /= 2) {
            for (Word i = 0; i < half; ++i) {
                sums[i] += sums[half + i];
            }
        }
        core.hart.x[10] = length;
        core.hart.x[11] = kSram;
        run_on_every_path(core, program);
        EXPECT_EQ(std::bit_cast<float>(core.hart.f[0]), value_at<float>(core.sram, 0) + sums[0]);
    }
}

}  // namespace
}  // namespace npu::test
