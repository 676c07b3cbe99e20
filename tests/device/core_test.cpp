// SPDX-License-Identifier: MIT
#include "device/sim/control/core.hpp"

#include <elf.h>
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "tests/device/random_program.hpp"
#include "tests/support/device/process.hpp"

namespace npu::test {
namespace {

using sim::Core;

constexpr std::uint32_t kBase = NPU_CORE_RAM_BASE;

// Nothing but interrupt lines.
struct EmptyBus : sim::CoreBus {
    std::optional<std::uint32_t> load(std::uint32_t, unsigned) override { return std::nullopt; }
    bool store(std::uint32_t, unsigned, std::uint32_t) override { return false; }
    std::uint32_t interrupts() override { return lines; }

    std::uint32_t lines = 0;
};

std::string results_under_qemu(const RandomProgram& program) {
    constexpr std::uint32_t kPage = 4096;
    const auto size = static_cast<std::uint32_t>(program.memory.size());
    const Elf32_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_RISCV,
        .e_version = EV_CURRENT,
        .e_entry = RandomProgram::kEntry,
        .e_phoff = sizeof(header),
        .e_ehsize = sizeof(header),
        .e_phentsize = sizeof(Elf32_Phdr),
        .e_phnum = 1};
    const Elf32_Phdr segment = {PT_LOAD, kPage, kBase, kBase, size, size, PF_R | PF_W | PF_X,
                                kPage};

    const std::string path = testing::TempDir() + "npu-core-" + std::to_string(getpid());
    std::ofstream(path, std::ios::binary)
        .write(reinterpret_cast<const char*>(&header), sizeof(header))
        .write(reinterpret_cast<const char*>(&segment), sizeof(segment))
        .seekp(kPage)
        .write(reinterpret_cast<const char*>(program.memory.data()), size);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    std::string results = output_of({"qemu-riscv32", path});
    std::filesystem::remove(path);
    return results;
}

class ControlCore : public testing::Test {
protected:
    // The comments beside the words are what the GNU assembler made them from.
    void run(std::initializer_list<std::uint32_t> words) {
        core.reset();
        std::memcpy(core.ram().data(), words.begin(), 4 * words.size());
        core.start(kBase);
        core.run(1000);
    }

    std::uint32_t word_at(std::uint32_t address) {
        std::uint32_t word = 0;
        std::memcpy(&word, &core.ram()[address - kBase], sizeof(word));
        return word;
    }

    // With no handler set, a trap halts the core.
    void expect_trap(std::uint32_t cause, std::uint32_t pc, std::uint32_t value) {
        EXPECT_EQ(core.state(), Core::State::Halted);
        EXPECT_EQ(core.last_trap().cause, cause);
        EXPECT_EQ(core.last_trap().pc, pc);
        EXPECT_EQ(core.last_trap().value, value);
    }

