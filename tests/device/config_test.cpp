// SPDX-License-Identifier: MIT
#include <sched.h>

#include <stdexcept>

#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

std::string error_of(const char* config) {
    try {
        const Machine machine(config);
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    return "";
}

TEST(Config, DefaultsShowInTheRegisters) {
    Machine machine;
    EXPECT_EQ(machine.read(NPU_REG_SRAM_SIZE), 2 << 20);
    EXPECT_EQ(machine.read(NPU_REG_MACS), 2048);
    EXPECT_EQ(machine.read(NPU_REG_CLOCK_MHZ), 1000);
    EXPECT_EQ(machine.read(NPU_REG_BANDWIDTH_MBPS), 16000);
    EXPECT_EQ(machine.read(NPU_REG_CORES), 4);
    EXPECT_EQ(machine.read(NPU_REG_DEBUG), 0);
}

TEST(Config, ValuesShowInTheRegistersAndTheLastCounts) {
    Machine machine("sram=1M,sram=256k,macs=4K,clock=1.25G,bandwidth=800M,threads=3,cores=7,");
    EXPECT_EQ(machine.read(NPU_REG_SRAM_SIZE), 256 << 10);
    EXPECT_EQ(machine.read(NPU_REG_MACS), 4096);
    EXPECT_EQ(machine.read(NPU_REG_CLOCK_MHZ), 1250);
    EXPECT_EQ(machine.read(NPU_REG_BANDWIDTH_MBPS), 800);
    EXPECT_EQ(machine.read(NPU_REG_THREADS), 3);
    EXPECT_EQ(machine.read(NPU_REG_CORES), 7);
}

TEST(Config, ThreadsDefaultToTheCpusThatTheProcessMayUse) {
    std::thread([] {
        cpu_set_t one = {};
        CPU_SET(sched_getcpu(), &one);
        ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
        EXPECT_EQ(Machine().read(NPU_REG_THREADS), 1);
    }).join();
}

TEST(Config, LimitsAreAcceptedAndOneStepPastThemIsNot) {
    for (const char* config :
         {"sram=64K", "sram=65536", "sram=64M", "sram=1.5M", "macs=16", "macs=1M", "clock=1M",
          "clock=10G", "bandwidth=1M", "bandwidth=4000G", "threads=1", "threads=64", "simd=avx2",
          "cores=1", "cores=16", "check=on", "check=off", "gdb=0"}) {
        EXPECT_EQ(error_of(config), "");
    }
    for (const char* config :
         {"sram=60K", "sram=65540K", "sram=65K", "macs=15", "macs=1048577", "clock=0",
          "clock=10001M", "clock=1500K", "bandwidth=0", "bandwidth=4000001M", "threads=0",
          "threads=65", "cores=0", "cores=17", "gdb=65536"}) {
        EXPECT_TRUE(contains(error_of(config), std::string(config) + " is not valid: give "));
    }
}

TEST(Config, MalformedValuesAreNamed) {
    for (const char* config : {"sram=",
                               "sram=K",
                               "sram=.",
                               "sram=-1M",
                               "sram=2 M",
                               "sram=2MB",
                               "sram=0x10000",
                               "sram=1.1.1M",
                               "sram=17592186044418M",
                               "sram=99999999999999999999",
                               "threads=1.5",
                               "simd=yes",
                               "trace=",
                               "trace=mailbox+",
                               "trace=everything",
                               "check=1",
                               "gdb=",
                               "gdb=-1",
                               "gdb=1K",
                               "gdb=0.0.0.0:1234"}) {
        EXPECT_TRUE(contains(error_of(config), std::string(config) + " is not valid: give "));
    }
}

TEST(Config, AnUnknownKeyListsTheKnownOnes) {
    EXPECT_EQ(error_of("sram=1M,lanes=2"),
              "unknown key 'lanes': use sram, macs, cores, clock, bandwidth, threads, simd, check, "
              "trace, gdb or fault");
    EXPECT_TRUE(contains(error_of("trace=mailbox,firmware"), "'firmware' is not key=value"));
}

TEST(Config, ABadFaultSaysHowToWriteIt) {
    EXPECT_TRUE(contains(error_of("fault=hang"), "unknown fault 'hang': use stuck-job, "));
    for (const char* config :
         {"fault=dma-error@", "fault=dma-error@0", "fault=dma-error@2x", "fault=dma-error@2x0",
          "fault=dma-error@1x2x3", "fault=dma-error@4294967296"}) {
        EXPECT_TRUE(contains(error_of(config), "write dma-error@3 for the third job"));
    }
}

TEST(Config, ALongErrorIsCutToFit) {
    EXPECT_EQ(error_of(std::string(2000, 'x').c_str()).size(), sizeof(npu_sim_error) - 1);
}

TEST(Config, AHostThatLacksCallbacksOrHasAnotherSizeIsRefused) {
    npu_sim_error error = {};
    npu_sim_host host = {.size = sizeof(host)};
    EXPECT_EQ(npu_sim_create("", &host, &error), nullptr);
    EXPECT_TRUE(contains(error.message, "must provide read"));
    host.size = 8;
    EXPECT_EQ(npu_sim_create("", &host, &error), nullptr);
    EXPECT_TRUE(contains(error.message, "another version"));
}

}  // namespace
}  // namespace npu::test
