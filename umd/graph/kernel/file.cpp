// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/file.hpp"

#include <elf.h>
#include <hw/kernel_core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "umd/common/error.hpp"
#include "umd/graph/kernel/elf.hpp"
#include "umd/graph/kernel/printable.hpp"

namespace npu::umd {
namespace {

constexpr std::uint32_t kLocalTop = NPU_KERNEL_LOCAL_BASE + NPU_KERNEL_LOCAL_SIZE;
constexpr std::uint32_t kLeastStack = 1024;
constexpr std::size_t kMaxKernels = 512;

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
    fail(ErrorKind::InvalidModel, "the kernel file {}",
         fmt::format(format, std::forward<Args>(args)...));
}

// For what the SDK's linker script never gives.
template <typename... Args>
[[noreturn]] void mislinked(fmt::format_string<Args...> format, Args&&... args) {
    refuse("{}: build it with `npu cc`", fmt::format(format, std::forward<Args>(args)...));
}

// One that the file lacks has the size 0.
struct Sections {
    ElfSection library;
    ElfSection text;
    ElfSection rodata;
    ElfSection data;
    ElfSection bss;
    ElfSection kernels;
};

Sections find_sections(const std::vector<ElfSection>& all) {
    using Place = std::pair<std::string_view, ElfSection Sections::*>;
    constexpr std::array<Place, 6> kPlaces{{
        {".library", &Sections::library},
        {".text", &Sections::text},
        {".rodata", &Sections::rodata},
        {".data", &Sections::data},
        {".bss", &Sections::bss},
        {".npu.kernels", &Sections::kernels},
    }};
    if (std::ranges::count(all, ".npu.kernels", &ElfSection::name) == 0) {
        refuse("has no kernels: define one with NPU_KERNEL, and build it with `npu cc`");
    }
    Sections sections;
    for (const ElfSection& section : all) {
        const auto place = std::ranges::find(kPlaces, section.name, &Place::first);
        if (place == kPlaces.end()) {
            if ((section.flags & SHF_ALLOC) != 0) {
                refuse(
                    "has the section '{}', which the cores do not load: they take only code, "
                    "constants and variables, as `npu cc` lays them out",
                    printable(section.name));
            }
            continue;
        }
        ElfSection& known = sections.*place->second;
        if (known.size > 0) {
            mislinked("has two sections named '{}'", section.name);
        }
        if (section.bytes.empty() != (section.name == ".bss")) {
            mislinked("{} contents for '{}'", section.bytes.empty() ? "has no" : "has",
                      section.name);
        }
        known = section;
    }
    return sections;
}

void lay_out_rom(const Sections& sections, npu_kernel_image& layout) {
    if (sections.text.size == 0) {
        mislinked("has no section '.text'");
    }
    const std::uint32_t rom =
        (sections.library.size > 0 ? sections.library : sections.text).address;
    if (rom < NPU_KERNEL_ROM_BASE || (rom - NPU_KERNEL_ROM_BASE) % NPU_KERNEL_ROM_SIZE != 0 ||
        (rom - NPU_KERNEL_ROM_BASE) / NPU_KERNEL_ROM_SIZE >= NPU_KERNEL_ROM_PLACES) {
        mislinked("has its code at {:#x}, which is none of the {} multiples of {:#x} from {:#x}",
                  rom, NPU_KERNEL_ROM_PLACES, NPU_KERNEL_ROM_SIZE, NPU_KERNEL_ROM_BASE);
    }
    std::uint64_t end = rom;
    for (const ElfSection& section : {sections.library, sections.text, sections.rodata}) {
        if (section.size == 0) {
            continue;
        }
        if (section.address < end) {
            mislinked("has '{}' at {:#x}, before the end of the section that it should follow",
                      section.name, section.address);
        }
        end = section.end();
    }
    if (end - rom > NPU_KERNEL_ROM_SIZE) {
        refuse(
            "has {} bytes of code and constants, but may have at most {}: pass large tables as "
            "inputs, or split the file",
            end - rom, NPU_KERNEL_ROM_SIZE);
    }
    layout.rom = rom;
    layout.library_size = sections.text.address - rom;
    layout.code_size = sections.text.end() - rom;
    layout.rom_size = end - rom;
    if (layout.library_size % 2 != 0 || layout.code_size % 2 != 0) {
        mislinked("has code that starts or ends at an odd address");
    }
}

void lay_out_variables(const Sections& sections, npu_kernel_image& layout) {
    const ElfSection& data = sections.data;
    const ElfSection& bss = sections.bss;
    layout.data = kLocalTop;
    for (const ElfSection& section : {data, bss}) {
        if (section.size == 0) {
            continue;
        }
        if (section.address < NPU_KERNEL_LOCAL_BASE || section.end() > kLocalTop) {
            mislinked("has '{}' from {:#x} to {:#x}, outside a core's local memory", section.name,
                      section.address, section.end());
        }
        layout.data = std::min(layout.data, section.address / 16 * 16);
    }
    if (data.address < bss.end() && bss.address < data.end()) {
        mislinked("has '.data' and '.bss' at the same addresses");
    }
    if (layout.data < NPU_KERNEL_LOCAL_BASE + kLeastStack) {
        refuse(
            "has variables that leave {} bytes for the stack, which needs at least {}: make "
            "large arrays scratch",
            layout.data - NPU_KERNEL_LOCAL_BASE, kLeastStack);
    }
    layout.data_size = data.size > 0 ? data.end() - layout.data : 0;
}

SharedBytes image_of(const Sections& sections, const npu_kernel_image& layout) {
    std::vector<std::byte> image(layout.rom_size + layout.data_size);
    const auto place = [&](const ElfSection& section, std::uint32_t base, std::uint32_t offset) {
        if (section.size > 0) {
            std::ranges::copy(section.bytes, image.begin() + offset + (section.address - base));
        }
    };
    place(sections.library, layout.rom, 0);
    place(sections.text, layout.rom, 0);
    place(sections.rodata, layout.rom, 0);
    place(sections.data, layout.data, layout.rom_size);
    return SharedBytes::own(std::move(image));
}

[[noreturn]] void damaged_list() {
    mislinked("has a damaged list of kernels");
}

// Moves `at` from the start of a record to the end of its padding.
KernelFile::Entry read_record(std::string_view list, std::size_t& at) {
    std::uint32_t address = 0;
    if (list.size() - at < sizeof(address)) {
        damaged_list();
    }
    std::memcpy(&address, list.data() + at, sizeof(address));
    at += sizeof(address);
    std::array<std::string_view, 3> strings;
    for (std::string_view& string : strings) {
        const std::size_t end = list.find('\0', at);
        if (end == std::string_view::npos) {
            damaged_list();
        }
        string = list.substr(at, end - at);
        at = end + 1;
    }
    for (; at % 4 != 0 && at < list.size(); ++at) {
        if (list[at] != '\0') {
            damaged_list();
        }
    }
    return {KernelDeclaration::parse(strings[0], strings[1], strings[2]), address};
}

std::vector<KernelFile::Entry> read_entries(std::string_view list, const npu_kernel_image& layout) {
    std::vector<KernelFile::Entry> entries;
    std::size_t at = 0;
    while ((at = list.find_first_not_of('\0', at)) != std::string_view::npos) {
        at -= at % 4;  // an address may begin with bytes of zero
        if (entries.size() == kMaxKernels) {
            refuse("has more than {} kernels: split it", kMaxKernels);
        }
        KernelFile::Entry entry = read_record(list, at);
        const std::string& name = entry.declaration.name;
        if (entry.address % 2 != 0 || entry.address < layout.rom ||
            entry.address - layout.rom >= layout.code_size) {
            mislinked("has the kernel '{}' at {:#x}, where there is no instruction", name,
                      entry.address);
        }
        if (std::ranges::any_of(entries, [&](const KernelFile::Entry& other) {
                return other.declaration.name == name;
            })) {
            refuse("has two kernels named '{}': rename one", name);
        }
        entries.push_back(std::move(entry));
    }
    if (entries.empty()) {
        damaged_list();
    }
    return entries;
}

}  // namespace

KernelFile KernelFile::read(const SharedBytes& elf) {
    const Sections sections = find_sections(read_elf_sections(elf.bytes));
    npu_kernel_image layout{};
    lay_out_rom(sections, layout);
    lay_out_variables(sections, layout);
    return {elf, layout, image_of(sections, layout),
            read_entries(as_text(sections.kernels.bytes), layout)};
}

}  // namespace npu::umd
