// SPDX-License-Identifier: MIT
#include "tests/support/device/client.hpp"

#include <algorithm>
#include <limits>
#include <random>

namespace npu::test {
namespace {

template <typename T>
std::span<const std::uint8_t> bytes_of(const T* items, std::size_t count) {
    return {reinterpret_cast<const std::uint8_t*>(items), count * sizeof(T)};
}

npu_dma_operand in_sram(std::uint32_t address) {
    return {.region = NPU_REGION_SRAM, .offset = address};
}

struct HeaderOnly {
    npu_cmd_header header;
};

std::uint64_t last_space = 0;

}  // namespace

template <typename Descriptor>
Stream& Stream::append(std::uint16_t opcode, Descriptor descriptor) {
    descriptor.header = {opcode, sizeof(descriptor), ++count_};
    const auto bytes = bytes_of(&descriptor, 1);
    commands_.insert(commands_.end(), bytes.begin(), bytes.end());
    return *this;
}

npu_dma_operand Stream::region(DeviceAddress address, std::uint32_t size) {
    regions_.push_back({address, size});
    return {.region = static_cast<std::uint32_t>(regions_.size() - 1)};
}

Stream& Stream::nop() {
    return raw_opcode(NPU_OP_NOP);
}

Stream& Stream::raw_opcode(std::uint16_t opcode) {
    return append(opcode, HeaderOnly{});
}

Stream& Stream::fill_sram(std::uint32_t sram, std::uint32_t size, std::uint8_t value) {
    return append(NPU_OP_FILL, npu_cmd_fill{.extent = {1, 1, 1, 1},
                                            .run = size,
                                            .pattern = value * 0x0101010101010101ULL,
                                            .destination = in_sram(sram)});
}

Stream& Stream::load(DeviceAddress from, std::uint32_t sram, std::uint32_t size) {
    return append(NPU_OP_COPY, npu_cmd_copy{.extent = {1, 1, 1, 1},
                                            .run = size,
                                            .source = region(from, size),
                                            .destination = in_sram(sram)});
}

Stream& Stream::store(std::uint32_t sram, DeviceAddress to, std::uint32_t size) {
    return append(NPU_OP_COPY, npu_cmd_copy{.extent = {1, 1, 1, 1},
                                            .run = size,
                                            .source = in_sram(sram),
                                            .destination = region(to, size)});
}

Stream& Stream::multiply(std::uint32_t n) {
    const npu_mac mac = {
        .weights = {.address = n * n, .stride = n, .type = NPU_TYPE_I8, .layout = NPU_WEIGHTS_KN},
        .result = {.min = std::numeric_limits<std::int32_t>::min(),
                   .max = std::numeric_limits<std::int32_t>::max(),
                   .type = NPU_TYPE_I32},
        .partial = NPU_SRAM_NONE,
        .bias = NPU_SRAM_NONE,
        .scales = NPU_SRAM_NONE,
        .input_type = NPU_TYPE_I8,
        .accumulator_type = NPU_TYPE_I32};
    return append(NPU_OP_MATMUL,
                  npu_cmd_matmul{.batches = 1,
                                 .m = n,
                                 .n = n,
                                 .k = n,
                                 .input = {.address = 0, .row_stride = n},
                                 .output = {.address = 2 * n * n, .row_stride = 4 * n},
                                 .mac = mac});
}

Client::Client(Machine& machine)
    : machine_(machine), space_(++last_space), root_(machine.allocate(NPU_PAGE_SIZE)) {}

__u64& Client::entry(DeviceAddress address, unsigned level) {
    BusAddress table = root_;
    for (unsigned upper = 0; upper < level; ++upper) {
        __u64& link = machine_.at<__u64>(table)[npu_pt_index(address, upper)];
        if (!npu_pte_is_valid(link)) {
            __atomic_store_n(&link, npu_pte_table(machine_.allocate(NPU_PAGE_SIZE)),
                             __ATOMIC_RELEASE);
        }
        table = npu_pte_address(link);
    }
    return machine_.at<__u64>(table)[npu_pt_index(address, level)];
}

void Client::map(DeviceAddress address, BusAddress bus, std::size_t size,
                 std::uint64_t permissions) {
    for (std::size_t offset = 0; offset < size; offset += NPU_PAGE_SIZE) {
        __atomic_store_n(&entry(address + offset), npu_pte_page(bus + offset, permissions),
                         __ATOMIC_RELEASE);
    }
}

void Client::unmap(DeviceAddress page) {
    __atomic_store_n(&entry(page), 0, __ATOMIC_RELEASE);
}

Buffer Client::buffer(std::size_t size, std::uint64_t permissions) {
    const BusAddress bus = machine_.allocate(size);
    const Buffer buffer = {next_address_, bus, {machine_.at<std::uint8_t>(bus), size}};
    map(buffer.address, bus, size, permissions);
    next_address_ += (size / NPU_PAGE_SIZE + 2) * NPU_PAGE_SIZE;
    return buffer;
}

Buffer Client::buffer(std::span<const std::uint8_t> contents) {
    const Buffer result = buffer(contents.size(), NPU_PTE_READ);
    std::copy(contents.begin(), contents.end(), result.bytes.begin());
    return result;
}

npu_message Client::job(std::uint16_t queue, const Stream& stream, npu_job_priority priority,
                        std::uint32_t sram_size) {
    if (queues_.insert(queue).second) {
        const std::size_t size = npu_save_area_size(sram_size, 0);
        map(npu_save_area_address(queue), machine_.allocate(size), size, kReadWrite);
    }
    const auto& regions = stream.regions();
    npu_message message = {.type = NPU_MSG_SUBMIT, .queue = queue};
    message.submit = {
        .space = space_,
        .priority = priority,
        .job = {.page_table = root_,
                .stream_address = buffer(stream.commands()).address,
                .regions_address = buffer(bytes_of(regions.data(), regions.size())).address,
                .save_area = npu_save_area_address(queue),
                .cycle_budget = std::numeric_limits<std::uint64_t>::max(),
                .stream_size = static_cast<std::uint32_t>(stream.commands().size()),
                .region_count = static_cast<std::uint32_t>(regions.size()),
                .sram_size = sram_size}};
    return message;
}

Bytes random_bytes(std::size_t size, unsigned seed) {
    std::mt19937 random(seed);
    Bytes bytes(size);
    std::generate(bytes.begin(), bytes.end(), [&] { return static_cast<std::uint8_t>(random()); });
    return bytes;
}

}  // namespace npu::test
