// SPDX-License-Identifier: MIT
#include <chrono>
#include <filesystem>
#include <fstream>

#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

using namespace std::chrono_literals;
using LifeCycle = BootedDevice;

// The state of every other thread, with how often it has been switched out; empty if one is awake.
std::string sleeping_threads() {
    std::string summary;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::ifstream status(task.path() / "status");
        std::string line;
        if (!std::getline(status, line) || line.find("npu-") == std::string::npos ||
            task.path().filename() == std::to_string(getpid())) {
            continue;
        }
        while (std::getline(status, line)) {
            if (line.starts_with("State:") && !line.starts_with("State:\tS")) {
                return "";
            }
            if (line.find("ctxt_switches") != std::string::npos) {
                summary += line;
            }
        }
    }
    return summary;
}

TEST_F(LifeCycle, AnIdleDeviceNeverWakes) {
    driver.boot(100);
    driver.send(long_job(1));
    driver.send(long_job(2));
    driver.receive();
    driver.receive();
    // A thread that spins or polls would never show the same counts twice.
    eventually([] {
        const std::string before = sleeping_threads();
        std::this_thread::sleep_for(300ms);
        return !before.empty() && sleeping_threads() == before;
    });
}

TEST_F(LifeCycle, ADoorbellWaitsUntilEveryPauseHasEnded) {
    machine.pause();
    machine.pause();
    const std::uint32_t id = driver.send(client.job(0, Stream().nop()));
    machine.resume();
    std::this_thread::sleep_for(20ms);
    EXPECT_FALSE(driver.has_reply());
    machine.resume();
    expect_reply(id, NPU_REPLY_OK);
}

TEST_F(LifeCycle, AJobLosesNothingToPauses) {
    constexpr std::uint32_t kSize = kLongMultiply * kLongMultiply;
    const Buffer input = client.buffer(random_bytes(2 * kSize, 8));
    const auto product_into = [&](const Buffer& output) {
        const Stream stream = Stream()
                                  .load(input.address, 0, 2 * kSize)
                                  .multiply(kLongMultiply)
                                  .store(2 * kSize, output.address, 4 * kSize);
        return client.job(0, stream, NPU_JOB_PRIORITY_NORMAL, kAllSram);
    };
    const Buffer expected = client.buffer(4 * kSize);
    const Buffer output = client.buffer(4 * kSize);
    const npu_message undisturbed = driver.call(product_into(expected));

    driver.send(product_into(output));
    eventually([&] {
        machine.pause();
        machine.resume();
        return driver.has_reply();
    });
    const npu_message reply = driver.receive();
    EXPECT_EQ(reply.status, NPU_REPLY_OK);
    EXPECT_EQ(reply.report.cycles, undisturbed.report.cycles);
    EXPECT_TRUE(output.contents() == expected.contents());
}

TEST_F(LifeCycle, APauseDoesNotCountAsTimeOnTheEngines) {
    using Clock = std::chrono::steady_clock;
    machine.inject("stuck-job");
    const Clock::time_point start = Clock::now();
    driver.send(client.job(1, Stream().nop()));
    driver.wait_until_running(1);

    machine.pause();
    const Clock::time_point paused_at = Clock::now();
    std::this_thread::sleep_for(100ms);
    const Clock::duration paused = Clock::now() - paused_at;
    machine.resume();

    driver.send(abort_queue(1));
    const std::chrono::nanoseconds on_engines(driver.receive().report.engine_ns);
    EXPECT_GT(on_engines.count(), 0);
    EXPECT_LE(on_engines, Clock::now() - start - paused);
}

TEST_F(LifeCycle, AResetCutsALongCommandShort) {
    during_first_command(long_job(1), [&] { machine.write(NPU_REG_RESET, NPU_RESET_DEVICE); });
    eventually([&] { return machine.read(NPU_REG_RESET) == 0; });
    EXPECT_EQ(machine.live_mappings(), 0);
    EXPECT_EQ(machine.read(NPU_REG_ACTIVE_QUEUE), 0);
    EXPECT_FALSE(driver.has_reply());
    driver.boot();
    expect_working();
}

TEST_F(LifeCycle, AResetWorksWhilePausedAndABootWaits) {
    during_first_command(long_job(1), [] {});
    machine.pause();
    driver.load(firmware_image());
    EXPECT_EQ(machine.read(NPU_REG_CORE_STATE), NPU_CORE_OFF);
    machine.resume();
    EXPECT_EQ(driver.hello().status, NPU_REPLY_OK);
    expect_working();
}

TEST_F(LifeCycle, AResetClearsSram) {
    EXPECT_EQ(driver.call(client.job(0, Stream().fill_sram(0, 4096, 0xaa))).status, NPU_REPLY_OK);
    driver.boot();
    const Buffer output = client.buffer(random_bytes(4096, 9));
    client.map(output.address, output.bus, 4096, kReadWrite);
    driver.call(client.job(0, Stream().store(0, output.address, 4096)));
    EXPECT_EQ(output.contents(), Bytes(4096, 0));
}

TEST_F(LifeCycle, ADeviceCanBeDestroyedWhileBusyOrPaused) {
    for (const bool paused : {false, true}) {
        Machine second("threads=2,simd=off");
        Driver its_driver(second);
        Client its_client(second);
        its_driver.boot();
        Stream stream;
        for (int i = 0; i < 1000; ++i) {
            stream.multiply(kLongMultiply);
        }
        its_driver.send(its_client.job(1, stream, NPU_JOB_PRIORITY_NORMAL, kAllSram));
        its_driver.wait_until_running(1);
        if (paused) {
            second.pause();
        }
        EXPECT_FALSE(its_driver.has_reply());
    }
    expect_working();
}

TEST_F(LifeCycle, ThreadsMayPauseResetAndUseRegistersAllAtOnce) {
    const auto repeat = [](auto action) {
        return std::jthread([action] {
            for (int i = 0; i < 200; ++i) {
                action();
            }
        });
    };
    const auto pause = [&] {
        machine.pause();
        machine.resume();
    };
    {
        const std::jthread threads[] = {
            repeat(pause),
            repeat(pause),
            repeat([&] { machine.reset(); }),
            repeat([&] { machine.inject("spurious-interrupt"); }),
            repeat([&] { machine.write(NPU_REG_DOORBELL, machine.read(NPU_REG_PROGRESS)); }),
            repeat([&] { machine.write(NPU_REG_BOOT, NPU_BOOT_START); }),
        };
    }
    driver.boot();
    expect_working();
}

}  // namespace
}  // namespace npu::test
