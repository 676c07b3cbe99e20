// SPDX-License-Identifier: MIT
#include "tools/bench/host_limits.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace npu::bench {
namespace {

#ifdef __x86_64__

// Twelve independent sums, numbered \n, keep any core's multipliers busy.
constexpr int kSums = 12;
constexpr long kPasses = 200'000;

#define NPU_TIMED_LOOP(step)                                                                  \
    [] {                                                                                      \
        long passes = kPasses;                                                                \
        asm volatile("vzeroall\n1:\n.irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" step                  \
                     "\n.endr\ndec %0\njnz 1b\nvzeroupper"                                    \
                     : "+r"(passes)                                                           \
                     :                                                                        \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",  \
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
    }

// The best of many short tries, since anything else that the host does only slows one down.
double rate_of(void (*loop)(), int products_per_step) {
    std::chrono::duration<double> best = std::chrono::hours(1);
    for (int i = 0; i < 40; ++i) {
        const auto start = std::chrono::steady_clock::now();
        loop();
        best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    }
    return static_cast<double>(kPasses * kSums * products_per_step) / best.count();
}

#endif

// Keeps this thread on one of the CPUs that it may use.
void pin(int rank) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &cpus) && rank-- != 0) {
            CPU_CLR(cpu, &cpus);
        }
    }
    sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace

double measure_core_distance() {
    using Clock = std::chrono::steady_clock;
    constexpr int kPassings = 4000;
    std::atomic<int> turn = 0;
    std::vector<Clock::time_point> times(kPassings / 2);
    const auto play = [&](int side) {
        pin(side);
        for (int mine = side; mine < kPassings; mine += 2) {
            for (unsigned tries = 1; turn.load() != mine; ++tries) {
                if (tries % 100'000 == 0) {
                    std::this_thread::yield();
                }
            }
            turn.store(mine + 1, std::memory_order_release);
            if (side == 0) {
                times[mine / 2] = Clock::now();
            }
        }
    };
    std::thread first(play, 0);
    std::thread second(play, 1);
    first.join();
    second.join();
    std::vector<double> trips;
    for (std::size_t i = 1; i < times.size(); ++i) {
        trips.push_back(std::chrono::duration<double, std::nano>(times[i] - times[i - 1]).count());
    }
    std::ranges::sort(trips);
    return trips[trips.size() / 2] / 2;
}

MultiplyAddLimit measure_multiply_add_limit() {
#ifdef __x86_64__
    // The AVX-512 engines need VBMI as well.
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vbmi")) {
        return {"AVX-512", rate_of(NPU_TIMED_LOOP("vpdpbusd %%zmm14, %%zmm15, %%zmm\\n"), 64),
                rate_of(NPU_TIMED_LOOP("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\n"), 16)};
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return {"AVX2",
                rate_of(NPU_TIMED_LOOP("vpmaddwd %%ymm14, %%ymm15, %%ymm13\n"
                                       "vpaddd %%ymm13, %%ymm\\n, %%ymm\\n"),
                        16),
                rate_of(NPU_TIMED_LOOP("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\n"), 8)};
    }
#endif
    return {"no SIMD", 0, 0};
}

}  // namespace npu::bench
