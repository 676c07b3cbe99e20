// SPDX-License-Identifier: MIT
// How a run stops: faults, owners, limits and watchers.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <span>
#include <tuple>

#include "tests/device/riscv/values.hpp"

namespace npu::test {
namespace {

using sim::riscv::Hart;
using sim::riscv::Stop;
using Reason = Stop::Reason;

constexpr Word kSize = 4096;
constexpr int kA0 = 10, kA1 = 11;

// Its vectors have 256 words, and no instruction is compressed.
KernelCore core_with(Word a0, Word a1 = 0) {
    KernelCore core(Values(1).bytes(kSize));
    core.hart.x[kA0] = a0;
    core.hart.x[kA1] = a1;
    core.hart.vtype = 0x13;
    core.hart.vl = 256;
    return core;
}

Program function(const std::string& body) {
    return assemble(".option norvc\n" + body + "\n ret");
}

// For a table whose rows start with one instruction each. Starting the assembler takes long.
template <typename Row>
std::map<std::string, Program> functions(const std::vector<Row>& rows) {
    std::string text;
    for (const Row& row : rows) {
        text += std::get<0>(row) + "; ret\n";
    }
    const Program all = function(text);
    std::map<std::string, Program> programs;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        programs[std::get<0>(rows[i])] = {all.rom.substr(8 * i, 8), 8};
    }
    return programs;
}

void expect_no_effect(KernelCore core, const Program& program, Stop expected) {
    const KernelCore before = core;
    const Stop stop = run_on_every_path(core, program);
    EXPECT_EQ(std::tie(stop.reason, stop.cause, stop.value),
              std::tie(expected.reason, expected.cause, expected.value));
    EXPECT_TRUE(core == before);
}

TEST(KernelCoreFaults, ReportTheAddressAndHaveNoEffect) {
    constexpr Word kEnd = kSram + kSize;
    constexpr Word kLocalEnd = kLocal + NPU_KERNEL_LOCAL_SIZE;
    const std::vector<std::tuple<std::string, Word, npu_kernel_cause, Word>> cases = {
        {"lw t0, (a0)", 0, NPU_KERNEL_LOAD_ACCESS, 0},
        {"lb t0, (a0)", kEnd, NPU_KERNEL_LOAD_ACCESS, kEnd},
        {"flw f0, (a0)", kSram + 2, NPU_KERNEL_LOAD_MISALIGNED, kSram + 2},
        {"sh t0, (a0)", kLocal + 1, NPU_KERNEL_STORE_MISALIGNED, kLocal + 1},
        {"sb t0, (a0)", kLocalEnd, NPU_KERNEL_STORE_ACCESS, kLocalEnd},
        {"fsw f0, (a0)", kRom, NPU_KERNEL_STORE_ACCESS, kRom},
        {"vle32.v v8, (a0)", kEnd - 1020, NPU_KERNEL_LOAD_ACCESS, kEnd},
        {"vle32.v v8, (a0)", kSram + 2, NPU_KERNEL_LOAD_MISALIGNED, kSram + 2},
        {"vle32ff.v v8, (a0)", kEnd, NPU_KERNEL_LOAD_ACCESS, kEnd},
        {"vse32.v v8, (a0)", kEnd - 64, NPU_KERNEL_STORE_ACCESS, kEnd},
        {"vs1r.v v8, (a0)", kRom, NPU_KERNEL_STORE_ACCESS, kRom},
        {"vsse32.v v8, (a0), a1", kSram, NPU_KERNEL_STORE_MISALIGNED, kSram + 6},
        {"vlse8.v v8, (a0), a1", kEnd - 60, NPU_KERNEL_LOAD_ACCESS, kEnd},
        {"vsseg2e8.v v8, (a0)", kEnd - 511, NPU_KERNEL_STORE_ACCESS, kEnd},
        {"vluxei32.v v8, (a0), v8", ~3U, NPU_KERNEL_LOAD_ACCESS, ~3U},
        {"jalr a0", kRom + 2, NPU_KERNEL_FETCH_ACCESS, kRom + 2},
        {"jalr a0", kRom + 8, NPU_KERNEL_FETCH_ACCESS, kRom + 8},
        {"jalr a0", kSram, NPU_KERNEL_FETCH_ACCESS, kSram},
        {"beqz a0, .-4", 0, NPU_KERNEL_FETCH_ACCESS, kRom - 4},
        {"ebreak", 0, NPU_KERNEL_BREAKPOINT, 0}};
    const auto programs = functions(cases);
    for (const auto& [text, a0, cause, value] : cases) {
        SCOPED_TRACE(text);
        expect_no_effect(core_with(a0, 6), programs.at(text), {Reason::Exception, cause, value});
    }
    expect_no_effect(core_with(0), function("ecall"), {Reason::Service});
}

TEST(KernelCoreFaults, CodeEndsAtItsLastWholeInstruction) {
    Program program = function("nop");
    program.code_size -= 2;
    KernelCore core = core_with(0);
    EXPECT_EQ(run_on_every_path(core, program).value, kRom + 4);
    EXPECT_EQ(core.hart.cycles, 1);
    expect_no_effect(core, program, {Reason::Exception, NPU_KERNEL_FETCH_ACCESS, kRom + 4});
}

TEST(KernelCoreFaults, SpareMaskedOffElementsAndShortenAFaultOnlyFirstLoad) {
    KernelCore core = core_with(kSram + kSize - 12);
    core.hart.v[0] = std::byte{0b101};
    const Program program =
        function("vle32.v v8, (a0), v0.t; vse32.v v8, (a0), v0.t; vle32ff.v v16, (a0)");
    EXPECT_EQ(run_on_every_path(core, program).reason, Reason::Returned);
    EXPECT_EQ(core.hart.vl, 3);
    EXPECT_EQ(std::memcmp(&core.hart.v[16 * 128], &core.sram[kSize - 12], 12), 0);
    EXPECT_EQ(core.hart.v[16 * 128 + 12], std::byte{0});
}

TEST(KernelCoreFaults, InTheLibraryAreBlamedOnTheCaller) {
    Program program = function("1: j 2f; 2: ebreak; nop; jal 1b");
    program.library_size = 8;
    const sim::riscv::Code code(std::as_bytes(std::span(program.rom)), kRom, 8, program.code_size);
    KernelCore core = core_with(0);
    core.hart.pc = kRom + 8;
    run_on_every_path(core, program);
    EXPECT_EQ(core.hart.pc, kRom + 4);
    EXPECT_EQ(code.blame(core.hart), kRom + 12);
    core.hart.pc = kRom + 8;
    EXPECT_EQ(code.blame(core.hart), kRom + 8);
}

TEST(KernelCoreOwners, AllowOwnGranulesAndReadingSharedOnes) {
    // Each uses the granules from the second to `last`.
    const std::vector<std::tuple<std::string, bool, Word>> cases = {
        {"lw t0, (a0)", false, 1},           {"sb t0, (a0)", true, 1},
        {"vle32.v v8, (a0)", false, 17},     {"vse8.v v8, (a0)", true, 5},
        {"vle32ff.v v8, (a0)", false, 17},   {"vs8r.v v8, (a0)", true, 17},
        {"vsse32.v v8, (a0), a1", true, 32}, {"vlseg2e8.v v8, (a0)", false, 9}};
    const auto programs = functions(cases);
    for (const auto& [text, writes, last] : cases) {
        const Program& program = programs.at(text);
        for (const Word granule : {0U, 1U, (last + 1) / 2, last, last + 1}) {
            for (const std::uint8_t owner : {0, 1, 2, 0xff}) {
                SCOPED_TRACE(fmt::format("{}, with granule {} of {}", text, granule, owner));
                KernelCore core = core_with(kSram + 68, 8);
                core.owners.assign(kSize / 64 + 64, 1);
                core.owners[granule] = owner;
                if (granule == 0 || granule > last || owner == 1 || (owner == 0 && !writes)) {
                    EXPECT_EQ(run_on_every_path(core, program).reason, Reason::Returned);
                } else {
                    expect_no_effect(core, program, {Reason::Contested});
                }
            }
        }
    }
}

TEST(KernelCoreCycles, FollowTheModel) {
    const std::vector<std::pair<std::string, Word>> cases = {{"add t0, t0, t0", 1},
                                                             {"bnez zero, .", 1},
                                                             {"j .+4", 2},
                                                             {"mul t0, t0, t0", 2},
                                                             {"remu t0, t0, t0", 16},
                                                             {"fsqrt.s f0, f0", 12},
                                                             {"vmv.x.s t0, v8", 1},
                                                             {"vadd.vv v8, v8, v8", 1 + 4},
                                                             {"vfdiv.vv v8, v8, v8", 1 + 8 * 4},
                                                             {"vmand.mm v1, v2, v3", 1 + 1},
                                                             {"vmv2r.v v2, v4", 1 + 2},
                                                             {"vle32.v v8, (a0)", 1 + 7},
                                                             {"vl2r.v v8, (a0)", 1 + 4},
                                                             {"vlse32.v v8, (a0), zero", 1 + 100},
                                                             {"vlseg3e8.v v8, (a0)", 1 + 300},
                                                             {"vrgather.vv v8, v16, v24", 1 + 25},
                                                             {"vfredosum.vs v1, v8, v1", 1 + 25}};
    const auto programs = functions(cases);
    for (const auto& [text, cycles] : cases) {
        KernelCore core = core_with(kSram);
        core.hart.vl = 100;
        run_on_every_path(core, programs.at(text));
        EXPECT_EQ(core.hart.cycles, cycles + 2) << text;
    }
}

TEST(KernelCoreCycles, ARunStopsAtTheFirstTakenBranchFromTheLimitOn) {
    const Program program = function("1: addi a0, a0, -1; nop; bnez a0, 1b");
    KernelCore core = core_with(10);
    for (const auto& [limit, cycles] : {std::pair{0, 4}, {12, 12}, {13, 16}}) {
        core.limit = limit;
        EXPECT_EQ(run_on_every_path(core, program).reason, Reason::Time);
        EXPECT_EQ(core.hart.cycles, cycles);
        EXPECT_EQ(core.hart.pc, kRom);
    }
    core.limit = 39;
    EXPECT_EQ(run_on_every_path(core, program).reason, Reason::Returned);
    EXPECT_EQ(core.hart.cycles, 41);
    EXPECT_EQ(core.hart.pc, kRom + 12);
}

TEST(KernelCoreCycles, DoNotWrapAround) {
    KernelCore core = core_with(0);
    core.hart.cycles = core.limit - 5;
    EXPECT_EQ(run_on_every_path(core, function("1: div a0, a0, a0; j 1b")).reason, Reason::Time);
    EXPECT_EQ(core.hart.cycles, core.limit);
}

struct Recorder : Observer {
    bool may_execute(const Hart& hart) override { return hart.pc != breakpoint; }
    bool may_access(Word offset, Word size, bool writes) override {
        accesses.push_back(fmt::format("{} {} at {}", writes ? "write" : "read", size, offset));
        return offset != forbidden;
    }

