// SPDX-License-Identifier: MIT
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>

#include "tests/device/riscv/values.hpp"

namespace npu::test {
namespace {

using Reason = sim::riscv::Stop::Reason;

std::string one_of(Values& values, const std::string& choices) {
    const std::vector<std::string> words = words_of(choices);
    return words[values.below(words.size())];
}

// The assembler compresses what it can. It may use sp and s0 as bases, and they point at the SRAM.
std::string random_instruction(Values& values) {
    const auto x = [&] { return one_of(values, "zero s1 a0 a1 a2 a3 a4 a5 t0 t6"); };
    const auto f = [&] { return one_of(values, "f0 f8 f9 f15 f31"); };
    const std::string rd = x();
    const std::string rs1 = values.one_in(2) ? rd : x();
    const std::string rs2 = x();
    const std::string place = fmt::format("{}({})", 4 * values.below(64), one_of(values, "sp s0"));
    switch (values.below(10)) {
    case 0: return fmt::format("li {}, {}", rd, values.integer());
    case 1:
        return fmt::format("{} {}, {}, {}", one_of(values, "addi slti sltiu xori ori andi"), rd,
                           rs1, static_cast<int>(values.any()) >> values.pick({20, 26}));
    case 2:
        return fmt::format("{} {}, {}, {}", one_of(values, "slli srli srai"), rd, rs1,
                           values.below(32));
    case 3: return fmt::format("{} {}, {}", one_of(values, "lb lbu lh lhu lw sb sh sw"), rd, place);
    case 4: return fmt::format("{} {}, {}", one_of(values, "flw fsw"), f(), place);
    case 5:
        return fmt::format("{} {}, {}, 1f\n xori a0, a0, 5\n1:",
                           one_of(values, "beq bne blt bge bltu bgeu"), rs1, rs2);
    case 6:
        return values.one_in(2) ? fmt::format("jal {}, 1f\n ebreak\n1:", rd)
                                : fmt::format("la t0, 1f\n jalr {}, 1(t0)\n ebreak\n1:", rd);
    default:
        return fmt::format(
            "{} {}, {}, {}",
            one_of(
                values,
                "add sub sll slt sltu xor srl sra or and mul mulh mulhsu mulhu div divu rem remu"),
            rd, rs1, rs2);
    }
}

TEST(KernelCoreScalars, AgreeWithQemuOnASeededRandomProgram) {
    constexpr Word kRecords = 1000;
    const std::vector<std::string> recorded = words_of("s1 a0 a1 a2 a3 a4 a5 t0 t6");
    Values values(1);
    std::string text =
        fmt::format("li sp, {0}\n li s0, {0}\n li s2, {0} + 256\n li t0, 0\n", kSram);
    for (const std::string& f : words_of("f0 f8 f9 f15 f31")) {
        text += fmt::format("flw {}, 0(sp)\n", f);
    }
    for (Word record = 0; record < kRecords; ++record) {
        for (int i = 0; i < 8; ++i) {
            text += random_instruction(values) + "\n";
        }
        for (const std::string& x : recorded) {
            text += fmt::format("sw {}, 0(s2)\n addi s2, s2, 4\n", x);
        }
    }
    const Program program = assemble(text + "ret");
    KernelCore core(values.bytes(256 + 4 * recorded.size() * kRecords));
    const std::string expected = sram_under_qemu(program, core.sram);
    ASSERT_EQ(run_on_every_path(core, program).reason, Reason::Returned);
    EXPECT_EQ(first_difference(core.sram, expected), std::string::npos);
}

// Each takes f1, f2 and f3, or a1, and gives f0 or a0. With each, the value of frm.
std::vector<std::pair<std::string, Word>> float_instructions() {
    std::vector<std::pair<std::string, Word>> all;
    const auto add = [&](const std::string& names, const std::string& operands, bool rounds) {
        for (const std::string& name : words_of(names)) {
            Word frm = 0;
            for (const std::string& mode : words_of(rounds ? "rne rtz rdn rup rmm" : "")) {
                all.emplace_back(fmt::format("{} {}, {}", name, operands, mode), 4 - frm);
                all.emplace_back(fmt::format("{} {}, dyn", name, operands), frm++);
            }
            if (!rounds) {
                all.emplace_back(fmt::format("{} {}", name, operands), 7);
            }
        }
    };
    add("fmadd.s fmsub.s fnmadd.s fnmsub.s", "f0, f1, f2, f3", true);
    add("fadd.s fsub.s fmul.s fdiv.s", "f0, f1, f2", true);
    add("fsqrt.s", "f0, f1", true);
    add("fcvt.w.s fcvt.wu.s", "a0, f1", true);
    add("fcvt.s.w fcvt.s.wu", "f0, a1", true);
    add("fmin.s fmax.s fsgnj.s fsgnjn.s fsgnjx.s", "f0, f1, f2", false);
    add("feq.s flt.s fle.s", "a0, f1, f2", false);
    add("fclass.s fmv.x.w", "a0, f1", false);
    add("fmv.w.x", "f0, a1", false);
    return all;
}

std::string float_operands(Word count) {
    Values values(2);
    std::string bytes;
    for (Word i = 0; i < count; ++i) {
        const Word a = values.real();
        const Word b =
            values.one_in(6) ? a ^ values.pick({0, 1, 0x80000000, 0x80000001}) : values.real();
        const float product = std::bit_cast<float>(a) * std::bit_cast<float>(b);
        const Word c = values.one_in(4) ? std::bit_cast<Word>(-product) : values.real();
        append(bytes, std::array{a, b, c, values.integer()});
    }
    return bytes;
}

class KernelCoreFloats : public testing::TestWithParam<bool> {};

TEST_P(KernelCoreFloats, AgreeWithQemuInEveryRoundingMode) {
    constexpr Word kCount = 6000;
    const auto instructions = float_instructions();
    std::string text = fmt::format("li s1, {0} + {1}\n mv s2, s1\n", kSram, 16 * kCount);
    for (const auto& [instruction, frm] : instructions) {
        text += fmt::format(R"(
            fsrmi {}
            li s0, {}
        1:  flw f1, 0(s0); flw f2, 4(s0); flw f3, 8(s0); lw a1, 12(s0)
            {}
            {}, 0(s2)
            {}
            addi s2, s2, 8
            addi s0, s0, 16
            bne s0, s1, 1b)",
                            frm, kSram, instruction,
                            instruction.find("a0") != std::string::npos ? "sw a0" : "fsw f0",
                            GetParam() ? "fsflags a2, zero; sw a2, 4(s2)" : "");
    }
    const Program program = assemble(text + "\n ret");
    KernelCore core(float_operands(kCount) + std::string(8 * kCount * instructions.size(), '\0'));
    const std::string expected = sram_under_qemu(program, core.sram);
    ASSERT_EQ(run_on_every_path(core, program).reason, Reason::Returned);
    if (const std::size_t at = first_difference(core.sram, expected); at != std::string::npos) {
        const std::size_t result = (at - 16 * kCount) / 8;
        const auto in = value_at<std::array<Word, 4>>(expected, 16 * (result % kCount));
        FAIL() << fmt::format("{} of {:x} {:x} {:x} {:x}: {:x}, not {:x}",
                              instructions[result / kCount].first, in[0], in[1], in[2], in[3],
                              value_at(core.sram, at), value_at(expected, at));
    }
}

INSTANTIATE_TEST_SUITE_P(ReadingFlags, KernelCoreFloats, testing::Bool());

TEST(KernelCoreScalars, CsrsAgreeWithQemu) {
    Values values(3);
    std::string text = fmt::format("li s0, {}\n vsetivli zero, 5, e16, m2, ta, mu\n", kSram);
    constexpr Word kCount = 300;
    for (Word i = 0; i < kCount; ++i) {
        // QEMU 7.2 keeps bits of vxrm and vxsat that software is meant to leave zero.
        const std::string csr = one_of(values, "fflags frm fcsr vcsr vxrm vxsat");
        const Word value = values.below(csr == "vxrm" ? 4 : csr == "vxsat" ? 2 : 1024);
        const std::string name = one_of(values, "csrrw csrrs csrrc");
        text += value < 32 && values.one_in(2)
                    ? fmt::format("{}i a0, {}, {}\n", name, csr, value)
                    : fmt::format("li a0, {2}\n {0} a0, {1}, a0\n", name, csr, value);
        text += fmt::format("csrr a1, {}\n sw a0, 0(s0)\n sw a1, 4(s0)\n addi s0, s0, 8\n",
                            one_of(values, "fcsr vcsr vl vtype vlenb vstart"));
    }
    const Program program = assemble(text + "ret");
    KernelCore core(std::string(8 * kCount, '\0'));
    const std::string expected = sram_under_qemu(program, core.sram);
    ASSERT_EQ(run_on_every_path(core, program).reason, Reason::Returned);
    EXPECT_EQ(first_difference(core.sram, expected), std::string::npos);
}

}  // namespace
}  // namespace npu::test
