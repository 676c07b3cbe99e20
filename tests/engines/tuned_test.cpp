// SPDX-License-Identifier: MIT
// The tuned engines and the threads against the scalar specification.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <string>

#include "tests/engines/random_commands.hpp"
#include "tests/engines/rig.hpp"

namespace npu::test {
namespace {

testing::AssertionResult same(std::span<const std::byte> expected, std::span<const std::byte> got) {
    if (std::memcmp(expected.data(), got.data(), expected.size()) == 0) {
        return testing::AssertionSuccess();
    }
    const auto [want, have] = std::ranges::mismatch(expected, got);
    return testing::AssertionFailure()
           << "byte " << want - expected.begin() << " is " << int(*have) << ", not " << int(*want);
}

// Runs commands on the scalar engines and on tuned ones with several numbers of threads.
class Tuned : public testing::Test {
protected:
    Tuned() {
        for (const unsigned threads : {1, 2, 4}) {
            others.emplace_back(tuned(threads));
        }
    }

    // From the scalar rig's SRAM.
    void expect_agreement(const Bytes& stream) {
        for (Rig& other : others) {
            std::memcpy(other.processor.sram().data(), scalar.processor.sram().data(), kSramBytes);
        }
        ASSERT_EQ(scalar.run_stream(stream).code, NPU_FAULT_NONE) << trace;
        for (Rig& other : others) {
            ASSERT_EQ(other.run_stream(stream).code, NPU_FAULT_NONE) << trace;
            ASSERT_TRUE(same(scalar.processor.sram(), other.processor.sram())) << trace;
            ASSERT_TRUE(same(scalar.memory.data, other.memory.data)) << trace;
            ASSERT_EQ(scalar.job.counters.cycles, other.job.counters.cycles) << trace;
        }
    }

    std::string trace;
    Rig scalar{kScalar, {.trace = [this](std::string_view line) { trace = line; }}};
    std::list<Rig> others;
};

class TunedRandom : public Tuned, public testing::WithParamInterface<npu_opcode> {};

TEST_P(TunedRandom, EqualsScalarAtOneTwoAndFourThreads) {
    const char* repeat = std::getenv("NPU_REPEAT");
    const bool computes = GetParam() >= NPU_OP_CONV;
    const std::uint64_t seeds =
        (computes ? 600 : 100) * (repeat != nullptr ? std::stoul(repeat) : 1);
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        ASSERT_NO_FATAL_FAILURE(
            expect_agreement(random_command(GetParam(), seed, scalar.processor.sram())))
            << "seed " << seed;
    }
}

INSTANTIATE_TEST_SUITE_P(Opcode, TunedRandom, testing::ValuesIn(kOpcodes),
                         [](const auto& test) { return std::to_string(test.param); });

}  // namespace
}  // namespace npu::test
