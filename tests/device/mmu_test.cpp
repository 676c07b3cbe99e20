// SPDX-License-Identifier: MIT
#include <hw/kernel_core.h>
#include <algorithm>

#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

constexpr std::uint32_t kPage = NPU_PAGE_SIZE;

class Mmu : public BootedDevice {
protected:
    npu_message reading(DeviceAddress address, std::uint32_t size = 16) {
        return client.job(0, Stream().load(address, 0, size));
    }

    Bytes fetch(Client& from, DeviceAddress address, std::uint32_t size) {
        const Buffer output = from.buffer(size);
        const Stream copy = Stream().load(address, 0, size).store(0, output.address, size);
        EXPECT_EQ(driver.call(restarting(from.job(0, copy))).status, NPU_REPLY_OK);
        return output.contents();
    }
};

TEST(PageTableArithmetic, SplitsAnAddressIntoNineBitIndices) {
    const DeviceAddress address = 5ULL << 30 | 511 << 21 | 3 << 12 | 0xabc;
    EXPECT_EQ(npu_pt_index(address, 0), 5);
    EXPECT_EQ(npu_pt_index(address, 1), 511);
    EXPECT_EQ(npu_pt_index(address, 2), 3);
    EXPECT_EQ(npu_pt_entry_end(address, NPU_VA_END, 1), 6ULL << 30);
    EXPECT_EQ(npu_pt_entry_end(address, address + 1, 1), address + 1);
}

TEST(PageTableArithmetic, TheUserRangeExcludesPageZeroSaveAreasAndOverflow) {
    EXPECT_TRUE(npu_va_is_user_range(kPage, NPU_VA_USER_END - kPage));
    EXPECT_FALSE(npu_va_is_user_range(kPage - 1, 1));
    EXPECT_FALSE(npu_va_is_user_range(NPU_VA_USER_END - 1, 2));
    EXPECT_FALSE(npu_va_is_user_range(2 * kPage, -std::uint64_t{kPage}));
    EXPECT_LE(npu_save_area_address(NPU_MAX_QUEUES - 1) +
                  npu_save_area_size(NPU_SRAM_SIZE_MAX, NPU_MAX_CORES),
              NPU_VA_END);
}

TEST_F(Mmu, ScatteredPagesReadAsOneRangeAcrossTables) {
    constexpr unsigned kPages = 8;
    const Buffer pages = client.buffer(random_bytes(kPages * kPage, 2));
    const DeviceAddress start = (3ULL << 30) - 4 * kPage;
    Bytes expected;
    for (const unsigned page : {5, 6, 7, 0, 2, 1, 3, 4}) {
        client.map(start + expected.size(), pages.bus + page * kPage, kPage, NPU_PTE_READ);
        const auto bytes = pages.bytes.subspan(page * kPage, kPage);
        expected.insert(expected.end(), bytes.begin(), bytes.end());
    }
    expected.erase(expected.begin(), expected.begin() + 7);
    EXPECT_EQ(fetch(client, start + 7, expected.size()), expected);
}

TEST_F(Mmu, AnAccessOffTheEndOfABufferReportsTheFirstMissingByte) {
    const Buffer buffer = client.buffer(2 * kPage);
    expect_fault(reading(buffer.address + 100, 2 * kPage), NPU_FAULT_UNMAPPED,
                 buffer.address + 2 * kPage);
    expect_fault(reading(0x40'0000'0123), NPU_FAULT_UNMAPPED, 0x40'0000'0123);
}

TEST_F(Mmu, PermissionsAreEnforcedPageByPage) {
    const Buffer buffer = client.buffer(2 * kPage);
    client.map(buffer.address + kPage, buffer.bus + kPage, kPage, NPU_PTE_READ);
    const Stream write = Stream().fill_sram(0, 2 * kPage, 1).store(0, buffer.address, 2 * kPage);
    expect_fault(client.job(0, write), NPU_FAULT_PERMISSION, buffer.address + kPage);
    EXPECT_EQ(std::count(buffer.bytes.begin() + kPage, buffer.bytes.end(), 0), kPage);

    const Buffer write_only = client.buffer(kPage, NPU_PTE_WRITE);
    const Stream both = Stream().store(0, write_only.address, 8).load(write_only.address, 0, 8);
    expect_fault(client.job(0, both), NPU_FAULT_PERMISSION, write_only.address);
}

TEST_F(Mmu, AJobCannotReachPageZeroOrASaveAreaEvenIfTheyAreMapped) {
    client.map(0, machine.allocate(kPage), kPage, kReadWrite);
    expect_fault(reading(8), NPU_FAULT_UNMAPPED, 8);

    client.map(NPU_VA_USER_END - kPage, machine.allocate(kPage), kPage, kReadWrite);
    expect_fault(reading(NPU_VA_USER_END - 8), NPU_FAULT_UNMAPPED, npu_save_area_address(0));
}

