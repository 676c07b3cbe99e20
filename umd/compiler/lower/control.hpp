// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/lower/lowering.hpp"

namespace npu::umd {

// Turns the nodes that bracket blocks into labels and branches. It is given them in order.
class ControlLowering {
public:
    void lower(Lowering& l);

private:
    struct Block {
        kernel::Label after;
        std::optional<Lowering::Loop> loop;
        std::optional<std::int64_t> count;
    };
    std::vector<Block> open_;
};

}  // namespace npu::umd
