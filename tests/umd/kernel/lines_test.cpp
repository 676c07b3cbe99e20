// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/lines.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "tests/umd/kernel/support.hpp"
#include "umd/graph/kernel/file.hpp"

namespace npu::umd {
namespace {

using namespace std::string_literals;

constexpr std::uint32_t kRom = 0x20000000;

std::string line_at(const LineTable& table, std::uint32_t address) {
    const std::optional<SourceLine> found = table.find(address);
    return found ? fmt::format("{}:{}", found->file, found->line) : "none";
}

// What addr2line prints for each even address of the code.
std::vector<std::string> reference_lines(std::string_view sample, const npu_kernel_image& layout) {
    const std::string stem = fmt::format("{}{}-{}", testing::TempDir(), sample, getpid());
    {
        std::ofstream addresses(stem + ".in");
        for (std::uint32_t offset = 0; offset < layout.code_size; offset += 2) {
            addresses << fmt::format("{:#x}\n", layout.rom + offset);
        }
    }
    const std::string command = fmt::format("'{0}' -s -e '{1}' <'{2}.in' >'{2}.out'", NPU_ADDR2LINE,
                                            sample_path(sample), stem);
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
    std::vector<std::string> lines;
    std::ifstream output(stem + ".out");
    for (std::string line; std::getline(output, line);) {
        lines.push_back(line.substr(0, line.find(" (discriminator")));
    }
    std::filesystem::remove(stem + ".in");
    std::filesystem::remove(stem + ".out");
    return lines;
}

TEST(Lines, AreThoseThatAddr2lineFinds) {
    for (const char* sample : {"sample", "unoptimized"}) {
        const KernelFile file = KernelFile::read(bytes_of(read_sample(sample)));
        const LineTable table(file.elf.bytes);
        const std::vector<std::string> lines = reference_lines(sample, file.layout);
        ASSERT_EQ(lines.size(), file.layout.code_size / 2);
        std::size_t compared = 0;
        for (std::size_t i = 0; i < lines.size(); ++i) {
            if (!lines[i].ends_with(":?") && !lines[i].ends_with(":0")) {
                EXPECT_THAT("/" + line_at(table, file.layout.rom + 2 * i),
                            testing::EndsWith("/" + lines[i]));
                ++compared;
            }
        }
        EXPECT_GT(compared, lines.size() / 2);
    }
}

TEST(Lines, PlaceEachKernelInItsSourceFile) {
    const KernelFile file = KernelFile::read(bytes_of(read_sample("unoptimized")));
    const LineTable table(file.elf.bytes);
    for (const KernelFile::Entry& entry : file.entries) {
        const bool is_second = entry.declaration.name == "look_up";
        EXPECT_THAT(line_at(table, entry.address),
                    testing::HasSubstr(is_second ? "sample/second.c:" : "sample/first.c:"));
    }
    EXPECT_EQ(line_at(table, 0), "none");
    EXPECT_EQ(line_at(table, file.layout.rom + file.layout.code_size), "none");
}

// The instructions of a line program.
const std::string kRow = "\x01";
const std::string kEnd = "\0\x01\x01"s;

std::string at(std::uint32_t address) {
    return "\0\x05\x02"s + raw(address);
}

std::string skip(std::uint16_t bytes) {
    return "\x09" + raw(bytes);
}

std::string down(int lines) {
    return {'\x03', static_cast<char>(lines & 0x7f)};
}

std::string in_file(char number) {
    return {'\x04', number};
}

std::string unit(std::uint16_t version, const std::string& program) {
    // The line base is -5, the line range 14 and the opcode base 13.
    const std::string header = (version >= 4 ? "\x01\x01"s : "\x01"s) + "\x01\xfb\x0e\x0d" +
                               "\0\1\1\1\1\0\0\0\1\0\0\1"s + "lib\0\0"s + "a.c\0\0\0\0"s +
                               "b\x1b.h\0\1\0\0"s + "/c.h\0\1\0\0"s + '\0';
    const std::string body = raw(version) + raw<std::uint32_t>(header.size()) + header + program;
    return raw<std::uint32_t>(body.size()) + body;
}

LineTable table_of(const std::string& units) {
    const ElfWriter elf{{{".text", kRom, std::string(64, 'T')}, {".debug_line", 0, units, 0}}};
    return LineTable(bytes_of(elf.write()).bytes);
}

TEST(Lines, AreReadFromDwarf2To4) {
    // By the standard's formula, 13 + 14 * 6 + (2 + 5) goes 6 bytes and 2 lines on.
    const std::string program = at(kRom) + kRow + char{104} + skip(2) + kEnd;
    for (const std::uint16_t version : {2, 3, 4}) {
        const LineTable table = table_of(unit(5, program) + unit(version, program));
        EXPECT_EQ(line_at(table, kRom + 4), "a.c:1");
        EXPECT_EQ(line_at(table, kRom + 6), "a.c:3");
        EXPECT_EQ(line_at(table, kRom + 8), "none");
    }
    EXPECT_EQ(line_at(table_of(unit(5, program)), kRom), "none");
}

TEST(Lines, NameAFileWithItsIncludeDirectory) {
    const LineTable table =
        table_of(unit(4, at(kRom) + in_file(2) + kRow + skip(2) + in_file(3) + kRow + skip(2) +
                             in_file(4) + kRow + skip(2) + kEnd));
    EXPECT_EQ(line_at(table, kRom), "lib/b?.h:1");
    EXPECT_EQ(line_at(table, kRom + 2), "/c.h:1");
    EXPECT_EQ(line_at(table, kRom + 4), "none");
}

TEST(Lines, ComeFromBeforeAnInstructionThatHasNone) {
    const LineTable table = table_of(unit(
        4, at(kRom) + down(6) + kRow + skip(4) + down(-7) + in_file(3) + kRow + skip(4) + kEnd));
    EXPECT_EQ(line_at(table, kRom + 6), "a.c:7");
}

TEST(Lines, OfADroppedFunctionAreIgnoredEvenIfTheyReachTheCode) {
    const LineTable table = table_of(unit(
        4, at(0) + kRow + at(kRom) + kRow + skip(8) + kEnd + at(kRom + 8) + kRow + skip(2) + kEnd));
    EXPECT_EQ(line_at(table, kRom), "none");
    EXPECT_EQ(line_at(table, kRom + 8), "a.c:1");
}

TEST(Lines, AreAbsentFromWhatCannotBeRead) {
    EXPECT_EQ(line_at(LineTable(bytes_of("no ELF file").bytes), kRom), "none");
    const std::string whole = unit(4, at(kRom) + kRow + skip(2) + kEnd);
    for (std::size_t size = 0; size < whole.size(); ++size) {
        EXPECT_EQ(line_at(table_of(whole.substr(0, size)), kRom), "none") << size;
    }
}

}  // namespace
}  // namespace npu::umd
