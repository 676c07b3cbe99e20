// SPDX-License-Identifier: MIT
// The operators that fill a tensor with random numbers, and read none. The host draws those into
// the tensor, so a seed gives the CPU's. python/npu_stack/_torch/chance.py has the ones that read.
#include <torch/library.h>

#include "fallback.hpp"

namespace npu::pytorch {
namespace {

void draw(const c10::OperatorHandle& op, Stack* stack) {
    run_on_cpu(op, *stack);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    for (const char* name :
         {"bernoulli_.float", "cauchy_", "exponential_", "geometric_", "log_normal_", "normal_",
          "random_", "random_.from", "random_.to", "randperm.generator_out", "uniform_"}) {
        library.impl(name, torch::CppFunction::makeFromBoxedFunction<draw>());
    }
}

}  // namespace npu::pytorch
