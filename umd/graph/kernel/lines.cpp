// SPDX-License-Identifier: MIT
// The format is that of section 6.2 of the DWARF 4 standard.
#include "umd/graph/kernel/lines.hpp"

#include <elf.h>
#include <hw/kernel_core.h>

#include <algorithm>
#include <string_view>

#include "umd/common/error.hpp"
#include "umd/graph/kernel/elf.hpp"
#include "umd/graph/kernel/printable.hpp"

namespace npu::umd {
namespace {

// A true table has at most one range for each instruction.
constexpr std::size_t kMaxRanges = NPU_KERNEL_ROM_SIZE / 2;
constexpr std::size_t kMaxFiles = 4096;
constexpr std::size_t kMaxPath = 1024;

enum Opcode : std::uint8_t {
    kExtended = 0,
    kCopy = 1,
    kAdvancePc = 2,
    kAdvanceLine = 3,
    kSetFile = 4,
    kConstAddPc = 8,
    kFixedAdvancePc = 9,
};

enum ExtendedOpcode : std::uint8_t { kEndSequence = 1, kSetAddress = 2, kDefineFile = 3 };

// Past its end it gives zeros and empty strings, so that every loop over it ends.
class Cursor {
public:
    explicit Cursor(std::string_view bytes) : rest_(bytes) {}

    bool done() const { return rest_.empty(); }

    std::string_view take(std::size_t size) {
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::uint32_t fixed(std::size_t size) {
        std::uint32_t value = 0;
        int shift = 0;
        for (const char c : take(size)) {
            value |= std::uint32_t{static_cast<std::uint8_t>(c)} << shift;
            shift += 8;
        }
        return value;
    }

    // The low 32 bits of a LEB128 number.
    std::uint32_t leb(bool is_signed = false) {
        std::uint64_t value = 0;
        int shift = 0;
        std::uint32_t byte = 0;
        do {
            byte = fixed(1);
            value |= std::uint64_t{byte & 0x7f} << shift;
            shift = std::min(shift + 7, 35);
        } while ((byte & 0x80) != 0);
        if (is_signed && (byte & 0x40) != 0) {
            value |= ~std::uint64_t{0} << shift;
        }
        return static_cast<std::uint32_t>(value);
    }

    std::string_view string() {
        const std::string_view text = take(rest_.find('\0'));
        take(1);
        return text;
    }

private:
    std::string_view rest_;
};

}  // namespace

// The line program of one source file.
class LineTable::Program {
public:
    Program(LineTable& table, std::uint32_t code_start, std::uint64_t code_end)
        : table_(table), code_start_(code_start), code_end_(code_end) {}

    void run(Cursor unit) {
        if (!read_header(unit)) {
            return;
        }
        while (!unit.done()) {
            step(unit);
        }
    }

private:
    struct File {
        std::string_view name;
        std::uint32_t directory;
        std::optional<std::uint32_t> index = {};  // in the table, once a range has it
    };

    struct Row {
        std::uint32_t address = 0;
        std::uint32_t file = 1;
        std::uint32_t line = 1;
    };

    bool read_header(Cursor& unit) {
        const std::uint32_t version = unit.fixed(2);
        if (version < 2 || version > 4) {
            return false;
        }
        Cursor header(unit.take(unit.fixed(4)));
        instruction_size_ = header.fixed(1);
        header.take(version == 4 ? 2 : 1);  // operations of a VLIW instruction, and is_stmt
        line_base_ =
            static_cast<std::int8_t>(header.fixed(1));  // NOLINT(bugprone-signed-char-misuse)
        line_range_ = header.fixed(1);
        opcode_base_ = header.fixed(1);
        if (line_range_ == 0 || opcode_base_ == 0) {
            return false;
        }
        argument_counts_ = header.take(opcode_base_ - 1);
        for (auto name = header.string(); !name.empty(); name = header.string()) {
            if (directories_.size() < kMaxFiles) {
                directories_.push_back(name);
            }
        }
        while (read_file(header)) {
        }
        return argument_counts_.size() == opcode_base_ - 1;
    }

    bool read_file(Cursor& cursor) {
        const std::string_view name = cursor.string();
        if (name.empty() || files_.size() == kMaxFiles) {
            return false;
        }
        files_.push_back({name, cursor.leb()});
        cursor.leb();  // its time
        cursor.leb();  // and its size
        return true;
    }

