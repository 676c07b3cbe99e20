// SPDX-License-Identifier: MIT
#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

class Injected : public BootedDevice {
protected:
    npu_message nop(std::uint16_t queue) { return restarting(client.job(queue, Stream().nop())); }
};

TEST_F(Injected, AStuckJobMakesNoProgressUntilItsQueueIsAborted) {
    machine.inject("stuck-job");
    const std::uint32_t stuck = driver.send(nop(1));
    driver.wait_until_running(1);
    const std::uint32_t progress = machine.read(NPU_REG_PROGRESS);
    const std::uint32_t other = driver.send(client.job(2, Stream(), NPU_JOB_PRIORITY_HIGH));
    driver.settle();
    EXPECT_EQ(machine.read(NPU_REG_PROGRESS), progress);
    EXPECT_FALSE(driver.has_reply());

    const std::uint32_t abort = driver.send(abort_queue(1));
    expect_reply(stuck, NPU_REPLY_ABORTED);
    expect_reply(abort, NPU_REPLY_OK);
    expect_reply(other, NPU_REPLY_OK);
    expect_working();
}

TEST_F(Injected, AStuckEngineIgnoresAnAbortAndYieldsToAnEngineReset) {
    machine.inject("stuck-engine");
    const std::uint32_t stuck = driver.send(nop(1));
    driver.settle();
    const std::uint32_t other = driver.send(nop(2));
    const std::uint32_t abort = driver.send(abort_queue(1));
    driver.settle();
    EXPECT_FALSE(driver.has_reply());
    EXPECT_EQ(driver.call(invalidate(client)).status, NPU_REPLY_OK);

    const std::uint32_t reset = driver.send(reset_engines());
    expect_reply(stuck, NPU_REPLY_ABORTED);
    expect_reply(abort, NPU_REPLY_OK);
    expect_reply(reset, NPU_REPLY_OK);
    expect_reply(other, NPU_REPLY_OK);
    expect_working();
}

TEST_F(Injected, AnAbortInTheSameBreathAsItsJobDoesNotUseUpAHang) {
    machine.inject("stuck-engine");
    machine.pause();
    const std::uint32_t job = driver.send(nop(1));
    const std::uint32_t abort = driver.send(abort_queue(1));
    machine.resume();
    expect_reply(job, NPU_REPLY_CANCELLED);
    expect_reply(abort, NPU_REPLY_OK);

    driver.send(nop(2));
    driver.settle();
    EXPECT_EQ(machine.read(NPU_REG_ACTIVE_QUEUE), NPU_ACTIVE_VALID | 2);
}

TEST_F(Injected, DeadFirmwareAnswersNothingUntilItIsReloaded) {
    machine.inject("dead-firmware");
    driver.ping();
    driver.send(nop(1));
    machine.let_run();
    EXPECT_FALSE(driver.ping_is_answered());
    EXPECT_FALSE(driver.has_reply());
    EXPECT_EQ(machine.read(NPU_REG_CORE_STATE), NPU_CORE_RUNNING);
    driver.boot();
    expect_working();
}

TEST_F(Injected, AFirmwareTrapHaltsTheCoreAndIsLogged) {
    const std::uint32_t pc = machine.read(NPU_REG_CORE_PC);
    machine.inject("firmware-trap");
    eventually([&] { return (machine.read(NPU_REG_IRQ_STATUS) & NPU_IRQ_HALT) != 0; });
    EXPECT_EQ(machine.read(NPU_REG_CORE_STATE), NPU_CORE_HALTED);
    EXPECT_EQ(machine.read(NPU_REG_TRAP_CAUSE), NPU_TRAP_ILLEGAL_INSTRUCTION);
    EXPECT_EQ(machine.read(NPU_REG_TRAP_PC), pc);
    EXPECT_TRUE(contains(driver.firmware_log(), "trap: illegal instruction at pc 0x10"));
    driver.boot();
    expect_working();
}

