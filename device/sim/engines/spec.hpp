// SPDX-License-Identifier: MIT
// The device's arithmetic on single values, which the compiler shares.
#pragma once

#include "spec/chain.hpp"
#include "spec/elements.hpp"
#include "spec/functions.hpp"
#include "spec/requantize.hpp"

namespace npu::sim {

using namespace spec;

}  // namespace npu::sim
