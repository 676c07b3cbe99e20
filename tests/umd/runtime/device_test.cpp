// SPDX-License-Identifier: MIT
// Opening devices, and the rules that hold for the whole C interface.
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "tests/umd/runtime/support.hpp"

extern "C" npu_status negate_from_c(npu_device* device, float* value);

namespace npu::test {
namespace {

TEST(Interface, WorksFromPlainC) {
    const Device device = open_device();
    float value = 2.5F;
    ASSERT_EQ(negate_from_c(device.get(), &value), NPU_OK) << npu_last_error();
    EXPECT_EQ(value, -2.5F);
    EXPECT_EQ(device.counters().jobs, 1U);
}

TEST(Interface, NullArgumentsAreErrorsAndReleasingNullDoesNothing) {
    npu_buffer* buffer = nullptr;
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"'device' is null"},
                      [&] { check(npu_buffer_create(nullptr, 1, 0, &buffer)); }));
    EXPECT_EQ(npu_device_open("sim", nullptr), NPU_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(npu_fence_wait(nullptr, 0), NPU_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(npu_queue_submit(nullptr, nullptr, nullptr, nullptr), NPU_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(npu_executable_run(nullptr, nullptr, nullptr, nullptr), NPU_ERROR_INVALID_ARGUMENT);
    npu_device_release(nullptr);
    npu_buffer_release(nullptr);
    npu_fence_release(nullptr);
    npu_queue_release(nullptr);
}

TEST(Interface, EachThreadHasItsOwnLastError) {
    npu_queue_finish(nullptr);
    std::thread([] { npu_fence_wait(nullptr, 0); }).join();
    EXPECT_STREQ(npu_last_error(), "the argument 'queue' is null");
}

TEST(Interface, StructsOfALaterReleaseWorkWhileTheirNewFieldsAreUnused) {
    const Device device = open_device();
    struct {
        npu_counters known{sizeof(npu_counters) + 8};
        std::uint64_t later = 7;
    } counters;
    ASSERT_EQ(npu_device_get_counters(device.get(), &counters.known), NPU_OK);
    EXPECT_EQ(counters.later, 0U);

    struct {
        npu_job known{sizeof(npu_job) + 8};
        std::uint64_t later = 0;
    } job;
    const Queue queue(device);
    npu_stream stream{sizeof(npu_stream)};
    EXPECT_EQ(npu_queue_submit(queue.get(), &stream, &job.known, nullptr), NPU_OK);
    job.later = 1;
    EXPECT_EQ(npu_queue_submit(queue.get(), &stream, &job.known, nullptr), NPU_ERROR_UNSUPPORTED);
    stream.struct_size = 0;
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"struct_size of 'stream'"},
                      [&] { check(npu_queue_submit(queue.get(), &stream, &job.known, nullptr)); }));
}

TEST(Interface, StructsKeepTheirFirstSizes) {
    if constexpr (sizeof(void*) == 8) {
        const std::vector<std::size_t> sizes = {sizeof(npu_device_entry),
                                                offsetof(npu_device_info, kernel_cores),
                                                sizeof(npu_counters),
                                                sizeof(npu_binding),
                                                sizeof(npu_job),
                                                sizeof(npu_stream),
                                                sizeof(npu_tensor),
                                                sizeof(npu_attribute),
                                                sizeof(npu_node),
                                                sizeof(npu_placement),
                                                sizeof(npu_operator),
                                                sizeof(npu_busy_span),
                                                offsetof(npu_node_profile, core_cycles)};
        EXPECT_EQ(sizes,
                  (std::vector<std::size_t>{48, 56, 64, 16, 32, 32, 80, 24, 56, 80, 32, 24, 104}));
    }
}

TEST(Interface, AStructOfItsFirstSizeIsFilledNoFurther) {
    npu_device_info info{.struct_size = offsetof(npu_device_info, kernel_cores),
                         .kernel_cores = 77};
    const Device device = open_device();
    check(npu_device_get_info(device.get(), &info));
    EXPECT_EQ(info.sram_bytes, 2U << 20);
    EXPECT_EQ(info.kernel_cores, 77U);
    EXPECT_EQ(device.info().kernel_cores, 4U);
}

