// SPDX-License-Identifier: MIT
// Draws the random numbers that a program reads.
#pragma once

#include <map>
#include <random>
#include <string>

#include "umd/program/program.hpp"

namespace npu::umd {

// Whether it is a state that must be drawn before each run.
bool is_noise(const TensorInfo& tensor);

// One for each name of such a state.
class Generators {
public:
    // Gives the next numbers. The memory has the tensor's size, and is aligned for floats.
    void draw(const TensorInfo& noise, std::span<std::byte> memory);

private:
    std::map<std::string, std::minstd_rand0> by_name_;
};

}  // namespace npu::umd
