// SPDX-License-Identifier: MIT
// Long use leaks nothing, and one process's death costs the others nothing.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <thread>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

struct Footprint {
    explicit Footprint(const Device& device)
        : used(device.counters().memory_used), reserved(device.counters().memory_reserved) {
        const std::filesystem::directory_iterator open_files("/proc/self/fd");
        descriptors = std::distance(open_files, {});
        std::ifstream maps("/proc/self/maps");
        mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
        std::ifstream("/sys/class/accel/accel0/device/memory_bytes") >> in_kernel;
        const struct mallinfo2 heap_use = ::mallinfo2();
        heap = heap_use.uordblks + heap_use.hblkhd;
    }

    std::uint64_t used;
    std::uint64_t reserved;
    std::uint64_t in_kernel = 0;
    std::int64_t descriptors;
    std::int64_t mappings;
    std::uint64_t heap;
};

class Endurance : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &original_), 0);
        const rlimit limit{1024, original_.rlim_max};
        ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
    }

    void TearDown() override { ::setrlimit(RLIMIT_NOFILE, &original_); }

    // The first round is there to fill the pools.
    void expect_flat(unsigned rounds, const std::function<void()>& round) const {
        round();
        const Footprint before(device);
        for (unsigned i = 0; i < rounds; ++i) {
            round();
        }
        const Footprint after(device);
        std::cout << "descriptors " << before.descriptors << " -> " << after.descriptors
                  << ", mappings " << before.mappings << " -> " << after.mappings
                  << ", device bytes " << before.reserved << " -> " << after.reserved << ", heap "
                  << before.heap << " -> " << after.heap << '\n';
        EXPECT_EQ(after.descriptors, before.descriptors);
        EXPECT_EQ(after.reserved, before.reserved);
        EXPECT_EQ(after.used, before.used);
        EXPECT_LE(after.in_kernel, before.in_kernel);
        // Neighbouring anonymous mappings merge or not as their addresses fall, and malloc has
        // caches.
        EXPECT_LE(after.mappings, before.mappings + 8);
        EXPECT_LE(after.heap, before.heap + (32 << 10));
    }

    const Device device = open_device();

private:
    rlimit original_{};
};

TEST_F(Endurance, BufferAllocationsLeaveTheFootprintFlat) {
    // More are alive at once than there may be open files. One in 16 is a kernel object of its own.
    constexpr std::size_t kAlive = 2500;
    expect_flat(on_debug_kernel() ? 1 + repeats() / 5 : 2 * repeats(), [&] {
        std::mt19937 random(1);
        std::vector<Buffer> buffers;
        for (std::size_t i = 0; i < kAlive; ++i) {
            buffers.emplace_back(device, 1 + random() % 8192,
                                 i % 16 == 0 ? NPU_BUFFER_EXPORTABLE : 0);
            buffers.back().map()[0] = std::byte{1};
        }
        std::ranges::shuffle(buffers, random);
    });
}

TEST_F(Endurance, ModelLoadsLeaveTheFootprintFlat) {
    const Layer layer(1, 32, 32, 1);
    const Floats x = layer.input(2);
    const Floats y = layer.expected(x);
    const Queue queue(device);
    expect_flat(50 * repeats(), [&] {
        const Executable executable(device, Program(layer.graph(), device));
        const Buffer data = buffer_of(device, x, NPU_BUFFER_EXPORTABLE);
        executable.run(queue, {data, data}).wait();
        ASSERT_EQ(floats_in(data), y);
    });
    EXPECT_EQ(device.counters().jobs, 50 * repeats() + 1);
}

constexpr unsigned kProcesses = 8;

struct Board {
    std::atomic<bool> stop;
    std::array<std::atomic<unsigned>, kProcesses> runs;
};

// Keeps jobs in flight at all times, and exits with 0 if every result was right.
[[noreturn]] void loop_model(unsigned index, Board& board) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    // The one that is killed starts over each time, and would do so at an eighth of the speed.
    ::setpriority(PRIO_PROCESS, 0, index == 0 ? 0 : 10);
    try {
        const Device device = open_device();
        const Layer layer(4 + index, 48 + 8 * index, 80 - 4 * index, index);
        const std::array inputs = {layer.input(1), layer.input(2)};
        const std::array outputs = {layer.expected(inputs[0]), layer.expected(inputs[1])};
        const LoadedLayer loaded(device, layer);
        const Queue background(device);
        const Buffer busy = stream_of(device, Commands(index == 0 ? 20'000 : 1, load(0, 256)));
        for (unsigned run = 0; !board.stop; ++run) {
            background.submit(busy, kSram, {loaded.input});
            if (loaded.run(inputs[run % 2]) != outputs[run % 2]) {
                ::_exit(2);
            }
            ++board.runs[index];
        }
    } catch (const Error& error) {
        std::cerr << "process " << index << ": " << error.what() << '\n';
        ::_exit(1);
    }
    ::_exit(0);
}

TEST(NodeEndurance, SevenProcessesStayExactWhileAnEighthIsKilledOverAndOver) {
    auto& board = *static_cast<Board*>(
        ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    std::array<pid_t, kProcesses> processes{};
    const auto start = [&](unsigned index) {
        processes[index] = ::fork();
        if (processes[index] < 0) {
            throw std::runtime_error("cannot fork");
        }
        if (processes[index] == 0) {
            loop_model(index, board);
        }
    };
    const auto advances = [&](unsigned index) {
        const unsigned before = board.runs[index];
        for (int waited = 0; waited < kPatienceMs && board.runs[index] == before; waited += 5) {
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
        return board.runs[index] != before;
    };
    for (unsigned index = 1; index < kProcesses; ++index) {
        start(index);
    }

    int status = 0;
    for (unsigned kill = 0; kill < std::max(3U, repeats()) && !HasFailure(); ++kill) {
        start(0);
        for (unsigned index = 0; index < kProcesses; ++index) {
            EXPECT_TRUE(advances(index)) << "process " << index;
        }
        ASSERT_EQ(::kill(processes[0], SIGKILL), 0);
        ASSERT_EQ(::waitpid(processes[0], &status, 0), processes[0]);
        EXPECT_TRUE(WIFSIGNALED(status));
    }
    for (unsigned index = 1; index < kProcesses; ++index) {
        EXPECT_TRUE(advances(index)) << "process " << index;
    }
    board.stop = true;
    for (unsigned index = 1; index < kProcesses; ++index) {
        ASSERT_EQ(::waitpid(processes[index], &status, 0), processes[index]);
        EXPECT_EQ(status, 0) << "process " << index;
        std::cout << "process " << index << " made " << board.runs[index] << " exact runs\n";
    }
}

}  // namespace
}  // namespace npu::test
