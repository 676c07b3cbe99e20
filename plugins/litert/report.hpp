// SPDX-License-Identifier: MIT
// What the delegate says of its placement and its runs.
#pragma once

#include <fmt/format.h>

#include "plugins/litert/partition.hpp"

namespace npu::litert {

void report_partitioning(const TfLiteContext& context, const std::vector<Operator>& operators,
                         const Partitioning& partitioning, const Device& device);
// One line on the operators that are left on the CPU. A process says each such line once.
void report_fallback(const std::vector<Operator>& operators, const Partitioning& partitioning);
void report_compiled(std::size_t partition, const std::vector<Shape>& shapes, double milliseconds);
void report_invoked(std::size_t partition, const Device& device, double milliseconds);

// The operators that are left on the CPU, with their reasons; empty if there are none.
std::string describe_refusals(const Partitioning& partitioning);

}  // namespace npu::litert
