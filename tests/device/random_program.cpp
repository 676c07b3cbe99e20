// SPDX-License-Identifier: MIT
// Instructions are made by filling the free bits of the specification's patterns at random, so
// nothing here shares the decoder's idea of what the bits mean.
#include "tests/device/random_program.hpp"

#include <algorithm>
#include <initializer_list>
#include <random>
#include <stdexcept>

namespace npu::test {
namespace {

using Word = std::uint32_t;

constexpr Word kSp = 2;
constexpr Word kRecordPointer = 31;  // no random instruction writes it
constexpr Word kScratchMiddle = RandomProgram::kResults + RandomProgram::kScratchSize / 2;

// Places the bits of `value` that `order` names, one after another from bit `top` downwards.
Word scatter(Word value, int top, std::initializer_list<int> order) {
    Word word = 0;
    for (const int bit : order) {
        word |= (value >> bit & 1) << top--;
    }
    return word;
}

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed) {}

    std::vector<std::uint8_t> program() {
        for (Word reg = 1; reg < 32; ++reg) {
            set(reg, interesting_value());
        }
        for (Word record = 0; record < RandomProgram::kRecords; ++record) {
            for (int i = 0; i < 10; ++i) {
                anything();
            }
            set(kRecordPointer, RandomProgram::kResults + RandomProgram::kScratchSize +
                                    record * RandomProgram::kRecordSize);
            for (Word reg = 0; reg < 32; ++reg) {
                store(2, kRecordPointer, reg, 4 * reg);
            }
        }
        system_call(64, {1, RandomProgram::kResults, RandomProgram::kResultsSize});
        system_call(93, {0});

        const std::size_t results = RandomProgram::kResults - NPU_CORE_RAM_BASE;
        if (code_.size() > results) {
            throw std::length_error("the random program runs into its data");
        }
        code_.resize(results + RandomProgram::kResultsSize);
        std::generate_n(code_.begin() + results, RandomProgram::kScratchSize, random_);
        return code_;
    }

private:
    Word below(Word limit) { return random_() % limit; }
    Word any(Word mask) { return random_() & mask; }
    Word pick(std::initializer_list<Word> choices) {
        return choices.begin()[below(choices.size())];
    }
    Word destination() { return below(kRecordPointer); }
    Word nonzero_register() { return 1 + below(kRecordPointer - 1); }
    Word here() const { return NPU_CORE_RAM_BASE + code_.size(); }

    Word interesting_value() {
        return below(2) != 0 ? any(~0U)
                             : pick({0, 0, 1, 2, 31, 32, ~0U, ~0U, 0x7fffffff, 0x80000000,
                                     0x80000000, 0xffff, 0x8000, 0x80});
    }

    void emit16(Word half) {
        code_.push_back(half);
        code_.push_back(half >> 8);
    }

    void emit32(Word word) {
        emit16(word);
        emit16(word >> 16);
    }

    void set(Word reg, Word value) {
        emit32(((value + 0x800) & 0xfffff000) | reg << 7 | 0x37);  // lui
        emit32(value << 20 | reg << 15 | reg << 7 | 0x13);         // addi
    }

    void store(Word width, Word base, Word source, Word offset) {
        emit32(offset >> 5 << 25 | source << 20 | base << 15 | width << 12 | offset % 32 << 7 |
               0x23);
    }

    void system_call(Word number, std::initializer_list<Word> arguments) {
        Word reg = 10;
        for (const Word argument : arguments) {
            set(reg++, argument);
        }
        set(17, number);
        emit32(0x73);
    }

    void anything() {
        switch (below(12)) {
        case 0: set(destination(), interesting_value()); break;
        case 1: memory(); break;
        case 2: compressed_memory(); break;
        case 3: forward_jump(); break;
        case 4: backward_jump(); break;
        case 5:
        case 6:
        case 7: compressed_arithmetic(); break;
        default: arithmetic(); break;
        }
    }

    void arithmetic() {
        const Word rd = destination() << 7;
        const Word sources = any(0x01ff8000);
        switch (below(8)) {
        case 0: emit32(any(0xfffff000) | rd | pick({0x37, 0x17})); break;  // lui, auipc
        case 1: emit32(any(0xffff8000) | pick({0, 2, 3, 4, 6, 7}) << 12 | rd | 0x13); break;
        case 2: emit32(sources | rd | pick({0x1013, 0x5013, 0x40005013})); break;  // shifts
        case 3: emit32(sources | rd | pick({0x40000033, 0x40005033})); break;      // sub, sra
        case 4:
        case 5: emit32(sources | any(0x7000) | rd | 0x33); break;
        default: {  // multiply and divide, often at their edges
            const Word a = nonzero_register();
            const Word b = nonzero_register();
            set(a, interesting_value());
            set(b, interesting_value());
            emit32(b << 20 | a << 15 | any(0x7000) | rd | 0x02000033);
        }
        }
    }

