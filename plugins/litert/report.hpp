// SPDX-License-Identifier: MIT
// What the delegate says of its placement.
#pragma once

#include "plugins/litert/kernel.hpp"

namespace npu::litert {

// Says everything if the delegate is verbose, and otherwise one line on the operators that are left
// on the CPU. In strict mode those are an error.
void report(const Client& client, const TfLiteContext& context,
            const std::vector<Operator>& operators, const Partitioning& partitioning);

}  // namespace npu::litert
