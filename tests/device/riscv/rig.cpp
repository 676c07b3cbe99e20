// SPDX-License-Identifier: MIT
#include "tests/device/riscv/rig.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "tests/support/device/process.hpp"

namespace npu::test {
namespace {

using sim::Isa;
using sim::riscv::Hart;
using sim::riscv::Stop;

struct TemporaryFile {
    TemporaryFile(const std::string& suffix, const std::string& contents)
        : path(fmt::format("{}npu-hart-{}{}", testing::TempDir(), getpid(), suffix)) {
        std::ofstream(path, std::ios::binary) << contents;
        std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    }
    ~TemporaryFile() { std::filesystem::remove(path); }

    std::string path;
};

Program build(const std::string& path, std::vector<std::string> words) {
    words.insert(words.begin(), {NPU_KERNEL_CC, "--target=riscv32",
                                 "-march=rv32imfc_zve32f_zvl1024b", "-mabi=ilp32f", "-mno-relax",
                                 "-nostdlib", "-fuse-ld=lld", "-Wl,--oformat=binary,-e,0", "-T",
                                 std::string(NPU_PROGRAMS) + "/flat.ld", "-o", "-", path});
    const std::string rom = output_of(words);
    return {rom, value_at(rom, rom.size() - 4)};
}

// Calls the function, and prints the SRAM, whose size is in the word after its code.
const Program& launcher() {
    static const Program program =
        assemble(fmt::format(R"(
        li sp, {}
        li t0, {}
        jalr t0
        li a0, 1
        li a1, {}
        lw a2, size
        li a7, 64
        ecall
        li a0, 0
        li a7, 93
        ecall
        .balign 4
    size:)",
                             kLocal + NPU_KERNEL_LOCAL_SIZE, kRom, kSram));
    return program;
}

Word jump_by(Word offset) {
    if (offset + (1U << 20) >= 1U << 21) {
        throw std::length_error("the program is too long for a jump");
    }
    return (offset >> 20 & 1) << 31 | (offset & 0x7fe) << 20 | (offset >> 11 & 1) << 20 |
           (offset & 0xff000) | 0x6f;
}

// QEMU 7.2 fails an assertion on vfcvt.rtz and vfncvt.rtz. So each becomes a jump to what the
// specification says is the same: the plain conversion, with frm changed. No program uses gp.
std::string without_rtz(const Program& program) {
    std::string rom = program.rom;
    for (Word at = 0; at < program.code_size; at += (rom[at] & 3) == 3 ? 4 : 2) {
        const Word word = value_at(rom, at);
        if ((word & 0xfc03707f) == 0x48031057) {
            const Word distance = rom.size() - at;
            const Word there = jump_by(distance);
            std::memcpy(&rom[at], &there, sizeof(there));
            append(rom, std::array{0x0020d1f3U,  // fsrmi gp, 1
                                   word & ~0x30000U,
                                   0x00219073U,  // fsrm gp
                                   jump_by(-distance - 8)});
        }
    }
    return rom;
}

}  // namespace

Program assemble(const std::string& text) {
    return build(TemporaryFile(".s", text + "\n").path, {});
}

Program compile(const std::string& name, const std::vector<std::string>& options) {
    return build(NPU_PROGRAMS "/" + name, options);
}

std::vector<Path> all_paths() {
    std::vector<Path> paths;
    for (const Isa isa : {Isa::Scalar, Isa::Narrow, Isa::Avx512}) {
        if (isa <= sim::host_isa()) {
            paths.push_back({isa, false});
        }
    }
    paths.push_back({sim::host_isa(), true});
    return paths;
}

std::string name_of(Path path) {
    return fmt::format("Isa {}{}", static_cast<int>(path.isa), path.watched ? ", watched" : "");
}

