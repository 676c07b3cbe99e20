// SPDX-License-Identifier: MIT
#include "tests/kernel/support/jobs.hpp"

#include "tests/kernel/support/guest.hpp"

#include <atomic>
#include <cstring>

namespace npu::test {
namespace {

const uint32_t kCopyBytes = 3 * kPage;
constexpr npu_region kEverything{.address = 0, .size = 1ULL << 39};

}  // namespace

npu_dma_operand memory(uint64_t address) {
    return {.region = 0, .offset = address};
}

npu_dma_operand sram(uint64_t offset) {
    return {.region = NPU_REGION_SRAM, .offset = offset};
}

template <typename Command>
Stream& Stream::append(npu_opcode opcode, Command command) {
    command.header = {static_cast<uint16_t>(opcode), sizeof(command), ++count_};
    bytes_.append(reinterpret_cast<const char*>(&command), sizeof(command));
    return *this;
}

Stream& Stream::fill(const npu_dma_operand& to, uint32_t size, uint8_t value) {
    return append(NPU_OP_FILL, npu_cmd_fill{.extent = {1, 1, 1, 1},
                                            .run = size,
                                            .pattern = value * 0x0101010101010101ULL,
                                            .destination = to});
}

Stream& Stream::copy(const npu_dma_operand& to, const npu_dma_operand& from, uint32_t size) {
    return append(
        NPU_OP_COPY,
        npu_cmd_copy{.extent = {1, 1, 1, 1}, .run = size, .source = from, .destination = to});
}

Stream& Stream::move(uint64_t to, uint64_t from, uint32_t size) {
    return copy(sram(0), memory(from), size).copy(memory(to), sram(0), size);
}

Stream& Stream::busy(int commands, uint32_t weight) {
    // Floats are added one after another, which no engine can shorten.
    const npu_cmd_reduce sum{
        .extent = {1, 1, weight, 1 << 18},
        .input = {.block = {.address = kScratch}, .type = NPU_TYPE_F32},
        .output = {.address = kScratch + 4},
        .reduction = NPU_REDUCE_SUM,
        .compute_type = NPU_TYPE_F32,
        .axes = 0xf,
        .result = {.type = NPU_TYPE_F32},
    };
    for (int i = 0; i < commands; ++i) {
        append(NPU_OP_REDUCE, sum);
    }
    return *this;
}

drm_npu_submit Stream::upload(Client& client) const {
    const Buffer buffer = client.allocate(sizeof(kEverything) + bytes_.size());
    std::memcpy(buffer.bytes.data(), &kEverything, sizeof(kEverything));
    std::memcpy(buffer.bytes.data() + sizeof(kEverything), bytes_.data(), bytes_.size());
    return {.stream_address = buffer.address + sizeof(kEverything),
            .regions_address = buffer.address,
            .stream_size = static_cast<uint32_t>(bytes_.size()),
            .region_count = 1,
            .sram_size = kScratch + 8};
}

drm_npu_submit Stream::upload_repeated(Client& client, uint32_t times) const {
    struct Nop {
        npu_cmd_header header;
    };
    Stream padded = *this;
    while (padded.bytes_.size() % kPage != 0) {
        padded.append(NPU_OP_NOP, Nop{});
    }
    const size_t size = padded.bytes_.size();
    const Buffer buffer = client.allocate(size);
    std::memcpy(buffer.bytes.data(), padded.bytes_.data(), size);

    drm_npu_submit job = Stream().upload(client);
    job.stream_address = client.reserve(times * size);
    job.stream_size = times * size;
    job.cycle_budget = client.limits().max_cycle_budget;
    for (uint32_t i = 0; i < times; ++i) {
        checked(-client.try_map(buffer.handle, job.stream_address + i * size, size), "map");
    }
    return job;
}

void scribble(std::span<uint8_t> bytes, uint32_t seed) {
    auto* words = reinterpret_cast<uint64_t*>(bytes.data());
    const size_t count = bytes.size() / sizeof(*words);
    for (size_t i = 0; i < count; ++i) {
        words[i] = ((uint64_t{seed} << 32) + i + 1) * 0x9e3779b97f4a7c15ULL;
    }
}

bool is_filled(std::span<const uint8_t> bytes, uint8_t value) {
    return bytes[0] == value && are_equal(bytes.first(bytes.size() - 1), bytes.subspan(1));
}

bool are_equal(std::span<const uint8_t> a, std::span<const uint8_t> b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
}

CopyJob::CopyJob(Client& client, int busy_commands)
    : client_(client),
      input_(client.allocate(kCopyBytes)),
      output_(client.allocate(kCopyBytes)),
      job_(Stream()
               .copy(sram(0), memory(input_.address), kCopyBytes)
               .busy(busy_commands)
               .copy(memory(output_.address), sram(0), kCopyBytes)
               .upload(client)) {}

drm_npu_submit CopyJob::next() {
    static std::atomic<uint32_t> seed;
    scribble(input_.bytes, ++seed);
    return job_;
}

bool CopyJob::works(uint32_t queue) {
    return client_.run(queue, next()) && is_right();
}

bool CopyJob::works() {
    const uint32_t queue = client_.create_queue();
    const bool result = works(queue);
    client_.destroy_queue(queue);
    return result;
}

EndlessJob::EndlessJob(Client& client, drm_npu_priority priority) : client_(client) {
    const Buffer marker = client.allocate(kPage);
    const drm_npu_submit job =
        Stream().fill(memory(marker.address), 1, 1).busy(700, 8).upload_repeated(client, 32);
    ticket_ = client.submit(client.create_queue(priority), job);
    fence_ = client.export_fence(ticket_.syncobj);
    await_marker(marker);
}

void let_others_run(Client& client) {
    ASSERT_TRUE(CopyJob(client).works());
}

void await_marker(const Buffer& marker) {
    await("a job to start", [&] { return std::atomic_ref(marker.bytes[0]).load() != 0; });
}

}  // namespace npu::test
