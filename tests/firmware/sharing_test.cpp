// SPDX-License-Identifier: MIT
#include <array>
#include <cstring>
#include <deque>

#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

constexpr std::uint32_t kShortestSlice = 1;

// Products of random matrices, by a job that keeps all its data in SRAM between its commands.
struct Products {
    static constexpr std::uint32_t kN = 24;
    static constexpr std::uint32_t kSize = kN * kN;
    static constexpr std::uint32_t kCount = 6;

    Products(Client& client, unsigned seed)
        : input(client.buffer(random_bytes((1 + kCount) * kSize, seed))),
          output(client.buffer(kCount * 4 * kSize)) {
        stream.load(input.address, 0, kSize);
        for (std::uint32_t i = 0; i < kCount; ++i) {
            stream.load(input.address + (1 + i) * kSize, kSize, kSize)
                .multiply(kN)
                .store(2 * kSize, output.address + i * 4 * kSize, 4 * kSize);
        }
    }

    Bytes expected() const {
        const auto* left = reinterpret_cast<const std::int8_t*>(input.bytes.data());
        std::vector<std::int32_t> sums(kCount * kSize);
        for (std::uint32_t at = 0; at < sums.size(); ++at) {
            const std::int8_t* right = left + (1 + at / kSize) * kSize;
            for (std::uint32_t k = 0; k < kN; ++k) {
                sums[at] += left[at % kSize / kN * kN + k] * right[k * kN + at % kN];
            }
        }
        Bytes bytes(4 * sums.size());
        std::memcpy(bytes.data(), sums.data(), bytes.size());
        return bytes;
    }

    Buffer input;
    Buffer output;
    Stream stream;
};

class Sharing : public BootedDevice {
protected:
    // What the client finds in SRAM.
    Bytes sram_seen_by(Client& reader) {
        const Buffer output = reader.buffer(kAllSram);
        const Stream stream = Stream().store(0, output.address, kAllSram);
        const npu_message job = reader.job(9, stream, NPU_JOB_PRIORITY_NORMAL, kAllSram);
        EXPECT_EQ(driver.call(job).report.bytes_written, kAllSram);
        return output.contents();
    }

    void fill_sram(std::uint8_t value) {
        const Stream stream = Stream().fill_sram(0, kAllSram, value);
        EXPECT_EQ(driver.call(client.job(8, stream, NPU_JOB_PRIORITY_NORMAL, kAllSram)).status,
                  NPU_REPLY_OK);
    }

    // Makes a short job of high priority arrive during the first command of `job`.
    void interrupt(const npu_message& job) {
        const npu_message urgent = other.job(2, Stream().nop(), NPU_JOB_PRIORITY_HIGH);
        during_first_command(job, [&] { driver.send(urgent); });
    }

    std::vector<int> queues_of_next_replies(std::size_t count) {
        std::vector<int> queues;
        while (queues.size() < count) {
            const npu_message reply = driver.receive();
            EXPECT_EQ(reply.status, NPU_REPLY_OK);
            queues.push_back(reply.queue);
        }
        return queues;
    }

    Client other{machine};
};

TEST_F(Sharing, AnotherClientFindsSramZeroed) {
    fill_sram(0xaa);
    // A smaller job in between must not shrink what is cleared.
    driver.call(client.job(0, Stream().nop()));
    EXPECT_TRUE(sram_seen_by(other) == Bytes(kAllSram, 0));
}

TEST_F(Sharing, SramIsNotClearedBetweenJobsOfOneClient) {
    fill_sram(0xaa);
    EXPECT_TRUE(sram_seen_by(client) == Bytes(kAllSram, 0xaa));
}

TEST_F(Sharing, AFailedJobsSramIsClearedToo) {
    const Stream stream = Stream().fill_sram(0, 4096, 0xaa).raw_opcode(0x7777);
    EXPECT_EQ(driver.call(client.job(0, stream)).status, NPU_REPLY_FAULT);
    EXPECT_TRUE(sram_seen_by(other) == Bytes(kAllSram, 0));
}

TEST_F(Sharing, AJobThatPreemptsAnotherClientFindsSramZeroed) {
    const Buffer seen = other.buffer(4096);
    const npu_message spy =
        other.job(2, Stream().store(0, seen.address, 4096), NPU_JOB_PRIORITY_HIGH);
    during_first_command(client.job(1, Stream().fill_sram(0, 4096, 0xaa).nop()),
                         [&] { driver.send(spy); });
    EXPECT_EQ(queues_of_next_replies(2), (std::vector{2, 1}));
    EXPECT_EQ(seen.contents(), Bytes(4096, 0));
}

TEST_F(Sharing, WaitingJobsRunByPriorityAndEqualQueuesTakeTurns) {
    machine.pause();
    for (int round = 0; round < 2; ++round) {
        driver.send(client.job(1, Stream().nop(), NPU_JOB_PRIORITY_LOW));
        driver.send(client.job(2, Stream().nop(), NPU_JOB_PRIORITY_NORMAL));
        driver.send(other.job(3, Stream().nop(), NPU_JOB_PRIORITY_NORMAL));
        driver.send(other.job(4, Stream().nop(), NPU_JOB_PRIORITY_HIGH));
    }
    machine.resume();
    EXPECT_EQ(queues_of_next_replies(8), (std::vector{4, 4, 2, 3, 2, 3, 1, 1}));
}

