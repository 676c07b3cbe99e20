// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/file.hpp"

#include <algorithm>

#include "tests/umd/kernel/support.hpp"
#include "umd/graph/kernel/elf.hpp"

namespace npu::umd {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;

constexpr std::uint32_t kRom = 0x20020000;
constexpr std::uint32_t kLocal = 0x02000000;
constexpr std::uint32_t kLocalTop = 0x02008000;

std::string record(std::uint32_t address, const std::string& name) {
    std::string bytes = raw(address) + name + "\0(const int* x, int* y)\0x[] -> y[]\0"s;
    bytes.resize((bytes.size() + 3) / 4 * 4);
    return bytes;
}

std::string refusal(std::string_view file) {
    return message_of(ErrorKind::InvalidModel, [&] { KernelFile::read(bytes_of(file)); });
}

class File : public testing::Test {
protected:
    ElfWriter::Section& section(std::string_view name) {
        return *std::ranges::find(elf_.sections, name, &ElfWriter::Section::name);
    }

    KernelFile read() const { return KernelFile::read(bytes_of(elf_.write())); }

    // The message for the file with one field changed.
    template <typename T>
    std::string refusal_with(T& field, std::type_identity_t<T> value) {
        std::swap(field, value);
        const std::string file = elf_.write();
        std::swap(field, value);
        return refusal(file);
    }

