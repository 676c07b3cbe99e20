// SPDX-License-Identifier: MIT
#include "umd/program/kernel_report.hpp"

#include <algorithm>
#include <cstring>

#include "umd/common/error.hpp"
#include "umd/graph/kernel/file.hpp"
#include "umd/graph/kernel/lines.hpp"

namespace npu::umd {
namespace {

std::string harmless(std::string text) {
    std::ranges::replace_if(
        text, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; },
        '?');
    return text;
}

// A stored program may hold any bytes in place of the file.
std::optional<KernelDeclaration> declaration_at(const SharedBytes& elf, std::uint32_t entry) {
    try {
        for (KernelFile::Entry& each : KernelFile::read(elf).entries) {
            if (each.address == entry) {
                return std::move(each.declaration);
            }
        }
    } catch (const Error&) {
        return {};
    }
    return {};
}

class Explainer {
public:
    Explainer(const npu_kernel_report& report, const npu_cmd_launch& launch, const SharedBytes& elf)
        : report_(report),
          launch_(launch),
          lines_(elf.bytes),
          declared_(declaration_at(elf, launch.entry)) {}

    std::string explain(const std::string& fault) const {
        return fmt::format("{}: the kernel{} on core {} {}", place(report_.pc),
                           declared_ ? " " + declared_->name : "", report_.core, deed(fault));
    }

private:
    std::string place(std::uint32_t pc) const {
        const std::optional<SourceLine> found = lines_.find(pc);
        return found ? fmt::format("{}:{}", found->file, found->line) : fmt::format("{:#x}", pc);
    }

    // By the nearest operand, since that is most often the one that was meant.
    std::string address() const {
        const std::int64_t offset = std::int64_t{report_.value} - NPU_KERNEL_SRAM_BASE;
        const auto distance = [&](const npu_kernel_operand& operand) {
            const std::int64_t from_start = offset - operand.address;
            const std::int64_t past_end = from_start - operand.size + 1;
            return operand.use == NPU_USE_NONE ? INT64_MAX
                   : from_start < 0            ? 1 - from_start
                                               : std::max<std::int64_t>(past_end, 0);
        };
        const auto* nearest = std::ranges::min_element(launch_.operand, {}, distance);
        const std::size_t index = nearest - launch_.operand;
        if (!declared_ || index >= declared_->operands.size() || offset < 0 ||
            distance(*nearest) > nearest->size) {
            return fmt::format("address {:#x}", report_.value);
        }
        return fmt::format("address {:#x} (byte {} of this tile of '{}', which has {})",
                           report_.value, offset - nearest->address,
                           declared_->operands[index].name, nearest->size);
    }

    std::string stray(std::string_view verb) const {
        constexpr std::uint32_t kLargestFrame = 1 << 24;
        if (NPU_KERNEL_LOCAL_BASE - 1 - report_.value < kLargestFrame) {
            return fmt::format("overflowed its stack of {} bytes; keep large arrays in scratch",
                               launch_.image.data - NPU_KERNEL_LOCAL_BASE);
        }
        return fmt::format("{} {}, which {}", verb, address(),
                           report_.value - launch_.image.rom < launch_.image.rom_size
                               ? "is constant"
                               : "is outside its memory");
    }

    std::string other() const {
        return fmt::format("core {} at {}", report_.other_core, place(report_.other_pc));
    }

    std::string deed(const std::string& fault) const {
        switch (report_.cause) {
        case NPU_KERNEL_FETCH_ACCESS:
            return fmt::format("jumped to {:#x}, where there is no instruction", report_.value);
        case NPU_KERNEL_ILLEGAL_INSTRUCTION: return "met an illegal instruction or a trap";
        case NPU_KERNEL_BREAKPOINT: return "met a breakpoint instruction";
        case NPU_KERNEL_LOAD_MISALIGNED: return "read the misaligned " + address();
        case NPU_KERNEL_STORE_MISALIGNED: return "wrote to the misaligned " + address();
        case NPU_KERNEL_LOAD_ACCESS: return stray("read");
        case NPU_KERNEL_STORE_ACCESS: return stray("wrote to");
        case NPU_KERNEL_BAD_SERVICE:
            return report_.value == NPU_SERVICE_WAIT
                       ? "waited for a ticket that it was never given"
                       : fmt::format("called the unknown service {}", report_.value);
        case NPU_KERNEL_FAILED:
            return "failed: " +
                   harmless({report_.message, strnlen(report_.message, sizeof report_.message)});
        case NPU_KERNEL_DEADLOCK:
            return "is in a deadlock: it waits at a barrier, but " + other() + " has returned";
        case NPU_KERNEL_READ_OUTSIDE:
            return "read " + address() + ", which is outside its parts of the operands";
        case NPU_KERNEL_WRITE_OUTSIDE:
            return "wrote to " + address() + ", which is outside its parts of the outputs";
        case NPU_KERNEL_READ_UNWRITTEN: return "read " + address() + ", which is unwritten";
        case NPU_KERNEL_LEFT_UNWRITTEN: return "returned, and left unwritten " + address();
        case NPU_KERNEL_RACE:
            return "is in a race for " + address() + " with " + other() + "; put a barrier between";
        case NPU_KERNEL_COMMAND_RACE:
            return "is in a race for " + address() + " with the command that it issued at " +
                   place(report_.other_pc) + "; wait for that first";
        default: return "failed: " + fault;
        }
    }

    const npu_kernel_report& report_;
    const npu_cmd_launch& launch_;
    LineTable lines_;
    std::optional<KernelDeclaration> declared_;
};

}  // namespace

std::string printed_text(std::span<const std::byte> report) {
    npu_kernel_report header{};
    std::memcpy(&header, report.data(), sizeof header);
    const auto room = report.subspan(sizeof header);
    std::string text = harmless({reinterpret_cast<const char*>(room.data()),
                                 std::min<std::size_t>(header.text_size, room.size())});
    if (header.text_lost != 0) {
        text += fmt::format("\n[the kernels printed {} more bytes than a run keeps]\n",
                            header.text_lost);
    }
    return text;
}

std::string describe_kernel_failure(const npu_kernel_report& report, const npu_cmd_launch& launch,
                                    const SharedBytes& elf, const std::string& fault) {
    return Explainer(report, launch, elf).explain(fault);
}

std::vector<LineProfile> hottest_lines(const SharedBytes& elf,
                                       const std::map<std::uint32_t, std::uint64_t>& spent) {
    const LineTable table(elf.bytes);
    std::map<std::pair<std::string, std::uint32_t>, std::uint64_t> by_line;
    for (const auto& [pc, cycles] : spent) {
        const SourceLine place = table.find(pc).value_or(SourceLine{"", 0});
        by_line[{place.file, place.line}] += cycles;
    }
    std::vector<LineProfile> lines;
    lines.reserve(by_line.size());
    for (const auto& [place, cycles] : by_line) {
        lines.push_back({place.first, place.second, cycles});
    }
    std::ranges::stable_sort(lines, std::greater(), &LineProfile::cycles);
    return lines;
}

}  // namespace npu::umd
