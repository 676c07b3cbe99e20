// SPDX-License-Identifier: MIT
#pragma once

#include <gtest/gtest.h>

#include "tests/support/device/driver.hpp"

namespace npu::test {

inline testing::AssertionResult contains(const std::string& text, const std::string& part) {
    if (text.find(part) == std::string::npos) {
        return testing::AssertionFailure() << "'" << part << "' is not in '" << text << "'";
    }
    return testing::AssertionSuccess();
}

// A device with the real firmware booted, and one client.
class BootedDevice : public testing::Test {
protected:
    // With the scalar engines, one command that takes far longer than the time between two polls.
    static constexpr std::uint32_t kLongMultiply = 256;
    static constexpr std::uint32_t kAllSram = 2 << 20;

    explicit BootedDevice(const std::string& config = "threads=2,simd=off") : machine(config) {
        driver.boot();
    }

    npu_message long_job(std::uint16_t queue) {
        return client.job(queue, Stream().multiply(kLongMultiply), NPU_JOB_PRIORITY_NORMAL,
                          kAllSram);
    }

    // Sends the job, and runs `action` while the device is fetching its first command.
    void during_first_command(const npu_message& job, const std::function<void()>& action) {
        machine.when_mapping(
            client.translate(job.submit.job.stream_address), [&] { driver.send(job); }, action);
    }

    // The next reply is that to request `id`, and has this status.
    void expect_reply(std::uint32_t id, std::uint32_t status) {
        const npu_message reply = driver.receive();
        EXPECT_EQ(reply.id, id);
        EXPECT_EQ(reply.status, status) << "for request " << id;
    }

    void expect_fault(const npu_message& job, npu_fault fault, std::uint64_t address) {
        const npu_message reply = driver.call(restarting(job));
        EXPECT_EQ(reply.status, NPU_REPLY_FAULT);
        EXPECT_EQ(reply.report.fault, fault);
        EXPECT_EQ(reply.report.fault_address, address);
        expect_working();
    }

    // A job on queue 0 moves data through SRAM.
    void expect_working() {
        const Buffer input = client.buffer(random_bytes(5000, 1));
        const Buffer output = client.buffer(5000);
        const Stream copy = Stream().load(input.address, 64, 5000).store(64, output.address, 5000);
        const npu_message reply = driver.call(restarting(client.job(0, copy)));
        EXPECT_EQ(reply.status, NPU_REPLY_OK);
        EXPECT_EQ(reply.report.bytes_written, 5000);
        EXPECT_EQ(output.contents(), input.contents());
    }

    Machine machine;
    Driver driver{machine};
    Client client{machine};
};

}  // namespace npu::test