    ElfWriter elf_{{
        {".library", kRom, "LL"},
        {".text", kRom + 4, "TTTTTT"},
        {".rodata", kRom + 12, "RRR"},
        {".data", kLocalTop - 30, "DDD"},
        {".bss", kLocalTop - 16, std::string(16, '\0'), SHF_ALLOC, SHT_NOBITS},
        {".npu.kernels", 0, record(kRom + 4, "f"), 0},
        {".comment", 0, "ignored", 0},
        {".tdata", 0, ""},
    }};
};

TEST_F(File, GivesTheRomAndThenTheDataWithZerosInTheGaps) {
    const KernelFile file = read();
    EXPECT_THAT(file.layout, FieldsAre(kRom, 4, 10, 15, kLocalTop - 32, 5));
    EXPECT_EQ(as_text(file.image.bytes), "LL\0\0TTTTTT\0\0RRR\0\0DDD"s);
    EXPECT_EQ(as_text(file.elf.bytes), elf_.write());
}

TEST_F(File, NeedsOnlyCodeAndKernels) {
    elf_.sections = {{".text", kRom, "TT"}, {".npu.kernels", 0, record(kRom, "f"), 0}};
    EXPECT_THAT(read().layout, FieldsAre(kRom, 0, 2, 2, kLocalTop, 0));
}

TEST_F(File, StoresNothingOfVariablesThatStartAsZero) {
    section(".data").bytes = "";
    EXPECT_THAT(read().layout, FieldsAre(kRom, 4, 10, 15, kLocalTop - 16, 0));
}

TEST_F(File, SkipsWordsOfZeroBetweenKernels) {
    section(".npu.kernels").bytes += std::string(8, '\0') + record(kRom, "g") + raw(0);
    const KernelFile file = read();
    ASSERT_EQ(file.entries.size(), 2U);
    EXPECT_EQ(file.entries[0].address, kRom + 4);
    EXPECT_EQ(file.entries[1].address, kRom);
    EXPECT_EQ(file.entries[1].declaration.name, "g");
}

TEST_F(File, OfAnotherKindIsCalledWhatItIs) {
    const auto says = [](const char* what) {
        return AllOf(HasSubstr(what), HasSubstr("`npu cc`"));
    };
    Elf32_Ehdr& header = elf_.header;
    EXPECT_THAT(refusal(""), says("is empty"));
    EXPECT_THAT(refusal("#include <npu/kernel.h>\n"), says("C source"));
    EXPECT_THAT(refusal("\x1c\0\0\0TFL3"s), says("not an ELF file"));
    EXPECT_THAT(refusal_with(header.e_type, ET_REL), says("an object file"));
    EXPECT_THAT(refusal_with(header.e_machine, EM_X86_64), says("x86-64 host"));
    EXPECT_THAT(refusal_with(header.e_ident[EI_CLASS], ELFCLASS64), says("64-bit"));
    EXPECT_THAT(refusal_with(header.e_flags, EF_RISCV_FLOAT_ABI_SOFT), says("ilp32f"));
    EXPECT_THAT(refusal_with(section(".npu.kernels").bytes, ""), says("has no kernels"));
}

TEST_F(File, IsKnownToBeTruncatedAtAnyLength) {
    const std::string whole = elf_.write();
    for (std::size_t size = 1; size < whole.size(); ++size) {
        EXPECT_THAT(refusal(whole.substr(0, size)), HasSubstr("truncated")) << size;
    }
}

TEST_F(File, MustHaveItsCodeInOnePlaceOfTheRom) {
    for (const std::uint32_t address : {0x1ffe0000U, kRom + 2, 0x40000000U}) {
        EXPECT_THAT(refusal_with(section(".library").address, address),
                    HasSubstr("has its code at"));
    }
    EXPECT_THAT(refusal_with(section(".text").bytes, ""), HasSubstr("no section '.text'"));
    EXPECT_THAT(refusal_with(section(".text").bytes, "T"), HasSubstr("odd address"));
    EXPECT_THAT(refusal_with(section(".text").type, SHT_NOBITS), HasSubstr("no contents"));
    EXPECT_THAT(refusal_with(section(".rodata").address, kRom + 8), HasSubstr("before the end"));
    EXPECT_THAT(refusal_with(section(".rodata").address, 0xffffffff), HasSubstr("at most 131072"));
    section(".rodata").address = kRom + 131072 - 3;
    EXPECT_EQ(read().layout.rom_size, 131072U);
    EXPECT_THAT(refusal_with(section(".rodata").bytes, "RRRR"), HasSubstr("at most 131072"));
}

TEST_F(File, MustHaveItsVariablesInLocalMemoryAboveAStack) {
    std::uint32_t& address = section(".data").address;
    for (const std::uint32_t outside : {kLocal - 1, kLocalTop - 2, 0xffffffff}) {
        EXPECT_THAT(refusal_with(address, outside), HasSubstr("outside a core's local memory"));
    }
    EXPECT_THAT(refusal_with(address, kLocalTop - 18), HasSubstr("at the same addresses"));
    EXPECT_THAT(refusal_with(address, kLocal + 1023), HasSubstr("1008 bytes for the stack"));
    address = kLocal + 1024;
    EXPECT_EQ(read().layout.data, address);
}

TEST_F(File, MayHaveNoOtherSectionToLoad) {
    std::string& name = section(".rodata").name;
    EXPECT_THAT(refusal_with(name, ".init\narray"), HasSubstr("the section '.init?array'"));
    EXPECT_THAT(refusal_with(name, ".text"), HasSubstr("two sections named '.text'"));
}

TEST_F(File, MustListItsKernelsRightly) {
    std::string& list = section(".npu.kernels").bytes;
    for (const std::uint32_t address : {kRom - 2, kRom + 5, kRom + 10}) {
        EXPECT_THAT(refusal_with(list, record(address, "f")), HasSubstr("there is no instruction"));
    }
    EXPECT_THAT(refusal_with(list, list + list), HasSubstr("two kernels named 'f'"));
    for (const std::string& damaged :
         {raw(0), list + "x", list.substr(0, 20), list.substr(0, list.size() - 1) + "x"}) {
        EXPECT_THAT(refusal_with(list, damaged), HasSubstr("damaged list"));
    }
    for (int i = 0; i < 512; ++i) {
        list += record(kRom, fmt::format("k{}", i));
    }
    EXPECT_THAT(refusal(elf_.write()), HasSubstr("more than 512 kernels"));
}

TEST(SdkFile, HasTheKernelsConstantsAndVariablesOfItsSources) {
    const KernelFile file = KernelFile::read(bytes_of(read_sample("sample")));
    std::vector<std::string> names;
    for (const KernelFile::Entry& entry : file.entries) {
        names.push_back(entry.declaration.name);
        EXPECT_GE(entry.address, file.layout.rom + file.layout.library_size);
    }
    EXPECT_THAT(names, testing::UnorderedElementsAre("leaky_relu", "first_rows", "look_up"));
    EXPECT_EQ(file.layout.rom, 0x20000000U + 3 * 0x20000);
    EXPECT_GT(file.layout.library_size, 0U);

    const std::string image(as_text(file.image.bytes));
    EXPECT_THAT(image.substr(file.layout.code_size, file.layout.rom_size - file.layout.code_size),
                HasSubstr("a constant table"));
    EXPECT_EQ(image.substr(file.layout.rom_size), "a variable table\0"s);
    // Those 17 bytes and 100 ints, aligned.
    EXPECT_EQ(file.layout.data, kLocalTop - 432);
}

}  // namespace
}  // namespace npu::umd