KernelCore::KernelCore(std::string contents) : sram(std::move(contents)) {
    hart.pc = kRom;
    hart.x[1] = NPU_KERNEL_RETURN;
    hart.x[2] = kLocal + NPU_KERNEL_LOCAL_SIZE;
}

Stop KernelCore::run(const Program& program, Isa isa, sim::riscv::Watcher* watcher) {
    const sim::riscv::Code code(std::as_bytes(std::span(program.rom)), kRom, program.library_size,
                                program.code_size);
    const sim::riscv::Memory memory{
        std::as_writable_bytes(std::span(sram)),
        std::as_writable_bytes(std::span(local)).first<NPU_KERNEL_LOCAL_SIZE>(),
        owners.empty() ? nullptr : owners.data(), 1};
    return sim::riscv::run(hart, code, memory, limit, isa, watcher);
}

bool KernelCore::operator==(const KernelCore& other) const {
    const auto registers = [](const Hart& h) {
        return std::tie(h.v, h.x, h.f, h.pc, h.fcsr, h.vcsr, h.vl, h.vtype, h.call_site, h.cycles);
    };
    return registers(hart) == registers(other.hart) && sram == other.sram && local == other.local;
}

Stop run_on_every_path(KernelCore& core, const Program& program) {
    const KernelCore before = core;
    const Stop expected = core.run(program, Isa::Scalar);
    const std::vector<Path> paths = all_paths();
    for (const Path path : std::span(paths).subspan(1)) {
        KernelCore other = before;
        Observer observer;
        const Stop stop = other.run(program, path.isa, path.watched ? &observer : nullptr);
        EXPECT_EQ(std::tie(stop.reason, stop.cause, stop.value),
                  std::tie(expected.reason, expected.cause, expected.value))
            << name_of(path);
        EXPECT_TRUE(other == core)
            << name_of(path) << ", SRAM at " << first_difference(other.sram, core.sram);
        if (path.watched && core.hart.cycles != ~std::uint64_t{0}) {
            EXPECT_EQ(observer.cycles, core.hart.cycles - before.hart.cycles);
        }
    }
    return expected;
}

std::string sram_under_qemu(const Program& program, const std::string& sram) {
    constexpr Word kPage = 4096;
    constexpr Word kLauncher = 0x100000;
    std::string start = launcher().rom.substr(0, launcher().code_size);
    append<Word>(start, sram.size());
    const std::string rom = without_rtz(program);
    const std::string local(NPU_KERNEL_LOCAL_SIZE, '\0');
    const std::array<std::pair<Word, const std::string*>, 4> segments{
        {{kLauncher, &start}, {kLocal, &local}, {kSram, &sram}, {kRom, &rom}}};

    std::string file;
    append(file, Elf32_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
                                        EV_CURRENT},
                            .e_type = ET_EXEC,
                            .e_machine = EM_RISCV,
                            .e_version = EV_CURRENT,
                            .e_entry = kLauncher,
                            .e_phoff = sizeof(Elf32_Ehdr),
                            .e_ehsize = sizeof(Elf32_Ehdr),
                            .e_phentsize = sizeof(Elf32_Phdr),
                            .e_phnum = segments.size()});
    std::string contents;
    for (const auto& [address, bytes] : segments) {
        const Word size = bytes->size();
        const Word offset = kPage + contents.size();
        const Word access = address == kLocal || address == kSram ? PF_W : PF_X;
        append(file,
               Elf32_Phdr{PT_LOAD, offset, address, address, size, size, PF_R | access, kPage});
        contents += *bytes + std::string(-size % kPage, '\0');
    }
    file.resize(kPage);
    return output_of({"qemu-riscv32", "-cpu", "rv32,v=true,vlen=1024,elen=32,vext_spec=v1.0",
                      TemporaryFile(".elf", file + contents).path});
}

std::size_t first_difference(const std::string& a, const std::string& b) {
    if (a == b) {
        return std::string::npos;
    }
    return (std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin()) / 4 * 4;
}

}  // namespace npu::test
