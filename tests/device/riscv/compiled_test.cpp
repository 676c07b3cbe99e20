// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

#include "tests/device/riscv/values.hpp"

namespace npu::test {
namespace {

class KernelCoreCompiledC : public testing::TestWithParam<const char*> {};

TEST_P(KernelCoreCompiledC, AgreesWithQemu) {
    const Program program =
        compile("kernels.c", words_of(std::string("-ffreestanding -fno-math-errno ") + GetParam()));
    KernelCore core(Values(1).bytes(80'000));
    const std::string expected = sram_under_qemu(program, core.sram);
    ASSERT_NE(expected, core.sram);
    ASSERT_EQ(run_on_every_path(core, program).reason, sim::riscv::Stop::Reason::Returned);
    EXPECT_EQ(first_difference(core.sram, expected), std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(Options, KernelCoreCompiledC,
                         testing::Values("-O0", "-O2",
                                         "-O3 -mllvm -riscv-v-register-bit-width-lmul=8"));

}  // namespace
}  // namespace npu::test