    Word breakpoint = 0;
    Word forbidden = ~0U;
    std::vector<std::string> accesses;
};

TEST(KernelCoreWatcher, SeesJustTheBytesOfSramThatAreUsed) {
    KernelCore core = core_with(kSram, 8);
    core.hart.v[0] = std::byte{0b1010};
    Recorder recorder;
    core.run(function("lh t0, 6(a0); sw t0, -4(sp); vle8.v v8, (a0); vsse32.v v8, (a0), a1, v0.t"),
             sim::host_isa(), &recorder);
    EXPECT_THAT(recorder.accesses, testing::ElementsAre("read 2 at 6", "read 256 at 0",
                                                        "write 4 at 8", "write 4 at 24"));
}

TEST(KernelCoreWatcher, StopsAnInstructionBeforeItHasAnyEffect) {
    const Program program = function("nop; vsse32.v v8, (a0), a1");
    KernelCore core = core_with(kSram, 8);
    Recorder recorder;
    recorder.breakpoint = kRom + 4;
    EXPECT_EQ(core.run(program, sim::host_isa(), &recorder).reason, Reason::Paused);
    EXPECT_EQ(core.hart.pc, kRom + 4);
    EXPECT_EQ(core.hart.cycles, 1);

    const KernelCore before = core;
    recorder.breakpoint = 0;
    recorder.forbidden = 800;
    EXPECT_EQ(core.run(program, sim::host_isa(), &recorder).reason, Reason::Refused);
    EXPECT_TRUE(core == before);
}

TEST(KernelCoreState, EveryPathAgreesFromAnyBitPattern) {
    Values values(7);
    const std::string noise = values.bytes(2 * sizeof(Hart));
    KernelCore start = core_with(0);
    for (int round = 0; round < 4000 && !HasFailure(); ++round) {
        Program program{.code_size = 8};
        const Word opcode = values.pick({0x57, 0x57, 0x57, 0x07, 0x27, 0x53, values.any()});
        append(program.rom,
               (values.any() & values.pick({~0x7fU, 0xef8c7c00, 0x0e0ff800})) | opcode);
        append(program.rom, 0x00008067);  // ret

        KernelCore core = start;
        core.hart = value_at<Hart>(noise, values.below(sizeof(Hart)));
        core.limit = 0;
        core.hart.pc = values.one_in(50) ? values.any() : kRom;
        core.hart.vtype %= values.pick({20, 20, 20, ~0U});
        core.hart.vl %= values.pick({300, ~0U});
        for (Word& x : core.hart.x) {
            x = values.pick({x, x % 16, kSram + x % kSize, kSram + x % kSize / 4 * 4});
        }
        if (values.one_in(2)) {
            core.owners.assign(kSize / 64 + 64, 1);
            core.owners[values.below(kSize / 64)] = values.below(3);
        }
        SCOPED_TRACE(fmt::format("{:08x}", value_at(program.rom, 0)));
        run_on_every_path(core, program);
    }
}

}  // namespace
}  // namespace npu::test