    void step(Cursor& program) {
        const std::uint32_t opcode = program.fixed(1);
        if (opcode >= opcode_base_) {
            advance((opcode - opcode_base_) / line_range_);
            row_.line += line_base_ + (opcode - opcode_base_) % line_range_;
            add_row();
            return;
        }
        switch (opcode) {
        case kExtended: step_extended(Cursor(program.take(program.leb()))); break;
        case kCopy: add_row(); break;
        case kAdvancePc: advance(program.leb()); break;
        case kAdvanceLine: row_.line += program.leb(true); break;
        case kSetFile: row_.file = program.leb(); break;
        case kConstAddPc: advance((255 - opcode_base_) / line_range_); break;
        case kFixedAdvancePc: row_.address += program.fixed(2); break;
        default:
            for (auto n = static_cast<std::uint8_t>(argument_counts_[opcode - 1]); n > 0; --n) {
                program.leb();
            }
        }
    }

    void step_extended(Cursor instruction) {
        switch (instruction.fixed(1)) {
        case kEndSequence:
            add_row();
            row_ = {};
            open_.reset();
            is_live_.reset();
            break;
        case kSetAddress: row_.address = instruction.fixed(4); break;
        case kDefineFile: read_file(instruction); break;
        default: break;
        }
    }

    void advance(std::uint32_t instructions) { row_.address += instructions * instruction_size_; }

    void add_row() {
        // A linker moves the sequence of a function that it dropped to 0 or to -1.
        if (!is_live_.has_value()) {
            is_live_ = row_.address >= code_start_ && row_.address < code_end_;
        }
        if (*is_live_ && open_ && open_->address >= code_start_ && open_->address < row_.address &&
            row_.address <= code_end_ && table_.ranges_.size() < kMaxRanges) {
            if (const auto file = index_of(open_->file)) {
                table_.ranges_.push_back({open_->address, row_.address, *file, open_->line});
            }
        }
        if (row_.line != 0) {
            open_ = row_;
        } else if (open_) {
            open_->address = row_.address;
        }
    }

    std::optional<std::uint32_t> index_of(std::uint32_t number) {
        if (number == 0 || number > files_.size()) {
            return std::nullopt;
        }
        File& file = files_[number - 1];
        if (!file.index && table_.files_.size() < kMaxFiles) {
            // The directory 0 is the one in which the compiler ran.
            std::string path;
            if (file.directory > 0 && file.directory <= directories_.size() &&
                !file.name.starts_with('/')) {
                path = printable(directories_[file.directory - 1], kMaxPath);
                path += path.ends_with('/') ? "" : "/";
            }
            file.index = table_.files_.size();
            table_.files_.push_back(path + printable(file.name, kMaxPath));
        }
        return file.index;
    }

    LineTable& table_;
    std::uint32_t code_start_;
    std::uint64_t code_end_;

    std::uint32_t instruction_size_ = 0;
    std::int32_t line_base_ = 0;
    std::uint32_t line_range_ = 0;
    std::uint32_t opcode_base_ = 0;
    std::string_view argument_counts_;  // of each standard opcode
    std::vector<std::string_view> directories_;
    std::vector<File> files_;

    Row row_;
    std::optional<Row> open_;      // the range that the next row ends
    std::optional<bool> is_live_;  // whether this sequence began in the code
};

LineTable::LineTable(std::span<const std::byte> elf) {
    std::vector<ElfSection> sections;
    try {
        sections = read_elf_sections(elf);
    } catch (const Error&) {
        return;
    }
    std::uint32_t code_start = UINT32_MAX;
    std::uint64_t code_end = 0;
    Cursor units({});
    for (const ElfSection& section : sections) {
        if (section.name == ".library" || section.name == ".text") {
            code_start = std::min(code_start, section.address);
            code_end = std::max(code_end, section.end());
        } else if (section.name == ".debug_line" && (section.flags & SHF_COMPRESSED) == 0) {
            units = Cursor(as_text(section.bytes));
        }
    }
    while (!units.done()) {
        Program(*this, code_start, code_end).run(Cursor(units.take(units.fixed(4))));
    }
    std::ranges::sort(ranges_, {}, &Range::address);
}

std::optional<SourceLine> LineTable::find(std::uint32_t address) const {
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::address);
    if (after == ranges_.begin() || address >= std::prev(after)->end) {
        return std::nullopt;
    }
    const Range& range = *std::prev(after);
    return SourceLine{files_[range.file], range.line};
}

}  // namespace npu::umd