    void compressed_arithmetic() {
        const Word rd = destination() << 7;
        switch (below(8)) {
        case 0: emit16(any(0x1fdc) | 1 << (5 + below(8))); break;                // c.addi4spn
        case 1: emit16(any(0x107c) | rd | pick({0x0001, 0x4001})); break;        // c.addi, c.li
        case 2: emit16(any(0x107c) | 4 << below(5) | rd | 0x6001); break;        // c.lui
        case 3: emit16(any(0x107c) | 4 << below(5) | kSp << 7 | 0x6001); break;  // c.addi16sp
        case 4: emit16(any(0x0ffc) | 0x8001); break;  // c.srli, c.srai, c.andi, c.sub ... c.and
        case 5: emit16(any(0x13fc) | 0x8801); break;  // c.andi
        case 6: emit16(any(0x007c) | rd | 0x0002); break;                             // c.slli
        default: emit16(any(0x1000) | rd | nonzero_register() << 2 | 0x8002); break;  // c.mv, c.add
        }
    }

    void memory() {
        const Word base = nonzero_register();
        const Word width = below(3);
        const Word offset = any(0xfff);
        const Word misalignment = offset % (1 << width);
        set(base, kScratchMiddle + (below(256) << width) - misalignment);
        if (below(2) != 0) {
            store(width, base, below(32), offset);
        } else {
            const Word is_unsigned = width < 2 ? any(0x4000) : 0;
            emit32(offset << 20 | base << 15 | is_unsigned | width << 12 | destination() << 7 |
                   0x03);
        }
    }

    void compressed_memory() {
        const Word kind = below(4);
        const Word base = kind < 2 ? kSp : 8 + below(8);
        set(base, kScratchMiddle + 4 * below(256));
        if (kind == 0) {
            emit16(any(0x107c) | nonzero_register() << 7 | 0x4002);  // c.lwsp
        } else if (kind == 1) {
            emit16(any(0x1ffc) | 0xc002);  // c.swsp
        } else {
            emit16(any(0x1c7c) | (base - 8) << 7 | pick({0x4000, 0xc000}));  // c.lw, c.sw
        }
    }

    void jal(Word link, Word offset) {
        emit32(scatter(offset, 31,
                       {20, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 11, 19, 18, 17, 16, 15, 14, 13, 12}) |
               link << 7 | 0x6f);
    }

    // Some jump or branch to `target`, padded with c.nop to kTransferSize bytes.
    static constexpr Word kTransferSize = 20;
    void transfer(Word target) {
        const Word end = here() + kTransferSize;
        const Word a = nonzero_register();
        const Word b = nonzero_register();
        const Word reach = std::min(target - here(), here() - target);
        switch (below(reach < 240 ? 6 : reach < 2040 ? 5 : 4)) {
        case 0: jal(destination(), target - here()); break;
        case 1: {  // jalr, which drops the lowest bit
            const Word offset = below(4096) - 2048;
            set(a, target - offset + below(2));
            emit32(offset << 20 | a << 15 | pick({a, destination()}) << 7 | 0x67);
            break;
        }
        case 2:  // c.jr, c.jalr
            set(a, target);
            emit16(any(0x1000) | a << 7 | 0x8002);
            break;
        case 4:  // c.jal, c.j
            emit16(scatter(target - here(), 12, {11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5}) |
                   pick({0x2001, 0xa001}));
            break;
        case 5:  // c.beqz, c.bnez
            set(8 + a % 8, below(2));
            emit16(scatter(target - here(), 12, {8, 4, 3}) | a % 8 << 7 |
                   scatter(target - here(), 6, {7, 6, 2, 1, 5}) | pick({0xc001, 0xe001}));
            break;
        default:
            set(a, interesting_value());
            set(b, interesting_value());
            emit32(scatter(target - here(), 31, {12, 10, 9, 8, 7, 6, 5}) | b << 20 | a << 15 |
                   pick({0, 1, 4, 5, 6, 7}) << 12 | scatter(target - here(), 11, {4, 3, 2, 1, 11}) |
                   0x63);
        }
        while (here() < end) {
            emit16(0x0001);
        }
    }

    // Instructions that each leave a mark, so that a jump to the wrong one shows.
    void filler(Word size) {
        for (; size > 0; size -= 2) {
            emit16(0x0005 | nonzero_register() << 7);  // c.addi reg, 1
        }
    }

    Word distance() { return 2 * below(below(60) == 0 ? 2030 : below(6) == 0 ? 120 : 8); }

    void forward_jump() {
        const Word skipped = distance();
        transfer(here() + kTransferSize + skipped);
        filler(skipped);
    }

    // Skips a stretch of code, and perhaps jumps back to run it once.
    void backward_jump() {
        const Word size = distance();
        jal(0, 4 + size + 4);
        const Word target = here();
        filler(size);
        jal(0, 4 + kTransferSize);
        transfer(target);
    }

    std::mt19937 random_;
    std::vector<std::uint8_t> code_;
};

}  // namespace

RandomProgram::RandomProgram(unsigned seed) : memory(Generator(seed).program()) {}

}  // namespace npu::test
