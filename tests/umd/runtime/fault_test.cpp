// SPDX-License-Identifier: MIT
// Each injected fault ends in an error or a right result, and then the same model carries on.
#include <fstream>
#include <thread>

#include "tests/umd/runtime/support.hpp"

namespace npu::test {
namespace {

struct Fault {
    const char* name;
    const char* error;  // what the job's error says, or null if the job does not suffer
};

std::ostream& operator<<(std::ostream& stream, const Fault& fault) {
    return stream << fault.name;
}

class Faults : public testing::TestWithParam<Fault> {
protected:
    const Layer layer{4, 32, 16, 1};
};

TEST_P(Faults, TheJobThatIsStruckReportsItAndTheNextOneWorks) {
    const Device device = open_device_with(GetParam().name + std::string("@2"));
    const LoadedLayer loaded(device, layer);
    EXPECT_EQ(loaded.run(layer.input(1)), layer.expected(layer.input(1)));
    if (GetParam().error != nullptr) {
        EXPECT_TRUE(
            fails(NPU_ERROR_JOB_FAILED, {GetParam().error}, [&] { loaded.run(layer.input(2)); }));
    } else {
        EXPECT_EQ(loaded.run(layer.input(2)), layer.expected(layer.input(2)));
    }
    EXPECT_EQ(loaded.run(layer.input(3)), layer.expected(layer.input(3)));
    EXPECT_EQ(device.counters().jobs, GetParam().error != nullptr ? 2U : 3U);
}

TEST_P(Faults, UnderLoadEveryWaitEndsAndEverySuccessIsRight) {
    const Device device = open_device_with(GetParam().name + std::string("@10"));
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (unsigned thread = 0; thread < 3; ++thread) {
        threads.emplace_back([&, thread] {
            const LoadedLayer loaded(device, layer);
            unsigned failures = 0;
            for (unsigned run = 0; run < 15; ++run) {
                const Floats x = layer.input(100 * thread + run);
                // Unmapping needs the firmware too.
                const Buffer churn(device, 1, NPU_BUFFER_EXPORTABLE);
                try {
                    EXPECT_EQ(loaded.run(x), layer.expected(x));
                } catch (const Error& error) {
                    EXPECT_EQ(error.status(), NPU_ERROR_JOB_FAILED) << error.what();
                    ++failures;
                }
            }
            EXPECT_LE(failures, GetParam().error != nullptr ? 1U : 0U);
        });
    }
}

INSTANTIATE_TEST_SUITE_P(
    , Faults,
    testing::Values(Fault{"stuck-job", "no progress"}, Fault{"stuck-engine", "no progress"},
                    Fault{"dead-firmware", "firmware died"},
                    Fault{"firmware-trap", "firmware died"}, Fault{"lost-interrupt", nullptr},
                    Fault{"spurious-interrupt", nullptr}, Fault{"dma-error", "DMA failed"},
                    Fault{"corrupt-message", "broke its protocol"},
                    Fault{"unknown-status", "broke its protocol"}),
    [](const testing::TestParamInfo<Fault>& test) {
        std::string name = test.param.name;
        std::ranges::replace(name, '-', '_');
        return name;
    });

TEST(Hang, TheFenceTimesOutUntilTheWatchdogEndsTheJob) {
    const Device device = open_device_with("stuck-job@1");
    const Queue queue(device);
    const Buffer data(device, 4);
    const Buffer stream = copy_stream(device, 4);
    const Fence fence = queue.submit(stream, kSram, {data, data});
    const Fence behind = queue.submit(stream, kSram, {data, data});
    const UniqueFd fd(fence.export_fd());
    EXPECT_FALSE(fence.wait_for(std::chrono::milliseconds(1)));
    EXPECT_FALSE(is_readable(fd.get(), 0));

    // The firmware keeps answering these unmappings, which must not pass for progress.
    for (int waited = 0; waited < kPatienceMs && !is_readable(fd.get(), 20); waited += 20) {
        const Buffer churn(device, 1, NPU_BUFFER_EXPORTABLE);
    }
    ASSERT_TRUE(is_readable(fd.get(), 0));
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"watchdog"}, [&] { fence.wait_for({}); }));
    EXPECT_TRUE(fails(NPU_ERROR_JOB_FAILED, {"cancelled"}, [&] { behind.wait(); }));
}

TEST(Removal, RunsFailAsLostUntilTheDeviceIsBack) {
    const Layer layer(4, 32, 16, 1);
    const Floats x = layer.input(1);
    const std::string sysfs = in_guest() ? list_devices().at(0).sysfs_path : "";
    {
        const Device device = open_device_with("surprise-removal@2");
        const LoadedLayer loaded(device, layer);
        EXPECT_EQ(loaded.run(x), layer.expected(x));
        for (int run = 0; run < 2; ++run) {
            EXPECT_TRUE(fails(NPU_ERROR_DEVICE_LOST, {"is gone"}, [&] { loaded.run(x); }));
        }
        if (in_guest()) {
            ASSERT_TRUE(std::ofstream(sysfs + "/reset") << 1 << std::flush);
            EXPECT_EQ(loaded.run(x), layer.expected(x));
        }
    }
    EXPECT_EQ(LoadedLayer(open_device(), layer).run(x), layer.expected(x));
}

TEST(NodeUnbind, HandlesFailAsLostAndCanStillBeReleased) {
    const Layer layer(4, 32, 16, 1);
    const Floats x = layer.input(1);
    const DeviceEntry entry = list_devices().at(1);
    const std::string driver = entry.sysfs_path + "/subsystem/drivers/npu";
    {
        const Device device(entry.node);
        const LoadedLayer loaded(device, layer);
        const Floats y = loaded.run(x);
        ASSERT_TRUE(std::ofstream(driver + "/unbind") << entry.bus_id << std::flush);
        EXPECT_EQ(floats_in(loaded.output), y);
        EXPECT_TRUE(fails(NPU_ERROR_DEVICE_LOST, {"is gone"}, [&] { loaded.run(x); }));
        EXPECT_TRUE(fails(NPU_ERROR_DEVICE_LOST, {}, [&] { Buffer(device, 1 << 20); }));
        EXPECT_EQ(list_devices().at(1).state, NPU_DEVICE_NOT_BOUND);
    }
    ASSERT_TRUE(std::ofstream(driver + "/bind") << entry.bus_id << std::flush);
    EXPECT_EQ(LoadedLayer(Device(list_devices().at(1).node), layer).run(x), layer.expected(x));
}

}  // namespace
}  // namespace npu::test
