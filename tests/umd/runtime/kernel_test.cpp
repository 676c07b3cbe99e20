// SPDX-License-Identifier: MIT
// Kernels share the device as other jobs do, and one that goes wrong harms only its own.
#include <atomic>
#include <fstream>
#include <thread>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

constexpr std::int64_t kCount = 1024;

// One kernel of kernels.c on a device, from x to y.
struct LoadedKernel {
    LoadedKernel(const Device& device, const std::string& name, List<Attribute> attributes = {},
                 npu_priority priority = NPU_PRIORITY_NORMAL)
        : executable(device, compile(device, name, attributes)),
          queue(device, priority),
          input(buffer_of(device, x)),
          output(buffer_of(device, Floats(kCount))) {}

    static Program compile(const Device& device, const std::string& name,
                           List<Attribute> attributes) {
        Graph graph;
        graph.add_kernels(Kernels(NPU_KERNELS));
        const std::uint32_t in = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {kCount}});
        graph.add_output(graph.apply("kernel." + name, {in}, attributes)[0]);
        return Program(graph, device);
    }

    Fence start() const { return executable.run(queue, {input, output}); }
    Floats run() const {
        start().wait();
        return floats_in(output);
    }
    Floats x_plus(float amount) const {
        Floats sums = x;
        for (float& sum : sums) {
            sum += amount;
        }
        return sums;
    }

    Floats x = whole_numbers(kCount, 5);
    Executable executable;
    Queue queue;
    Buffer input;
    Buffer output;
};

std::string marked_line(const std::string& name) {
    std::ifstream source(NPU_KERNELS_SOURCE);
    std::string text;
    for (int line = 1; std::getline(source, text); ++line) {
        if (text.ends_with("// at " + name)) {
            return "kernels.c:" + std::to_string(line) + ": the kernel " + name;
        }
    }
    return "no such mark";
}

struct Mistake {
    const char* kernel;
    const char* error;
};

std::ostream& operator<<(std::ostream& stream, const Mistake& mistake) {
    return stream << mistake.kernel;
}

class BadKernel : public testing::TestWithParam<Mistake> {};

TEST_P(BadKernel, FailsItsOwnJobWithItsLineWhileAnotherClientStaysExact) {
    const Device device = open_device();
    // In process, only the queues of one handle share a device.
    const Device other = in_guest() ? open_device() : Device(device.share());
    const LoadedKernel bad(device, GetParam().kernel);
    const LoadedKernel good(other, "count_up", {{"rounds", 300}});
    std::atomic<bool> has_failed = false;
    const std::jthread neighbour([&] {
        do {
            EXPECT_EQ(good.run(), good.x_plus(600));
        } while (!has_failed);
    });
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {marked_line(GetParam().kernel), GetParam().error},
                      [&] { bad.run(); }));
    has_failed = true;

    const LoadedKernel next(device, "count_up", {{"rounds", 1}});
    EXPECT_EQ(next.run(), next.x_plus(2));
}

INSTANTIATE_TEST_SUITE_P(
    Kernels, BadKernel,
    testing::Values(Mistake{"spin", "overran its budget"}, Mistake{"trap", "illegal instruction"},
                    Mistake{"deadlock", "waits at a barrier, but core 2"},
                    Mistake{"null_read", "read address 0x0, which is outside"},
                    Mistake{"stray", "wrote to address 0x104"},
                    Mistake{"stray_in_library", "outside its memory"},
                    Mistake{"wild_jump", "jumped to 0x1000"},
                    Mistake{"firmware_read", "read address 0x100000, which is outside"},
                    Mistake{"asserts", "n < 0"}, Mistake{"overflow", "overflowed its stack"},
                    Mistake{"bad_region", "region 1000 is absent"},
                    Mistake{"write_weights", "is read-only"},
                    Mistake{"bad_command", "overlaps itself or a source"},
                    Mistake{"nested_launch", "opcode 0x40"}),
    testing::PrintToStringParamName());

TEST(Kernels, AHighPriorityJobOvertakesOneThatLoopsForEver) {
    const Device device = open_device();
    const LoadedKernel urgent(device, "count_up", {{"rounds", 1}}, NPU_PRIORITY_HIGH);
    // Its budget lasts for minutes.
    const LoadedKernel endless(device, "count_up", {{"rounds", INT32_MAX}});
    const Fence slow = endless.start();
    for (int run = 0; run < 10; ++run) {
        EXPECT_FALSE(slow.wait_for(std::chrono::milliseconds(2)));
        EXPECT_EQ(urgent.run(), urgent.x_plus(2));
    }
    endless.queue.cancel();
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"cancelled"}, [&] { slow.wait(); }));
}

TEST(Kernels, PreemptionChangesNeitherResultsNorCycles) {
    constexpr int kRounds = 200'000;
    const Device device = open_device();
    const LoadedKernel slow(device, "count_up", {{"rounds", kRounds}}, NPU_PRIORITY_LOW);
    const LoadedKernel urgent(device, "count_up", {{"rounds", 3}}, NPU_PRIORITY_HIGH);
    const auto cycles_of = [&](const auto& work) {
        const std::uint64_t before = device.counters().modelled_cycles;
        work();
        return device.counters().modelled_cycles - before;
    };
    const std::uint64_t alone = cycles_of([&] { slow.run(); });
    const std::uint64_t each = cycles_of([&] { urgent.run(); });

    std::uint64_t interruptions = 0;
    const std::uint64_t together = cycles_of([&] {
        const Fence fence = slow.start();
        do {
            EXPECT_EQ(urgent.run(), urgent.x_plus(6));
            ++interruptions;
        } while (!fence.wait_for(std::chrono::milliseconds(1)));
    });
    EXPECT_EQ(floats_in(slow.output), slow.x_plus(2 * kRounds));
    EXPECT_EQ(together, alone + interruptions * each);
}

TEST(InProcessKernels, EvenARaceEndsTheSameOnAnyHostThreadsAndInstructionSet) {
    const auto outcome = [](const std::string& settings) {
        const Device device("sim:" + settings);
        const Floats y = LoadedKernel(device, "race").run();
        return std::pair(y, device.counters().modelled_cycles);
    };
    const auto first = outcome("threads=1,simd=off");
    for (const char* settings : {"threads=1", "threads=2,simd=avx2", "threads=3", "threads=8"}) {
        EXPECT_EQ(outcome(settings), first) << settings;
    }
}

TEST(InProcessKernels, MoreCoresTakeFewerCyclesForTheSameResult) {
    std::uint64_t before = UINT64_MAX;
    for (const char* cores : {"1", "2", "3", "4", "16"}) {
        const Device device(std::string("sim:cores=") + cores);
        const LoadedKernel kernel(device, "count_up", {{"rounds", 100}});
        EXPECT_EQ(kernel.run(), kernel.x_plus(200));
        EXPECT_LT(device.counters().modelled_cycles, before) << cores;
        before = device.counters().modelled_cycles;
    }
}

}  // namespace
}  // namespace npu::test
