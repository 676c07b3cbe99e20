// SPDX-License-Identifier: MIT
#include "tests/device/riscv/vector_program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "tests/device/riscv/values.hpp"
#include "tests/device/riscv/vector_forms.hpp"

namespace npu::test {
namespace {

constexpr Word kPoolSize = 16384;
constexpr Word kWindow = 2048;  // bytes of a record for a store to write in

// The SRAM starts with these. Those that come in threes are of 8, 16 and 32 bits.
enum Pool : Word {
    kIntegers = 0,
    kIndices = 3,
    kOffsets = 6,
    kFloats = 9,
    kWholeFloats,
    kSparse,
    kPools
};

struct Group {
    Word first;
    Word count;
    Word bits;
    bool fractional;

    bool overlaps(const Group& other) const {
        return first < other.first + other.count && other.first < first + count;
    }
};

class Generator {
public:
    Generator(VectorProgram& result, unsigned seed, bool reads_flags)
        : result_(result), values_(seed), reads_flags_(reads_flags) {}

    void generate() {
        for (Word pool = 0; pool < kPools; ++pool) {
            fill(pool);
        }
        for (sew_ = 8; sew_ <= 32; sew_ *= 2) {
            for (vlmax_ = 32; vlmax_ * sew_ <= 8192; vlmax_ *= 2) {
                for (const bool masked : {false, true}) {
                    masked_ = masked;
                    all_arithmetic();
                    all_transfers();
                }
            }
        }
        result_.program = assemble(text_ + "ret");
    }

private:
    void fill(Word pool) {
        const Word bits = pool < kFloats ? 8 << pool % 3 : 32;
        for (Word i = 0; i < 8 * kPoolSize / bits; ++i) {
            const Word value = pool < kIndices   ? values_.integer(bits)
                               : pool < kOffsets ? values_.below(values_.pick({32, 300, 1100, ~0U}))
                               : pool < kFloats  ? 4 * values_.below(kWindow / 4 - 8)
                               : pool == kFloats ? values_.real()
                               : pool == kSparse ? Word{values_.one_in(4)} << values_.below(32)
                                                 : std::bit_cast<Word>(values_.below(999) - 499.5F);
            result_.sram.append(reinterpret_cast<const char*>(&value), bits / 8);
        }
    }

    static Word of_width(Pool pool, Word bits) { return pool + bits / 16; }
    Word somewhere_in(Word pool) {
        return kSram + pool * kPoolSize + 4 * values_.below(kPoolSize / 8);
    }

    std::string load(Word pool, Word first, Word count) {
        return fmt::format("li t0, {}; vl{}re32.v v{}, (t0)\n", somewhere_in(pool), count, first);
    }

    Word registers_for(Word bits) const { return std::max(vlmax_ * bits / 1024, 1U); }
    bool exists(Word bits) const { return bits >= 8 && bits <= 32 && registers_for(bits) <= 8; }

    // Often among the same eight, so that groups overlap in every way that they may.
    Group any_group(Word bits) {
        const Word count = registers_for(bits);
        const Word first = values_.one_in(2) ? 8 + values_.below(8) : values_.below(32);
        return {first / count * count, count, bits, vlmax_ * bits < 1024};
    }

    // Section 5.2 of the specification.
    Group source_for(const Group& vd, Word bits, bool disjoint) {
        for (;;) {
            const Group vs = any_group(bits);
            const bool allowed =
                vd.bits == bits || (vd.bits < bits && vd.first == vs.first) ||
                (vd.bits > bits && !vs.fractional && vd.first + vd.count == vs.first + vs.count);
            if (!vs.overlaps(vd) || (allowed && !disjoint)) {
                return vs;
            }
        }
    }

