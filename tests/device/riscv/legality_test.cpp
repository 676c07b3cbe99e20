// SPDX-License-Identifier: MIT
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/device/riscv/values.hpp"

namespace npu::test {
namespace {

Program program_of(std::initializer_list<Word> words) {
    Program program;
    for (const Word word : words) {
        append(program.rom, word);
    }
    program.code_size = program.rom.size();
    return program;
}

bool is_illegal(Word word, Word vtype, Word frm = 0) {
    KernelCore core("");
    core.hart.vtype = vtype;
    core.hart.fcsr = frm << 5;
    const auto stop = core.run(program_of({word}), sim::Isa::Scalar);
    return stop.cause == NPU_KERNEL_ILLEGAL_INSTRUCTION && core.hart.pc == kRom;
}

constexpr Word kE8 = 0, kE16 = 8, kE32 = 16, kM2 = 1, kM8 = 3, kMf2 = 7, kVill = 1U << 31;

TEST(KernelCoreEncodings, ReservedAndForeignOnesAreIllegal) {
    struct Case {
        const char* text;
        Word vtype = kE32;
        Word frm = 0;
    };
    const std::vector<Case> cases = {
        {".word 0"},
        {".word -1"},
        {"mret"},
        {"wfi"},
        {"amoadd.w t0, t0, (t0)"},
        {"fld f0, 0(t0)"},
        {"fadd.d f0, f0, f0"},
        {"fmadd.d f0, f0, f0, f0"},
        {"fcvt.s.d f0, f0"},
        {".insn r 0x53, 5, 0, f0, f0, f0"},  // fadd.s with a reserved rm
        {"fadd.s f0, f0, f0, dyn", kE32, 5},
        {"vfsgnj.vv v1, v2, v3", kE32, 7},
        {"csrr t0, mstatus"},
        {"rdcycle t0"},
        {"csrw vl, t0"},
        {"csrsi vlenb, 1"},
        {"csrwi vstart, 1"},
        {"vadd.vv v1, v2, v3", kVill},
        {"vle8.v v1, (t0)", kVill},
        {"vlm.v v1, (t0)", kVill},
        // No element has 64 bits, and no float has 16.
        {"vadd.vv v1, v2, v3", 24},
        {"vadd.vv v1, v2, v3", kE32 | kMf2},
        {"vle64.v v2, (t0)"},
        {"vl1re64.v v2, (t0)"},
        {".word 0x0622f087"},  // vluxei64.v v1, (t0), v2
        {"vwadd.vv v2, v4, v6"},
        {"vnsrl.wi v1, v2, 0"},
        {"vwredsum.vs v1, v2, v3"},
        {"vfwadd.vv v2, v4, v6", kE16},
        {"vfadd.vv v1, v2, v3", kE16},
        {"vfwcvt.x.f.v v2, v4", kE16},
        {"vfncvt.f.x.w v1, v2", kE16},
        {"vfwcvt.f.x.v v2, v4", kE8},
        {"vzext.vf4 v1, v2", kE16},
        {"vzext.vf8 v1, v2"},
        {".word 0x6421a0d7"},  // vmand.mm v1, v2, v3, but masked
        // Groups.
        {"vadd.vv v1, v2, v4", kM2},
        {"vadd.vv v2, v4, v31", kM2},
        {"vwadd.vv v0, v16, v24", kM8},
        {"vle32.v v0, (t0)", kE8 | kM8},
        {"vlseg3e32.v v30, (t0)"},
        {"vlseg5e32.v v0, (t0)", kE32 | kM2},
        {"vslideup.vi v2, v3, 1", kM2},
        {"vnsrl.wi v3, v2, 0", kE8},
        {"vzext.vf4 v8, v9", kE32 | kM2},
    };
    std::string text = ".option arch, +a, +d, +v\n.option norvc\n";
    for (const Case& one : cases) {
        text += fmt::format("{}\n", one.text);
    }
    const Program words = assemble(text);
    for (std::size_t i = 0; i < cases.size(); ++i) {
        EXPECT_TRUE(is_illegal(value_at(words.rom, 4 * i), cases[i].vtype, cases[i].frm))
            << cases[i].text;
    }
}

TEST(KernelCoreEncodings, WholeRegistersNeedNoVtype) {
    KernelCore core(Values(1).bytes(512));
    core.hart.x[10] = kSram;
    core.hart.x[11] = kSram + 256;
    const Program program = assemble(R"(
        vsetivli t0, 9, e64, m1, ta, ma
        vl2re32.v v2, (a0)
        vmv2r.v v4, v2
        vs2r.v v4, (a1)
        ret)");
    EXPECT_EQ(run_on_every_path(core, program).reason, sim::riscv::Stop::Reason::Returned);
    EXPECT_EQ(core.hart.vtype, kVill);
    EXPECT_EQ(core.hart.vl, 0);
    EXPECT_EQ(core.sram.substr(0, 256), core.sram.substr(256));
}

// Sets the byte at tp, and skips the instruction. The context has the pc at offset 160.
constexpr const char* kCatchIllegal = R"(
        j 1f
    handler:
        li t0, 1; sb t0, 0(tp)
        lw t0, 160(a2); addi t0, t0, 4; sw t0, 160(a2)
        ret
    1:  addi sp, sp, -32
        la t0, handler; sw t0, 0(sp)
        li t0, 4; sw t0, 4(sp)  # SA_SIGINFO
        li a0, 4; mv a1, sp; li a2, 0; li a3, 8; li a7, 134
        ecall
)";

Word random_vector_word(Values& values) {
    const auto any_register = [&] {
        return values.below(32) & values.pick({31, 31, 30, 28, 24, 24, 0});
    };
    const Word rd = any_register();
    const Word rs2 = values.one_in(4) ? rd : any_register();
    const Word word = (values.any() & 0xfe000000) | rs2 << 20 | rd << 7;
    if (values.one_in(4)) {
        // From the address in a0.
        return (word & ~(1U << 28)) | 10 << 15 | values.pick({0, 5, 6}) << 12 |
               values.pick({0x07, 0x27});
    }
    return word | any_register() << 15 | values.below(7) << 12 | 0x57;
}

// It has all of V, whatever its ELEN, and so allows wider elements.
bool qemu_is_no_guide(Word word, Word vtype) {
    const Word funct6 = word >> 26;
    const Word funct3 = word >> 12 & 7;
    const bool widest = vtype / 8 == 2;
    if (word % 128 != 0x57) {
        return false;
    }
    // The specification reserves masked forms of vcompress and of the logic on masks. QEMU 7.2
    // ignores the bit.
    if (funct3 == 2 && funct6 >= 0x17 && funct6 < 0x20 && (word >> 25 & 1) == 0) {
        return true;
    }
    if (funct3 == 1 || funct3 == 5) {
        return !widest || funct6 >= 0x30 || (funct6 == 0x12 && (word >> 15 & 31) >= 8);
    }
    return widest && funct6 >= (funct3 == 2 || funct3 == 6 ? 0x30 : 0x2c);
}

TEST(KernelCoreEncodings, RandomVectorOnesAreLegalIfQemuThinksSo) {
    constexpr Word kCount = 20'000;
    Values values(6);
    std::vector<std::pair<Word, Word>> cases;
    std::string text = fmt::format("{}\n li tp, {}\n sw ra, 28(sp)\n", kCatchIllegal, kSram);
    while (cases.size() < kCount) {
        const Word vtype = values.pick({0, 1, 2, 3, 6, 7, 8, 9, 10, 11, 15, 16, 17, 18, 19});
        const Word word = random_vector_word(values);
        const bool may_write_sp_or_tp = word >> 26 == 0x10 && (word >> 7 & 31) < 8;
        if (!qemu_is_no_guide(word, vtype) && !may_write_sp_or_tp) {
            cases.emplace_back(word, vtype);
            text += fmt::format("vsetivli zero, 0, {}; li a0, {}; .word {}; addi tp, tp, 1\n",
                                vtype, kLocal, word);
        }
    }
    const std::string trapped =
        sram_under_qemu(assemble(text + "lw ra, 28(sp); ret"), std::string(kCount, '\0'));
    for (Word i = 0; i < kCount; ++i) {
        const auto [word, vtype] = cases[i];
        EXPECT_EQ(is_illegal(word, vtype), trapped.at(i) != 0)
            << fmt::format("{:08x} with vtype {}", word, vtype);
    }
}

}  // namespace
}  // namespace npu::test
