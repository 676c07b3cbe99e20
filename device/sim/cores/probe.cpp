// SPDX-License-Identifier: MIT
#include "device/sim/cores/probe.hpp"

#include <memory>
#include <utility>

namespace npu::sim {
namespace {

// Lets one instruction start, and keeps it from SRAM.
class FirstInstruction final : public riscv::Watcher {
public:
    bool may_execute(const riscv::Hart&) override { return !std::exchange(has_started_, true); }
    bool may_access(std::uint32_t, std::uint32_t, bool) override { return false; }
    void retired(std::uint32_t) override {}

private:
    bool has_started_ = false;
};

}  // namespace

bool would_wait(const CoreContext& context, const riscv::Code& code, const riscv::Memory& memory) {
    const auto copy = std::make_unique<CoreContext>(context);
    FirstInstruction watcher;
    const riscv::Stop stop =
        riscv::run(copy->hart, code, {memory.sram, copy->local, memory.owners, memory.owner},
                   context.turn_end, Isa::Scalar, &watcher);
    return stop.reason == riscv::Stop::Reason::Service ||
           stop.reason == riscv::Stop::Reason::Contested;
}

}  // namespace npu::sim
