// SPDX-License-Identifier: MIT
#include <fmt/core.h>

#include <cstring>

#include "tests/support/device/fixture.hpp"
#include "tests/support/device/process.hpp"

namespace npu::test {
namespace {

class Boot : public testing::Test {
protected:
    // Where the firmware of that name trapped, as file:line, and the places that inlined it.
    std::string trap_location(const std::string& name) {
        eventually([&] { return machine.read(NPU_REG_CORE_STATE) == NPU_CORE_HALTED; });
        return output_of({"riscv64-unknown-elf-addr2line", "-i", "-e",
                          NPU_FIRMWARE_FOLDER "/" + name + ".elf",
                          fmt::format("{:#x}", machine.read(NPU_REG_TRAP_PC))});
    }

    Machine machine;
    Driver driver{machine};
    Client client{machine};
};

TEST_F(Boot, TheFirmwareStatesItsVersionAndGrantsOnlyTheFeaturesThatItHas) {
    driver.load(firmware_image());
    const npu_message reply = driver.hello(0, 0xffffffff);
    EXPECT_EQ(reply.status, NPU_REPLY_OK);
    EXPECT_EQ(reply.hello.major, NPU_PROTOCOL_MAJOR);
    EXPECT_EQ(reply.hello.minor, NPU_PROTOCOL_MINOR);
    EXPECT_EQ(reply.hello.features, NPU_FW_FEATURES);
    EXPECT_EQ(reply.hello.time_slice_us, 5000);
    EXPECT_TRUE(contains(driver.firmware_log(), "protocol 1.0, 2048 KiB of SRAM\n"));
}

TEST_F(Boot, NoJobRunsBeforeAHello) {
    driver.load(firmware_image());
    EXPECT_EQ(driver.call(client.job(0, Stream().nop())).status, NPU_REPLY_INVALID);
    EXPECT_EQ(machine.read(NPU_REG_PROGRESS), 0);
}

TEST_F(Boot, AnotherMajorShowsInTheHeaderAndRefusesTheHost) {
    const Bytes image = firmware_image("npu-other-major");
    npu_firmware_header header;
    std::memcpy(&header, image.data(), sizeof(header));
    EXPECT_EQ(header.protocol_major, NPU_PROTOCOL_MAJOR + 1);

    driver.load(image);
    const npu_message reply = driver.hello();
    EXPECT_EQ(reply.status, NPU_REPLY_INCOMPATIBLE);
    EXPECT_EQ(reply.hello.major, NPU_PROTOCOL_MAJOR + 1);
    EXPECT_TRUE(contains(driver.firmware_log(), "refused a host of protocol 1.0"));
    EXPECT_EQ(driver.call(client.job(0, Stream().nop())).status, NPU_REPLY_INVALID);
}

TEST_F(Boot, ATrapResolvesToAFileAndLine) {
    driver.load(firmware_image("npu-trap"));
    EXPECT_TRUE(contains(trap_location("npu-trap"), "tests/firmware/images/trap.cpp:5"));
    EXPECT_EQ(machine.read(NPU_REG_TRAP_CAUSE), NPU_TRAP_BREAKPOINT);
    EXPECT_TRUE(contains(driver.firmware_log(), "trap: breakpoint at pc 0x10"));
}

TEST_F(Boot, ACorruptRequestIsAPanicThatNamesItsPlace) {
    driver.boot();
    machine.pause();
    driver.send(client.job(0, Stream().nop()));
    driver.shared().requests.slots[1][9] ^= 1;
    machine.resume();
    EXPECT_TRUE(contains(trap_location("npu"), "firmware/mailbox.cpp:"));
    EXPECT_TRUE(contains(driver.firmware_log(), "panic: the request ring is corrupt\n"));
    EXPECT_EQ(machine.read(NPU_REG_PROGRESS), 0);
}

TEST_F(Boot, TheTimerAndTheDoorbellReachAnInterruptHandler) {
    driver.load(firmware_image("npu-interrupts"));
    eventually([&] { return npu_load_acquire(&driver.shared().pong) == 3; });
    machine.write(NPU_REG_DOORBELL, 1);
    eventually([&] { return npu_load_acquire(&driver.shared().pong) == 4; });
    EXPECT_EQ(driver.firmware_log(), "tick\ntick\ntick\ncause 0x8000000b, events 1\n");
}

TEST_F(Boot, TheLogKeepsItsNewestLines) {
    driver.boot();
    std::uint32_t id = 0;
    for (int i = 0; i < 600; ++i) {
        id = driver.call({.type = 99}).id;
    }
    const std::string log = driver.firmware_log();
    EXPECT_EQ(log.size(), NPU_LOG_SIZE);
    EXPECT_TRUE(log.ends_with(fmt::format("refused request {} of type 99 for queue 0\n", id)));
    EXPECT_FALSE(contains(log, "npu firmware"));
}

}  // namespace
}  // namespace npu::test