TEST_F(Sharing, AHighPriorityJobOvertakesARunningOne) {
    const Products products(client, 1);
    interrupt(client.job(1, products.stream, NPU_JOB_PRIORITY_LOW));
    EXPECT_EQ(driver.receive().queue, 2);
    EXPECT_EQ(driver.receive().report.preemptions, 1);
    EXPECT_EQ(products.output.contents(), products.expected());
}

TEST_F(Sharing, AJobWithoutASaveAreaRunsToItsEnd) {
    npu_message job = client.job(1, Stream().nop().nop().nop());
    job.submit.job.save_area = 0;
    interrupt(job);
    EXPECT_EQ(queues_of_next_replies(2), (std::vector{1, 2}));
}

TEST_F(Sharing, AHostThatDeclinesPreemptionGetsNone) {
    driver.hello(kShortestSlice, 0);
    interrupt(client.job(1, Stream().nop().nop().nop()));
    EXPECT_EQ(queues_of_next_replies(2), (std::vector{1, 2}));
}

TEST_F(Sharing, ASaveAreaAmongTheJobsOwnAddressesFaultsOnlyThatJob) {
    npu_message job = client.job(1, Stream().nop().nop());
    job.submit.job.save_area = client.buffer(npu_save_area_size(Client::kJobSram, 0)).address;
    interrupt(job);
    EXPECT_EQ(driver.receive().report.fault, NPU_FAULT_UNMAPPED);
    EXPECT_EQ(queues_of_next_replies(1), std::vector{2});
}

TEST_F(Sharing, APreemptedJobCanBeAborted) {
    machine.inject("stuck-job@2");
    interrupt(client.job(1, Stream().multiply(8).nop()));
    driver.wait_until_running(2);

    driver.send(abort_queue(1));
    const npu_message reply = driver.receive();
    EXPECT_EQ(reply.status, NPU_REPLY_ABORTED);
    EXPECT_EQ(reply.report.macs, 8 * 8 * 8);
    EXPECT_EQ(driver.receive().type, NPU_MSG_ABORT_QUEUE);
    EXPECT_EQ(machine.read(NPU_REG_ACTIVE_QUEUE), NPU_ACTIVE_VALID | 2);
}

TEST_F(Sharing, PreemptionAtEveryCommandChangesNeitherBytesNorCounters) {
    const Products alone(client, 0);
    const npu_job_report expected = driver.call(client.job(0, alone.stream)).report;
    ASSERT_EQ(expected.preemptions, 0);

    // Two of the three queues belong to one client.
    driver.boot(kShortestSlice);
    const std::array owners = {&client, &other, &client};
    std::deque<Products> jobs;
    machine.pause();
    for (std::size_t queue = 0; queue < owners.size(); ++queue) {
        jobs.emplace_back(*owners[queue], 10 + queue);
        driver.send(owners[queue]->job(queue, jobs.back().stream));
    }
    machine.resume();

    for (std::size_t i = 0; i < jobs.size(); ++i) {
        const npu_message reply = driver.receive();
        EXPECT_EQ(reply.status, NPU_REPLY_OK);
        EXPECT_GE(reply.report.preemptions, Products::kCount);
        EXPECT_EQ(reply.report.cycles, expected.cycles);
        EXPECT_EQ(reply.report.macs, expected.macs);
        EXPECT_EQ(reply.report.bytes_read, expected.bytes_read);
        EXPECT_EQ(reply.report.bytes_written, expected.bytes_written);
        EXPECT_EQ(jobs[reply.queue].output.contents(), jobs[reply.queue].expected());
    }
}

TEST_F(Sharing, AllOfSramSurvivesPreemption) {
    const Buffer input = client.buffer(random_bytes(kAllSram, 3));
    const Buffer output = client.buffer(kAllSram);
    const Stream copy =
        Stream().load(input.address, 0, kAllSram).store(0, output.address, kAllSram);
    interrupt(client.job(1, copy, NPU_JOB_PRIORITY_LOW, kAllSram));
    EXPECT_EQ(queues_of_next_replies(2), (std::vector{2, 1}));
    EXPECT_TRUE(output.contents() == input.contents());
}

TEST_F(Sharing, EveryPriorityFinishesBesideAnEndlessHighPriorityJob) {
    driver.boot(500);
    Stream endless;
    for (int i = 0; i < 20'000; ++i) {
        endless.multiply(160);
    }
    driver.send(client.job(1, endless, NPU_JOB_PRIORITY_HIGH, 6 * 160 * 160));
    driver.wait_until_running(1);

    const Products products(other, 4);
    driver.send(other.job(2, products.stream, NPU_JOB_PRIORITY_LOW));
    driver.send(other.job(3, Stream().nop(), NPU_JOB_PRIORITY_NORMAL));
    driver.send(other.job(4, Stream().nop(), NPU_JOB_PRIORITY_HIGH));
    const std::vector<int> queues = queues_of_next_replies(3);
    EXPECT_EQ(std::set(queues.begin(), queues.end()), (std::set{2, 3, 4}));
    EXPECT_EQ(products.output.contents(), products.expected());
}

}  // namespace
}  // namespace npu::test
