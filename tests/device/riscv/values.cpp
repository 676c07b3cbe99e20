// SPDX-License-Identifier: MIT
#include "tests/device/riscv/values.hpp"

#include <iterator>
#include <sstream>

namespace npu::test {

Word Values::integer(unsigned bits) {
    const Word sign = 1U << (bits - 1);
    switch (below(4)) {
    case 0: return pick({0, 0, 1, 2, ~0U, ~0U, sign, sign, sign - 1, sign + 1, sign / 2});
    case 1: {
        const Word magnitude = any();
        return (magnitude >> below(32)) * pick({1, ~0U});
    }
    default: return any();
    }
}

Word Values::real() {
    const Word sign = any() & 0x80000000;
    if (one_in(8)) {
        return sign |
               pick({0, 0, 0x7f800000, 0x7fc00000, 0x7f800001, 0x7fffffff, 0x3f800000, 0x3f000000,
                     0x7f7fffff, 0x00800000, 0x007fffff, 1, 0x46ffff00, 0x477fff80});
    }
    // Around 1, the ends of the range, their square roots, and the limits of integers.
    const Word middle =
        pick({127, 127, 127, 130, 0, 0, 253, 64, 191, 103, 142, 150, 158, below(256)});
    const Word exponent = (middle + below(3) - (middle != 0 ? 1 : 0)) % 255;
    // Few bits give ties, and runs of ones give carries.
    const Word noise = any();
    const Word fraction =
        pick({noise, noise, noise << below(23), noise >> below(32), ~below(4), below(4)});
    return sign | exponent << 23 | fraction % (1U << 23);
}

std::string Values::bytes(std::size_t count) {
    std::string result;
    while (result.size() < count) {
        append(result, any());
    }
    return result.substr(0, count);
}

std::vector<std::string> words_of(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace npu::test