TEST(Device, BadSpecsSayWhatToUse) {
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"'gpu'", "auto, sim"}, [] { Device{"gpu"}; }));
    EXPECT_TRUE(fails(NPU_ERROR_NO_DEVICE, {"/dev/accel/accel99", "npu doctor"},
                      [] { Device{"/dev/accel/accel99"}; }));
    EXPECT_TRUE(fails(NPU_ERROR_NO_DEVICE, {"/dev/null is not a node of the npu driver"},
                      [] { Device{"/dev/null"}; }));
}

TEST(InProcessDevice, TakesItsConfigurationFromTheSpec) {
    const Device device("sim:sram=256K,macs=512,clock=500M");
    const npu_device_info info = device.info();
    EXPECT_STREQ(info.name, "sim");
    EXPECT_EQ(info.sram_bytes, 256U << 10);
    EXPECT_EQ(info.macs_per_cycle, 512U);
    EXPECT_EQ(info.clock_hz, 500'000'000U);
    EXPECT_TRUE(fails(NPU_ERROR_INVALID_ARGUMENT, {"device settings", "colour"},
                      [] { Device{"sim:colour=1"}; }));
}

TEST(InProcessDevice, SaysThatItCannotShareWithTheKernel) {
    const Device device("sim");
    EXPECT_EQ(device.info().capabilities, 0U);
    EXPECT_TRUE(fails(NPU_ERROR_UNSUPPORTED, {"dma-buf"},
                      [&] { Buffer(device, 1, NPU_BUFFER_EXPORTABLE).export_dma_buf(); }));
    EXPECT_TRUE(
        fails(NPU_ERROR_UNSUPPORTED, {"sync_file"}, [&] { Fence::from_sync_file(device, 0); }));
}

// For each of the other threads: whether it sleeps, and how often it has gone to sleep.
std::map<std::string, std::string> other_threads() {
    std::map<std::string, std::string> threads;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::ifstream status(task.path() / "status");
        for (std::string line; std::getline(status, line);) {
            if (line.starts_with("State:") || line.find("ctxt_switches") != line.npos) {
                threads[task.path().filename()] += line;
            }
        }
    }
    threads.erase(std::to_string(::gettid()));
    return threads;
}

TEST(InProcessDevice, NoThreadWakesWhileItIsIdle) {
    // A sanitizer starts a thread of its own along with the program's first.
    std::thread([] {}).join();
    const auto foreign = other_threads();
    const Device device("sim");
    const Layer layer(8, 64, 64, 1);
    const LoadedLayer loaded(device, layer);
    loaded.run(layer.input(1));

    const auto ours = [&] {
        auto threads = other_threads();
        std::erase_if(threads, [&](const auto& thread) { return foreign.contains(thread.first); });
        return threads;
    };
    ASSERT_FALSE(ours().empty());
    bool still = false;
    for (int attempt = 0; attempt < 100 && !still; ++attempt) {
        const auto before = ours();
        std::this_thread::sleep_for(std::chrono::milliseconds(400));
        still = before == ours() && std::ranges::all_of(before, [](const auto& thread) {
                    return thread.second.find("sleeping") != std::string::npos;
                });
    }
    EXPECT_TRUE(still);
}

TEST(NodeDevice, AutoPicksTheFirstOfTheListedNodes) {
    const std::vector<DeviceEntry> entries = list_devices();
    ASSERT_EQ(entries.size(), 2U);
    EXPECT_EQ(entries[0].node, "/dev/accel/accel0");
    EXPECT_EQ(entries[1].node, "/dev/accel/accel1");
    EXPECT_EQ(entries[1].state, NPU_DEVICE_READY);

    const Device device("auto");
    EXPECT_STREQ(device.info().name, "/dev/accel/accel0");
    EXPECT_EQ(device.info().capabilities, NPU_CAPABILITY_DMA_BUF | NPU_CAPABILITY_SYNC);
}

}  // namespace
}  // namespace npu::test
