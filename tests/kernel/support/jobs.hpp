// SPDX-License-Identifier: MIT
// Jobs for the tests: they move bytes, or they pass time.
#pragma once

#include "tests/kernel/support/client.hpp"

#include <hw/commands.h>

#include <cstdint>
#include <span>
#include <string>

namespace npu::test {

// Region 0 of every job here spans the address space, so its offsets are device addresses.
npu_dma_operand memory(uint64_t address);
npu_dma_operand sram(uint64_t offset);

// Builds a command stream. The commands are tagged 1, 2, 3 and so on.
class Stream {
public:
    // The SRAM below this is the test's, and busy() uses a few bytes above.
    static constexpr uint32_t kScratch = 64 << 10;

    Stream& fill(const npu_dma_operand& to, uint32_t size, uint8_t value);
    Stream& copy(const npu_dma_operand& to, const npu_dma_operand& from, uint32_t size);
    // From memory to memory, by way of the start of SRAM.
    Stream& move(uint64_t to, uint64_t from, uint32_t size);
    // Keeps the engines at work, for about a millisecond for each command and unit of weight.
    Stream& busy(int commands, uint32_t weight = 1);

    drm_npu_submit upload(Client& client) const;
    // A stream that is this one `times` over, at the cost of mapping it that often.
    drm_npu_submit upload_repeated(Client& client, uint32_t times) const;

private:
    template <typename Command>
    Stream& append(npu_opcode opcode, Command command);

    std::string bytes_;
    uint32_t count_ = 0;
};

void scribble(std::span<uint8_t> bytes, uint32_t seed);
bool is_filled(std::span<const uint8_t> bytes, uint8_t value);
bool are_equal(std::span<const uint8_t> a, std::span<const uint8_t> b);

// A job whose result can be checked: it copies fresh input through SRAM, with a pause in between
// of `busy_commands`, in which it may be preempted.
class CopyJob {
public:
    explicit CopyJob(Client& client, int busy_commands = 0);

    // Renews the input, and returns the job to submit.
    drm_npu_submit next();
    bool is_right() const { return are_equal(input_.bytes, output_.bytes); }
    // Runs the job, and returns whether it both succeeded and is right.
    bool works(uint32_t queue);
    // Likewise, on a queue of its own.
    bool works();

private:
    Client& client_;
    Buffer input_;
    Buffer output_;
    drm_npu_submit job_;
};

// A job that is on the engines when the constructor returns, and outlasts any test unless it is
// cancelled.
class EndlessJob {
public:
    explicit EndlessJob(Client& client, drm_npu_priority priority = DRM_NPU_PRIORITY_NORMAL);

    const Ticket& ticket() const { return ticket_; }
    const Fd& fence() const { return fence_; }
    void cancel() const { client_.destroy_queue(ticket_.queue); }

private:
    Client& client_;
    Ticket ticket_;
    Fd fence_;
};

// Gives a job that is wrongly free to run the chance to do so.
void let_others_run(Client& client);

// Waits until a job has written something other than zero to the start of `marker`.
void await_marker(const Buffer& marker);

}  // namespace npu::test