    // Results are in a0, f0, the eight registers from `shown`, and the window that a1 points at.
    void add_case(Word pool, const std::string& setup, const std::string& instruction, Word shown,
                  Word window = 0) {
        const Word record = result_.sram.size();
        result_.sram.append(16 + 1024 + window, '\x5a');

        const Word length = values_.pick({vlmax_, ~0U, values_.below(vlmax_), values_.below(vlmax_),
                                          16 * values_.below(vlmax_ / 16), values_.below(4)});
        const Word eighths = vlmax_ * sew_ / 128;
        const std::string body = fmt::format(
            "{}li t0, {}; vsetvli t0, t0, e{}, {}, tu, mu; csrwi fcsr, 0; fsrmi {}; csrwi vcsr, "
            "{}\n{}{}\n",
            setup, length, sew_,
            eighths < 8 ? fmt::format("mf{}", 8 / eighths) : fmt::format("m{}", eighths / 8),
            values_.one_in(2) ? 0 : values_.below(5), 2 * values_.below(4), instruction,
            masked_ ? ", v0.t" : "");
        result_.cases.push_back({record, body});

        for (Word first = 0; first < 32; first += 8) {
            text_ += load(pool, first, 8);
        }
        if (pool != kWholeFloats) {
            text_ += load(values_.one_in(4) ? kSparse : kIntegers, 0, 1);
        }
        text_ += fmt::format("li a0, 0; fmv.w.x f0, zero; li s0, {}; addi a1, s0, 1040\n{}",
                             kSram + record, body);
        text_ += fmt::format(
            "sw a0, 0(s0); fsw f0, 4(s0); {} addi s0, s0, 16; vs8r.v v{}, (s0)\n",
            reads_flags_ ? "frflags t0; sw t0, 8(s0); csrr t0, vxsat; sw t0, 12(s0);" : "", shown);
    }

    Word bits_of(char letter) const {
        switch (letter) {
        case 's':
        case 'n': return sew_;
        case 'w': return 2 * sew_;
        case 'h': return sew_ / 2;
        case 'q': return sew_ / 4;
        case 'e': return 16;
        case 'm': return 1;
        default: return 0;
        }
    }

    std::string source(char letter, const Group& vd, bool disjoint, std::string& setup) {
        switch (letter) {
        case '0': return "v0";
        case '1': return fmt::format("v{}", values_.below(32));
        case 'i': return std::to_string(static_cast<int>(values_.below(32)) - 16);
        case 'u': return std::to_string(values_.below(32));
        case 'x':
            setup += fmt::format("li a2, {}\n", values_.integer(values_.pick({sew_, 32})));
            return "a2";
        case 'o':
            setup += fmt::format("li a2, {}\n",
                                 values_.one_in(8) ? values_.integer() : values_.below(vlmax_));
            return "a2";
        case 'f': setup += fmt::format("li a2, {}; fmv.w.x f2, a2\n", values_.real()); return "f2";
        default: break;
        }
        const Group vs = source_for(vd, bits_of(letter), disjoint);
        if (letter == 'n' || letter == 'e') {
            setup += load(of_width(kIndices, vs.bits), vs.first, vs.count);
        } else if (letter == 'm' && values_.one_in(2)) {
            setup += load(kSparse, vs.first, 1);
        }
        return fmt::format("v{}", vs.first);
    }

    void arithmetic(const std::string& name, const std::string& letters, int traits) {
        Word widest = (traits & VectorForms::kWideSum) != 0 ? 2 * sew_ : sew_;
        for (const char letter : letters) {
            if (letter != 'm' && std::string_view("swhqe").find(letter) != std::string_view::npos &&
                !exists(bits_of(letter))) {
                return;
            }
            widest = letter == 'w' ? 2 * sew_ : widest;
        }
        const bool on_floats = (traits & VectorForms::kFloat) != 0;
        if (widest > 32 || (on_floats && widest != 32)) {
            return;
        }

        const bool disjoint = (traits & VectorForms::kDisjoint) != 0;
        const bool avoids_v0 =
            (masked_ || letters.back() == '0') && (bits_of(letters[0]) > 1 || disjoint);
        Group vd = any_group(bits_of(letters[0]));
        while (avoids_v0 && vd.first == 0) {
            vd = any_group(vd.bits);
        }
        std::string setup;
        std::string text = name + (letters[0] == 'x'   ? " a0"
                                   : letters[0] == 'f' ? " f0"
                                                       : fmt::format(" v{}", vd.first));
        vd.count = vd.bits != 0 ? vd.count : 0;
        for (const char letter : letters.substr(1)) {
            text += ", " + source(letter, vd, disjoint, setup);
        }
        // QEMU adds in another order, so these sums have to be exact.
        const Word pool = name == "vfredusum.vs" ? kWholeFloats
                          : on_floats            ? kFloats
                                      : of_width(kIntegers, values_.pick({sew_, widest}));
        add_case(pool, setup, text, vd.first / 8 * 8);
    }

