// SPDX-License-Identifier: MIT
// Seeded random values, many of them at the edges of their types.
#pragma once

#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "tests/device/riscv/rig.hpp"

namespace npu::test {

class Values {
public:
    explicit Values(unsigned seed) : random_(seed) {}

    Word any() { return random_(); }
    Word below(Word limit) { return any() % limit; }
    bool one_in(Word count) { return below(count) == 0; }
    Word pick(std::initializer_list<Word> choices) {
        return choices.begin()[below(choices.size())];
    }

    // Only its low `bits` count.
    Word integer(unsigned bits = 32);
    // Those of a float.
    Word real();
    std::string bytes(std::size_t count);

private:
    std::mt19937 random_;
};

std::vector<std::string> words_of(const std::string& text);

}  // namespace npu::test