    EmptyBus bus;
    Core core{bus};
};

TEST_F(ControlCore, AgreesWithQemuOnSeededRandomPrograms) {
    for (unsigned seed = 1; seed <= 100; ++seed) {
        const RandomProgram program(seed);
        core.reset();
        std::memcpy(core.ram().data(), program.memory.data(), program.memory.size());
        core.start(RandomProgram::kEntry);
        core.run(1'000'000);
        ASSERT_EQ(core.last_trap().cause, NPU_TRAP_ECALL)
            << "seed " << seed << ", pc " << std::hex << core.pc();

        const std::string expected = results_under_qemu(program);
        ASSERT_EQ(expected.size(), RandomProgram::kResultsSize);
        for (std::uint32_t offset = 0; offset < expected.size(); offset += 4) {
            std::uint32_t word = 0;
            std::memcpy(&word, &expected[offset], sizeof(word));
            ASSERT_EQ(word_at(RandomProgram::kResults + offset), word)
                << "seed " << seed << ", offset " << offset << " of the results";
        }
    }
}

TEST_F(ControlCore, ReservedAndForeignEncodingsAreIllegal) {
    for (const std::uint32_t word : {
             0x00000000U,  // defined to be illegal
             0xffffffffU,  // likewise
             0x00000004U,  // c.addi4spn of zero
             0x00002000U,  // c.fld
             0x00006000U,  // c.flw
             0x0000e002U,  // c.fswsp
             0x00000053U,  // fadd.s f0, f0, f0
             0x02000057U,  // vadd.vv v0, v0, v0
             0x00006101U,  // c.addi16sp of zero
             0x00006281U,  // c.lui of zero
             0x00009005U,  // c.srli by 33
             0x00009405U,  // c.srai by 33
             0x00001286U,  // c.slli by 33
             0x00009c01U,  // c.subw
             0x00004002U,  // c.lwsp into x0
             0x00008002U,  // c.jr x0
             0x02029293U,  // slli t0, t0, 32
             0x40029293U,  // slli with the bit of srai
             0x405292b3U,  // sll with the bit of sra
             0x0002b283U,  // ld t0, 0(t0)
             0x0002e283U,  // lwu t0, 0(t0)
             0x0052b023U,  // sd t0, 0(t0)
             0x00002063U,  // a branch with no comparison
             0x00001067U,  // jalr with another funct3
             0x0052a2afU,  // amoadd.w t0, t0, (t0)
             0x10200073U,  // sret
             0x180022f3U,  // csrr t0, satp
             0xf1429073U,  // csrw mhartid, t0
         }) {
        SCOPED_TRACE(testing::Message() << std::hex << word);
        run({word});
        expect_trap(NPU_TRAP_ILLEGAL_INSTRUCTION, kBase, 0);
    }
}

TEST_F(ControlCore, BadAccessesReportTheirAddress) {
    run({0x00802283});  // lw t0, 8(zero)
    expect_trap(NPU_TRAP_LOAD_ACCESS, kBase, 8);
    run({0x00202283});  // lw t0, 2(zero)
    expect_trap(NPU_TRAP_LOAD_MISALIGNED, kBase, 2);
    run({0x000010a3});  // sh zero, 1(zero)
    expect_trap(NPU_TRAP_STORE_MISALIGNED, kBase, 1);
    run({0x001202b7,    // lui t0, 0x120
         0xfe028fa3,    // sb zero, -1(t0)
         0x00028023});  // sb zero, 0(t0)
    expect_trap(NPU_TRAP_STORE_ACCESS, kBase + 8, kBase + NPU_CORE_RAM_SIZE);
    run({0x04000067});  // jr 64(zero)
    expect_trap(NPU_TRAP_FETCH_ACCESS, 64, 64);
}

TEST_F(ControlCore, AnInstructionCannotStraddleTheEndOfRam) {
    const std::uint32_t end = kBase + NPU_CORE_RAM_SIZE;
    core.ram()[NPU_CORE_RAM_SIZE - 2] = std::byte{0x13};
    core.start(end - 2);
    core.run(1);
    expect_trap(NPU_TRAP_FETCH_ACCESS, end - 2, end);
}

TEST_F(ControlCore, CsrInstructionsSwapSetAndClear) {
    run({0x001002b7,    // lui t0, 0x100
         0x340ad073,    // csrwi mscratch, 21
         0x34056073,    // csrsi mscratch, 10
         0x3401f073,    // csrci mscratch, 3
         0x34029373,    // csrrw t1, mscratch, t0
         0x1062a023,    // sw t1, 256(t0)
         0x30102373,    // csrr t1, misa
         0x1062a223,    // sw t1, 260(t0)
         0x00100073});  // ebreak
    EXPECT_EQ(word_at(kBase + 256), (21 | 10) & ~3);
    EXPECT_EQ(word_at(kBase + 260), 0x40001104);
    expect_trap(NPU_TRAP_BREAKPOINT, kBase + 32, kBase + 32);
}

TEST_F(ControlCore, WfiWakesOnlyForAnEnabledInterruptAndThenCarriesOn) {
    run({0x08000293,    // li t0, 0x80
         0x30429073,    // csrw mie, t0
         0x10500073,    // wfi
         0x00000073});  // ecall
    bus.lines = NPU_CORE_IRQ_EXTERNAL;
    core.run(10);
    EXPECT_EQ(core.state(), Core::State::Waiting);
    bus.lines = NPU_CORE_IRQ_TIMER;
    core.run(10);
    expect_trap(NPU_TRAP_ECALL, kBase + 12, 0);
}

TEST_F(ControlCore, TheExternalInterruptOutranksTheTimer) {
    bus.lines = NPU_CORE_IRQ_TIMER | NPU_CORE_IRQ_EXTERNAL;
    run({0xfff00293,    // li t0, -1
         0x30429073,    // csrw mie, t0
         0x30046073});  // csrsi mstatus, 8
    expect_trap(0x8000000b, kBase + 12, 0);
}

}  // namespace
}  // namespace npu::test