    void all_arithmetic() {
        for (const VectorForms& row : kVectorForms) {
            if (masked_ && (row.traits & VectorForms::kUnmasked) != 0) {
                continue;
            }
            for (const std::string& name : words_of(row.names)) {
                for (const std::string& form : words_of(row.forms)) {
                    const std::size_t colon = form.find(':');
                    arithmetic(name + "." + form.substr(0, colon), form.substr(colon + 1),
                               row.traits);
                }
            }
        }
    }

    // `kind` is what follows "vl" or "vs" in the name.
    void transfer(bool stores, const std::string& kind, Word bits, bool segments,
                  const std::string& ending = "") {
        const bool indexed = kind.ends_with('x');
        Group data = any_group(indexed ? sew_ : bits);
        if (segments && data.count == 8) {
            return;
        }
        const Word fields = segments ? 2 + values_.below(8 / data.count - 1) : 1;
        data.first =
            8 + data.first % 24 / 8 * 8 + data.count * values_.below(8 / data.count - fields + 1);
        data.count *= fields;

        std::string setup = stores ? "" : fmt::format("li a1, {}\n", somewhere_in(kIntegers + 1));
        std::string text = fmt::format("v{}{}{}e{}{}{}.v v{}, (a1)", stores ? 's' : 'l', kind,
                                       segments ? fmt::format("seg{}", fields) : "",
                                       indexed ? "i" : "", bits, ending, data.first);
        if (indexed) {
            const Group indices = source_for(data, bits, segments);
            setup += load(of_width(kOffsets, bits), indices.first, indices.count);
            text += fmt::format(", v{}", indices.first);
        } else if (kind == "s") {
            const int reach = (kWindow / 2 - 32) / (vlmax_ * bits / 8);
            const int stride = static_cast<int>(values_.below(2 * reach + 1)) - reach;
            setup += fmt::format("addi a1, a1, {}; li a2, {}\n", kWindow / 2,
                                 stride * static_cast<int>(bits / 8));
            text += ", a2";
        }
        add_case(kIntegers, setup, text, data.first / 8 * 8, stores ? kWindow : 0);
    }

    void all_transfers() {
        for (const Word bits : {8, 16, 32}) {
            for (const bool segments : {false, true}) {
                if (exists(bits)) {
                    transfer(false, "", bits, segments, "ff");
                    for (const char* kind : {"", "s", "ux", "ox"}) {
                        transfer(false, kind, bits, segments);
                        transfer(true, kind, bits, segments);
                    }
                }
            }
            if (!masked_) {
                const Word count = 1U << values_.below(4);
                const std::string setup = fmt::format("li a2, {}\n", somewhere_in(kIntegers));
                add_case(kIntegers, setup, fmt::format("vl{}re{}.v v16, (a2)", count, bits), 16);
                add_case(kIntegers, setup, "vlm.v v9, (a2)", 8);
                add_case(kIntegers, "", fmt::format("vs{}r.v v{}, (a1)", count, 3 * count), 0,
                         kWindow);
                add_case(kIntegers, "", "vsm.v v9, (a1)", 0, kWindow);
                add_case(kIntegers, "", fmt::format("vmv{}r.v v24, v{}", count, count), 24);
            }
        }
    }

    VectorProgram& result_;
    Values values_;
    bool reads_flags_;
    std::string text_;
    Word sew_ = 0;
    Word vlmax_ = 0;
    bool masked_ = false;
};

}  // namespace

VectorProgram::VectorProgram(unsigned seed, bool reads_flags) {
    Generator(*this, seed, reads_flags).generate();
}

std::string VectorProgram::describe(std::size_t offset) const {
    const auto after = std::partition_point(cases.begin(), cases.end(),
                                            [&](const Case& one) { return one.record <= offset; });
    return after == cases.begin() ? "the operands"
                                  : fmt::format("byte {} of the record of\n{}",
                                                offset - after[-1].record, after[-1].text);
}

}  // namespace npu::test
