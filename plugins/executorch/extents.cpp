// SPDX-License-Identifier: MIT
// The table is a list of int64s, after its length:
//
//   the numbers of inputs, of outputs and of the program's numbers;
//   for each input and output, its rank, or -1 for a number, and for each size: least, most,
//   expression; an expression for each of the program's numbers.
//
// An expression is the number of its steps, and for each a Step and its operand, in postfix order.
#include "plugins/executorch/extents.hpp"

#include <algorithm>
#include <cstring>
#include <npu/npu.hpp>

namespace npu::et {
namespace {

enum Step : std::uint8_t {
    kConstant,
    kRead,
    kAdd,
    kMultiply,
    kFloorDivide,
    kModulo,
    kMinimum,
    kMaximum
};

void need(bool holds) {
    if (!holds) {
        throw Error(NPU_ERROR_INVALID_MODEL,
                    "the delegate's table of sizes is damaged; export the model again");
    }
}

class Words {
public:
    explicit Words(std::span<const std::byte>& bytes) : bytes_(bytes) {}

    std::int64_t next() {
        std::int64_t word = 0;
        need(bytes_.size() >= sizeof word);
        std::memcpy(&word, bytes_.data(), sizeof word);
        bytes_ = bytes_.subspan(sizeof word);
        return word;
    }

    Integers expression() {
        Integers steps;
        for (std::int64_t count = next(); count > 0; --count) {
            steps.insert(steps.end(), {next(), next()});
        }
        return steps;
    }

    std::vector<Extents::Argument> arguments(std::int64_t count) {
        std::vector<Extents::Argument> list;
        for (; count > 0; --count) {
            const std::int64_t rank = next();
            Extents::Argument& argument = list.emplace_back(Extents::Argument{rank < 0});
            for (std::int64_t left = rank < 0 ? 1 : rank; left > 0; --left) {
                argument.sizes.push_back({next(), next(), expression()});
            }
        }
        return list;
    }

private:
    std::span<const std::byte>& bytes_;
};

std::int64_t combine(std::int64_t step, std::int64_t a, std::int64_t b) {
    std::int64_t result = 0;
    if (step == kAdd || step == kMultiply) {
        need(!(step == kAdd ? __builtin_add_overflow(a, b, &result)
                            : __builtin_mul_overflow(a, b, &result)));
        return result;
    }
    if (step == kMinimum || step == kMaximum) {
        return step == kMinimum ? std::min(a, b) : std::max(a, b);
    }
    need((step == kFloorDivide || step == kModulo) && b >= 0);
    // Only an empty tensor has a size that is divided by 0.
    if (b == 0) {
        return 0;
    }
    const bool is_below = a % b < 0;
    return step == kModulo ? a % b + (is_below ? b : 0) : a / b - (is_below ? 1 : 0);
}

}  // namespace

Extents::Extents(std::span<const std::byte>& blob) {
    Words words(blob);
    const auto length = static_cast<std::uint64_t>(words.next());
    const std::size_t before = blob.size();
    const std::int64_t counts[] = {words.next(), words.next(), words.next()};
    inputs = words.arguments(counts[0]);
    outputs = words.arguments(counts[1]);
    while (std::ssize(numbers) < counts[2]) {
        numbers.push_back(words.expression());
    }
    need((before - blob.size()) / sizeof length == length);
}

std::int64_t evaluate(const Integers& steps, const Integers& read) {
    Integers stack;
    for (std::size_t i = 0; i < steps.size(); i += 2) {
        const std::int64_t operand = steps[i + 1];
        if (steps[i] == kConstant || steps[i] == kRead) {
            need(steps[i] == kConstant || (operand >= 0 && operand < std::ssize(read)));
            stack.push_back(steps[i] == kConstant ? operand : read[operand]);
        } else {
            need(stack.size() >= 2);
            const std::int64_t second = stack.back();
            stack.pop_back();
            stack.back() = combine(steps[i], stack.back(), second);
        }
    }
    need(stack.size() == 1);
    return stack[0];
}

}  // namespace npu::et