TEST_F(Injected, ALostInterruptLeavesTheReplyAndTheStatusBit) {
    machine.write(NPU_REG_IRQ_STATUS, NPU_IRQ_ALL);
    const unsigned before = machine.interrupts();
    machine.inject("lost-interrupt");
    EXPECT_EQ(driver.call(nop(1)).status, NPU_REPLY_OK);
    driver.settle();
    EXPECT_EQ(machine.interrupts(), before);
    EXPECT_EQ(machine.read(NPU_REG_IRQ_STATUS), NPU_IRQ_MAILBOX);

    expect_working();
    driver.settle();
    EXPECT_EQ(machine.interrupts(), before + 1);
}

TEST_F(Injected, ASpuriousInterruptHasNoCause) {
    machine.write(NPU_REG_IRQ_STATUS, NPU_IRQ_ALL);
    const unsigned before = machine.interrupts();
    machine.inject("spurious-interrupt+spurious-interrupt");
    eventually([&] { return machine.interrupts() == before + 2; });
    EXPECT_EQ(machine.read(NPU_REG_IRQ_STATUS), 0);
    EXPECT_FALSE(driver.has_reply());
}

TEST_F(Injected, ADmaErrorFailsOneJob) {
    machine.inject("dma-error");
    const npu_message job = nop(1);
    expect_fault(job, NPU_FAULT_BUS, job.submit.job.stream_address);
}

TEST_F(Injected, ACorruptMessageFailsItsChecksum) {
    machine.inject("corrupt-message");
    driver.send(nop(1));
    eventually([&] { return driver.has_reply(); });
    npu_message reply;
    EXPECT_EQ(driver.try_receive(reply), NPU_RING_CORRUPT);
    driver.boot();
    expect_working();
}

TEST_F(Injected, AnUnknownStatusStopsTheQueue) {
    machine.inject("unknown-status");
    EXPECT_GT(driver.call(nop(1)).status, NPU_REPLY_INCOMPATIBLE);
    EXPECT_EQ(driver.call(client.job(1, Stream())).status, NPU_REPLY_CANCELLED);
    expect_working();
}

TEST_F(Injected, ARemovedDeviceReadsAllOnesAndFallsSilentUntilTheBusResetsIt) {
    during_first_command(long_job(1), [&] { machine.inject("surprise-removal"); });
    const unsigned interrupts = machine.interrupts();
    eventually([&] { return machine.live_mappings() == 0; });
    machine.write(NPU_REG_RESET, NPU_RESET_DEVICE);
    machine.pause();
    machine.resume();
    for (const std::uint32_t offset : {NPU_REG_ID, NPU_REG_RESET, NPU_REG_PROGRESS, 0x7000}) {
        EXPECT_EQ(machine.read(offset), 0xffffffff);
    }
    EXPECT_FALSE(driver.has_reply());
    EXPECT_EQ(machine.interrupts(), interrupts);

    machine.reset();
    driver.boot();
    expect_working();
}

TEST_F(Injected, ATriggerCountsJobsFromNowAndRepeats) {
    driver.call(nop(1));
    machine.inject("dma-error@3x2");
    std::string outcomes;
    for (int job = 0; job < 10; ++job) {
        outcomes += driver.call(nop(1)).status == NPU_REPLY_OK ? '.' : 'F';
    }
    EXPECT_EQ(outcomes, "..F..F....");
}

TEST_F(Injected, NoneDisarmsAndABadPlanArmsNothing) {
    machine.inject("dma-error+stuck-job@1");
    machine.inject("none");
    EXPECT_THROW(machine.inject("dma-error+nonsense"), std::invalid_argument);
    expect_working();
}

class InjectedByConfig : public BootedDevice {
protected:
    InjectedByConfig() : BootedDevice("fault=dma-error@2,fault=surprise-removal@4") {}
};

TEST_F(InjectedByConfig, FaultsAccumulateAndOutlastResets) {
    const npu_message job = restarting(client.job(1, Stream().nop()));
    EXPECT_EQ(driver.call(job).status, NPU_REPLY_OK);
    machine.reset();
    driver.boot();
    EXPECT_EQ(driver.call(job).status, NPU_REPLY_FAULT);
    EXPECT_EQ(driver.call(job).status, NPU_REPLY_OK);
    driver.send(job);
    eventually([&] { return machine.read(NPU_REG_ID) == NPU_REG_GONE; });
    machine.pause();
    EXPECT_FALSE(driver.has_reply());
}

}  // namespace
}  // namespace npu::test
