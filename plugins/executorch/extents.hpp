// SPDX-License-Identifier: MIT
// The real sizes of a partition with dynamic shapes, whose program is padded to their upper bounds.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace npu::et {

using Integers = std::vector<std::int64_t>;

class Extents {
public:
    // Takes its table off the front of `blob`.
    explicit Extents(std::span<const std::byte>& blob);

    // Each is a function of the inputs' sizes.
    struct Size {
        std::int64_t least;
        std::int64_t most;
        Integers steps;
    };
    // A tensor with these extents, or one number.
    struct Argument {
        bool is_number;
        std::vector<Size> sizes;
    };
    std::vector<Argument> inputs;
    std::vector<Argument> outputs;
    // The program's last inputs.
    std::vector<Integers> numbers;
};

// `read` has the sizes of all the inputs, one after another.
std::int64_t evaluate(const Integers& steps, const Integers& read);

}  // namespace npu::et
