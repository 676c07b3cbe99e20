// SPDX-License-Identifier: MIT
#include <cstring>

#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

using Registers = BootedDevice;

Bytes image_with(const std::function<void(npu_firmware_header&)>& change) {
    Bytes image = firmware_image();
    npu_firmware_header header;
    std::memcpy(&header, image.data(), sizeof(header));
    change(header);
    std::memcpy(image.data(), &header, sizeof(header));
    return image;
}

TEST_F(Registers, IdentifyTheDeviceAndIgnoreWrites) {
    machine.write(NPU_REG_ID, 0);
    machine.write(NPU_REG_CORE_STATE, 0);
    EXPECT_EQ(machine.read(NPU_REG_ID), 'N' | 'P' << 8 | 'U' << 16 | '1' << 24);
    EXPECT_EQ(machine.read(NPU_REG_COMMAND_SET), NPU_COMMAND_SET_VERSION);
    EXPECT_EQ(machine.read(NPU_REG_FEATURES), NPU_FEATURES_ALL);
    EXPECT_EQ(machine.read(NPU_REG_CORE_STATE), NPU_CORE_RUNNING);
}

TEST_F(Registers, OffsetsWithoutARegisterReadZeroAndIgnoreWrites) {
    for (const std::uint32_t offset : {0x1U, 0x101U, 0x7ffcU, 0x8000U, 0xfffffffcU}) {
        machine.write(offset, 0xffffffff);
        EXPECT_EQ(machine.read(offset), 0) << offset;
    }
    expect_working();
}

TEST_F(Registers, AResetZeroesThemAndStopsTheCore) {
    machine.reset();
    for (std::uint32_t offset = NPU_REG_RESET; offset < NPU_REGISTERS_SIZE; offset += 4) {
        if (offset != NPU_REG_PROGRESS) {
            ASSERT_EQ(machine.read(offset), 0) << offset;
        }
    }
}

TEST_F(Registers, EachReplyInterruptsWhetherOrNotTheStatusWasCleared) {
    for (int round = 0; round < 3; ++round) {
        const unsigned before = machine.interrupts();
        driver.call(invalidate(client));
        driver.settle();
        EXPECT_EQ(machine.interrupts(), before + 1);
        EXPECT_EQ(machine.read(NPU_REG_IRQ_STATUS), NPU_IRQ_MAILBOX);
    }
    machine.write(NPU_REG_IRQ_STATUS, NPU_IRQ_MAILBOX);
    EXPECT_EQ(machine.read(NPU_REG_IRQ_STATUS), 0);
}

TEST_F(Registers, AMaskedSourceInterruptsWhenItIsEnabled) {
    machine.write(NPU_REG_IRQ_ENABLE, 0);
    const unsigned before = machine.interrupts();
    driver.call(invalidate(client));
    driver.settle();
    EXPECT_EQ(machine.interrupts(), before);

    machine.write(NPU_REG_IRQ_ENABLE, NPU_IRQ_MAILBOX);
    driver.settle();
    EXPECT_EQ(machine.interrupts(), before + 1);
}

TEST_F(Registers, ASecondBootWithoutAResetIsIgnored) {
    machine.write(NPU_REG_BOOT, NPU_BOOT_START);
    expect_working();
}

TEST_F(Registers, ADamagedImageDoesNotBoot) {
    Bytes truncated = firmware_image();
    truncated.pop_back();
    const Bytes images[] = {
        {},
        Bytes(10, 0),
        truncated,
        image_with([](auto& header) { header.magic ^= 1; }),
        image_with([](auto& header) { header.memory_size = NPU_CORE_RAM_SIZE + 1; }),
        image_with([](auto& header) { header.entry += 1; }),
        image_with([](auto& header) { header.entry = NPU_CORE_RAM_BASE + header.image_size; }),
    };
    for (const Bytes& image : images) {
        const unsigned before = machine.interrupts();
        driver.load(image);
        eventually([&] { return machine.interrupts() > before; });
        EXPECT_EQ(machine.read(NPU_REG_IRQ_STATUS), NPU_IRQ_HALT);
        EXPECT_EQ(machine.read(NPU_REG_CORE_STATE), NPU_CORE_BOOT_FAILED);
    }
    driver.boot();
    expect_working();
}

TEST_F(Registers, AnImageOutsideRamOrTooLargeDoesNotBoot) {
    for (const auto& [address, size] : {std::pair{Machine::kNotRam, 4096},
                                        {Machine::kRamBase, NPU_CORE_RAM_SIZE + 1},
                                        {~BusAddress{0}, 4096}}) {
        machine.reset();
        machine.write_pair(NPU_REG_BOOT_ADDRESS_LO, address);
        machine.write(NPU_REG_BOOT_SIZE, size);
        machine.write(NPU_REG_BOOT, NPU_BOOT_START);
        eventually([&] { return machine.read(NPU_REG_CORE_STATE) != NPU_CORE_OFF; });
        EXPECT_EQ(machine.read(NPU_REG_CORE_STATE), NPU_CORE_BOOT_FAILED);
    }
}

TEST_F(Registers, TheCoreCannotReachPastItsWindow) {
    const Bytes image = firmware_image();
    const BusAddress copy = machine.allocate(image.size());
    const BusAddress window = machine.allocate(sizeof(npu_shared));
    std::memcpy(machine.at<char>(copy), image.data(), image.size());
    machine.reset();
    machine.write_pair(NPU_REG_WINDOW_ADDRESS_LO, window);
    machine.write(NPU_REG_WINDOW_SIZE, offsetof(npu_shared, log));
    machine.write_pair(NPU_REG_BOOT_ADDRESS_LO, copy);
    machine.write(NPU_REG_BOOT_SIZE, image.size());
    machine.write(NPU_REG_BOOT, NPU_BOOT_START);

    eventually([&] { return machine.read(NPU_REG_CORE_STATE) == NPU_CORE_HALTED; });
    EXPECT_EQ(machine.read(NPU_REG_TRAP_CAUSE), NPU_TRAP_STORE_ACCESS);
    EXPECT_GE(machine.read(NPU_REG_TRAP_VALUE), NPU_CORE_WINDOW_BASE + offsetof(npu_shared, log));
    EXPECT_EQ(machine.at<npu_shared>(window)->log[0], 0);
}

TEST_F(Registers, NameTheJobOnTheEngines) {
    const npu_message job = client.job(77, Stream().nop());
    std::uint32_t id = 0;
    during_first_command(job, [&] {
        EXPECT_EQ(machine.read(NPU_REG_ACTIVE_QUEUE), NPU_ACTIVE_VALID | 77);
        id = machine.read(NPU_REG_ACTIVE_JOB);
    });
    expect_reply(id, NPU_REPLY_OK);
    EXPECT_EQ(machine.read(NPU_REG_ACTIVE_QUEUE), 0);
}

TEST_F(Registers, ProgressAdvancesInsideOneCommand) {
    const auto progress_of = [&](const npu_message& job) {
        const std::uint32_t before = machine.read(NPU_REG_PROGRESS);
        EXPECT_EQ(driver.call(job).status, NPU_REPLY_OK);
        return machine.read(NPU_REG_PROGRESS) - before;
    };
    const std::uint32_t for_no_command = progress_of(client.job(0, Stream()));
    const std::uint32_t for_a_short_one = progress_of(client.job(0, Stream().nop()));
    EXPECT_GT(for_no_command, 0);
    EXPECT_GT(for_a_short_one, for_no_command);
    EXPECT_GT(progress_of(long_job(1)), for_a_short_one + 1);
}

}  // namespace
}  // namespace npu::test
