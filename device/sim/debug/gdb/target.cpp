// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/target.hpp"

#include <fmt/core.h>

namespace npu::sim::gdb {
namespace {

const char* state_of(const Core& core) {
    switch (core.state()) {
    case Core::State::Off: return "off";
    case Core::State::Waiting: return "asleep";
    case Core::State::Halted: return "halted";
    default: return "running";
    }
}

const char* state_of(const CoreContext* context) {
    switch (context != nullptr ? context->status : CoreContext::Status::Ended) {
    case CoreContext::Status::Ended: return "idle";
    case CoreContext::Status::AtBarrier: return "at a barrier";
    case CoreContext::Status::Failed: return "failed";
    default: return "running";
    }
}

std::string describe(Thread thread, std::string_view name, std::string_view state) {
    return fmt::format(R"(<thread id="{:x}" name="{}">{}</thread>)", thread, name, state);
}

}  // namespace

CoreContext* Target::context(Thread thread) const {
    const std::span<CoreContext> contexts = job_unit.launched_cores();
    const unsigned core = thread - kFirstKernelThread;
    return core < contexts.size() ? &contexts[core] : nullptr;
}

bool Target::is_in_kernel(Thread thread) const {
    const CoreContext* found = context(thread);
    return found != nullptr && found->status != CoreContext::Status::Ended;
}

std::string Target::describe_threads() const {
    std::string xml = describe(kControlThread, "control core", state_of(control_core));
    for (unsigned core = 0; core < kernel_cores; ++core) {
        const Thread thread = kFirstKernelThread + core;
        xml += describe(thread, fmt::format("kernel core {}", core), state_of(context(thread)));
    }
    return fmt::format("<threads>{}</threads>", xml);
}

}  // namespace npu::sim::gdb
