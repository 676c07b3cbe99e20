// SPDX-License-Identifier: MIT
// What a kernel's ecall does.
#include <algorithm>
#include <cstring>

#include "device/sim/cores/kernel_cores.hpp"
#include "device/sim/cores/report.hpp"

namespace npu::sim {
namespace {

constexpr std::uint32_t kEcallBytes = 4;

// Lets the command processor's fetch read one descriptor.
class Descriptor final : public JobMemory {
public:
    explicit Descriptor(std::span<const std::byte> bytes) : bytes_(bytes) {}

    Command command() {
        JobContext stream{.stream_size = static_cast<std::uint32_t>(bytes_.size())};
        return fetch(stream, *this);
    }

    std::span<std::byte> map(DeviceAddress address, std::size_t size, Access) override {
        return {const_cast<std::byte*>(&bytes_[address]), size};
    }

private:
    std::span<const std::byte> bytes_;
};

}  // namespace

// Empty unless the core can read all of them.
std::span<const std::byte> KernelCores::bytes_at(const JobContext& job, unsigned core,
                                                 std::uint32_t address, std::uint32_t size) const {
    const std::pair<std::uint32_t, std::span<const std::byte>> memories[] = {
        {NPU_KERNEL_LOCAL_BASE, contexts_[core].local},
        {NPU_KERNEL_SRAM_BASE, sram_.first(job.sram_size)},
        {launch_.image.rom, image_->rom()}};
    for (const auto& [base, bytes] : memories) {
        if (const std::uint32_t offset = address - base;
            std::uint64_t{offset} + size <= bytes.size()) {
            return bytes.subspan(offset, size);
        }
    }
    return {};
}

void KernelCores::serve(JobContext& job, JobMemory& memory, unsigned core) {
    CoreContext& context = contexts_[core];
    auto& x = context.hart.x;
    const std::uint64_t now = context.hart.cycles;
    try {
        switch (x[kA7]) {
        case NPU_SERVICE_IDENTITY:
            x[kA0] = core;
            x[kA1] = grid_->cores();
            return retire_call(core, now);
        case NPU_SERVICE_CYCLES:
            x[kA0] = static_cast<std::uint32_t>(now);
            x[kA1] = static_cast<std::uint32_t>(now >> 32);
            return retire_call(core, now);
        case NPU_SERVICE_ISSUE: return issue(job, memory, core);
        case NPU_SERVICE_WAIT:
            return x[kA0] <= context.tickets ? retire_call(core, wait(core, x[kA0]))
                                             : fail(core, NPU_KERNEL_BAD_SERVICE, x[kA7]);
        case NPU_SERVICE_BARRIER: context.status = Status::AtBarrier; return;
        case NPU_SERVICE_PRINT: {
            const auto text = bytes_at(job, core, x[kA0], x[kA1]);
            if (text.size() != x[kA1]) {
                return fail(core, NPU_KERNEL_LOAD_ACCESS, x[kA0]);
            }
            Report(memory, report_).print(text);
            return retire_call(core, after(now, text.size()));
        }
        case NPU_SERVICE_FAIL: return fail(core, NPU_KERNEL_FAILED, 0);
        default: return fail(core, NPU_KERNEL_BAD_SERVICE, x[kA7]);
        }
    } catch (const Fault& fault) {
        fail(core, fault);
    }
}

// The command takes effect at once. Only the cycle model, and the checking mode, know that it takes
// time.
void KernelCores::issue(JobContext& job, JobMemory& memory, unsigned core) {
    CoreContext& context = contexts_[core];
    std::uint32_t& a0 = context.hart.x[kA0];
    npu_cmd_header header{.length = sizeof header};
    if (const auto start = bytes_at(job, core, a0, sizeof header); !start.empty()) {
        std::memcpy(&header, start.data(), sizeof header);
    }
    const auto bytes = bytes_at(job, core, a0, std::max<std::size_t>(header.length, sizeof header));
    if (bytes.empty()) {
        return fail(core, NPU_KERNEL_LOAD_ACCESS, a0);
    }
    if (header.opcode == NPU_OP_BRANCH || header.opcode == NPU_OP_LAUNCH) {
        throw Fault{NPU_FAULT_OPCODE, header.opcode};
    }
    if (context.tickets == UINT32_MAX) {
        throw Fault{NPU_FAULT_WORK_LIMIT, std::uint64_t{context.tickets} + 1};
    }
    const Command command = Descriptor(bytes).command();
    const Admitted admitted = engines_.admit(job, memory, command, context.hart.cycles);
    const std::uint32_t ticket = context.tickets + 1;
    if (checker_) {
        if (const auto finding =
                checker_->issue(actor(core), ticket, command, admitted.footprint)) {
            return fail(core, *finding);
        }
    }
    engines_.run(job, memory, command, admitted);

    // This reuses the entry of a command that has finished: the issue window sees to that.
    context.finishes[ticket % NPU_ISSUE_WINDOW] =
        std::max(context.finishes[context.tickets % NPU_ISSUE_WINDOW], admitted.slot.finish);
    a0 = context.tickets = ticket;
    retire_call(core, admitted.slot.issued);
}

// Gives the cycle at which the core can go on.
std::uint64_t KernelCores::wait(unsigned core, std::uint32_t ticket) {
    const CoreContext& context = contexts_[core];
    if (checker_) {
        checker_->note_wait(core, ticket);
    }
    const bool is_recent = ticket != 0 && context.tickets - ticket < NPU_ISSUE_WINDOW;
    return std::max(context.hart.cycles,
                    is_recent ? context.finishes[ticket % NPU_ISSUE_WINDOW] : 0);
}

void KernelCores::retire_call(unsigned core, std::uint64_t ready) {
    CoreContext& context = contexts_[core];
    const std::uint64_t end = after(ready, 1);
    charge(actor(core).pc, end - context.hart.cycles);
    context.hart.cycles = end;
    context.hart.pc += kEcallBytes;
    context.status = Status::Ready;
    if (is_debugged()) {
        debugger_->retired(core);
    }
}

}  // namespace npu::sim