TEST_F(Mmu, AddressesDoNotWrapAtThirtyNineBits) {
    const DeviceAddress alias = client.buffer(kPage).address + NPU_VA_END;
    expect_fault(reading(alias), NPU_FAULT_UNMAPPED, alias);
}

TEST_F(Mmu, APageOrATableThatIsNotRamIsABusFault) {
    client.map(1ULL << 30, Machine::kNotRam, kPage, kReadWrite);
    expect_fault(reading(1ULL << 30), NPU_FAULT_BUS, 1ULL << 30);

    client.entry(2ULL << 30, 0) = npu_pte_table(Machine::kNotRam);
    expect_fault(reading(2ULL << 30), NPU_FAULT_BUS, 2ULL << 30);
}

TEST_F(Mmu, ANewMappingNeedsNoInvalidation) {
    const Buffer data = client.buffer(random_bytes(kPage, 3));
    const DeviceAddress neighbour = data.address + kPage;
    expect_fault(reading(neighbour), NPU_FAULT_UNMAPPED, neighbour);
    client.map(neighbour, data.bus, kPage, NPU_PTE_READ);
    EXPECT_EQ(fetch(client, neighbour, kPage), data.contents());
}

TEST_F(Mmu, AChangedMappingIsStaleUntilItIsInvalidated) {
    const Buffer before = client.buffer(random_bytes(kPage, 4));
    const Buffer after = client.buffer(random_bytes(kPage, 5));
    const DeviceAddress address = 1ULL << 30 | 16 << 20;
    client.map(address, before.bus, kPage, NPU_PTE_READ);
    EXPECT_EQ(fetch(client, address, kPage), before.contents());

    client.map(address, after.bus, kPage, NPU_PTE_READ);
    EXPECT_EQ(fetch(client, address, kPage), before.contents());
    EXPECT_EQ(driver.call(invalidate(client)).status, NPU_REPLY_OK);
    EXPECT_EQ(fetch(client, address, kPage), after.contents());
}

TEST_F(Mmu, AnInvalidationReachesARunningJob) {
    const Buffer victim = client.buffer(kPage);
    const Buffer gate = client.buffer(kPage);
    const Stream stream = Stream()
                              .store(0, victim.address, 8)
                              .load(gate.address, 0, 8)
                              .fill_sram(0, 8, 0xee)
                              .store(0, victim.address, 8);
    const npu_message job = client.job(0, stream);
    std::uint32_t invalidation = 0;
    machine.when_mapping(
        gate.bus, [&] { driver.send(job); },
        [&] {
            client.unmap(victim.address);
            invalidation = driver.send(invalidate(client));
        });

    expect_reply(invalidation, NPU_REPLY_OK);
    const npu_message reply = driver.receive();
    EXPECT_EQ(reply.report.fault, NPU_FAULT_UNMAPPED);
    EXPECT_EQ(reply.report.fault_address, victim.address);
    EXPECT_EQ(victim.contents(), Bytes(kPage, 0));
}

TEST_F(Mmu, ClientsWithTheSameAddressesSeeTheirOwnPages) {
    Client other(machine);
    const Buffer mine = client.buffer(random_bytes(kPage, 6));
    const Buffer theirs = other.buffer(random_bytes(kPage, 7));
    ASSERT_EQ(mine.address, theirs.address);
    for (int round = 0; round < 2; ++round) {
        EXPECT_EQ(fetch(client, mine.address, kPage), mine.contents());
        EXPECT_EQ(fetch(other, mine.address, kPage), theirs.contents());
    }
}

TEST_F(Mmu, ANewSpaceOnAnOldRootInheritsNoTranslation) {
    const DeviceAddress address = 1ULL << 30 | 16 << 20;
    client.map(address, machine.allocate(kPage), kPage, NPU_PTE_READ);
    npu_message job = reading(address);
    EXPECT_EQ(driver.call(job).status, NPU_REPLY_OK);

    client.unmap(address);
    job.submit.space += 1ULL << 32;
    expect_fault(job, NPU_FAULT_UNMAPPED, address);
}

TEST_F(Mmu, ALargeBufferCostsFewBusAccessesAndNoMappingOutlivesItsJob) {
    const Buffer weights = client.buffer(kAllSram);
    const npu_message job =
        client.job(1, Stream().load(weights.address, 0, kAllSram), NPU_JOB_PRIORITY_LOW, kAllSram);
    const unsigned reads = machine.reads();
    const unsigned maps = machine.maps();
    EXPECT_EQ(driver.call(job).report.bytes_read, kAllSram);

    EXPECT_LT(machine.reads() - reads, kAllSram / kPage / 4);
    EXPECT_LT(machine.maps() - maps, kAllSram / kPage / 2);
    EXPECT_EQ(machine.live_mappings(), 0);
}

}  // namespace
}  // namespace npu::test
