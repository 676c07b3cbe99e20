// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/stub.hpp"

#include <fmt/core.h>
#include <hw/mailbox.h>

#include <utility>

namespace npu::sim::gdb {
namespace {

// Whether a job is among the requests that the firmware has yet to take. It is not worth holding
// once its client has given up, who would then wait for the answer to that.
bool job_is_waiting(const Window& window) {
    const std::uint32_t head = window.load(offsetof(npu_shared, requests.head), 4).value_or(0);
    const std::uint32_t tail = window.load(offsetof(npu_shared, requests.tail), 4).value_or(head);
    bool found = false;
    for (std::uint32_t number = tail; number != head && head - tail <= NPU_RING_SLOTS; ++number) {
        const std::uint32_t slot =
            offsetof(npu_shared, requests.slots) + number % NPU_RING_SLOTS * sizeof(npu_message);
        const auto type =
            window.load(slot + offsetof(npu_message, type), sizeof npu_message{}.type);
        if (type == NPU_MSG_ABORT_QUEUE) {
            return false;
        }
        found = found || type == NPU_MSG_SUBMIT;
    }
    return found;
}

}  // namespace

Stub::Stub(std::uint16_t port, const Target& target, const HostBus& bus, Clock& clock,
           std::function<void()> wake)
    : target_(target),
      bus_(bus),
      clock_(clock),
      run_state_([this] {
          publish();
          session_->report_stop();
      }),
      listener_(port, std::move(wake)) {}

void Stub::serve(Host host) {
    // Asked first: if there is a newcomer, the session below then finds its own connection closed.
    const std::shared_ptr<Connection> latest = listener_.connection();
    serve_session(host);
    if (latest != connection_) {
        connection_ = latest;
        session_.emplace(latest, target_, run_state_);
        publish();
        serve_session(host);
    }
    if (holds_job_ && host == Host::Reachable) {
        look_for_job();
    }
    publish();
}

void Stub::serve_session(Host host) {
    if (!session_) {
        return;
    }
    const bool goes_on = session_->serve(host);
    if (session_->has_let_go()) {
        awaits_debugger_ = holds_job_ = false;
    }
    if (!goes_on) {
        session_.reset();
    }
}

void Stub::look_for_job() {
    const bool held = std::exchange(holds_job_, job_is_waiting(target_.window));
    publish();
    if (holds_job_ && !held) {
        bus_.log(fmt::format("waiting for gdb: target remote 127.0.0.1:{}", listener_.port()));
    }
}

void Stub::run_control_core(unsigned quantum) {
    Core& core = target_.control_core;
    if (!awaits_debugger_ && !session_) {
        return core.run(quantum);
    }
    // A kernel core that runs alone needs the firmware only to get its next job.
    if (session_ && run_state_.holds(kControlThread) && target_.job_unit.has_work()) {
        return;
    }
    for (; quantum > 0 && control_core_can_run(); --quantum) {
        // Not only at a doorbell: firmware that is awake anyway finds a request before that rings.
        if (awaits_debugger_) {
            look_for_job();
        }
        if (holds_job_ || !run_state_.may_execute_on(kControlThread, core.pc())) {
            return;
        }
        core.run(1);
        if (core.state() == Core::State::Halted) {
            run_state_.stop({kControlThread, Signal::Abort, "The firmware has halted."});
        }
        run_state_.retired_on(kControlThread);
    }
}

bool Stub::control_core_can_run() const {
    const Core& core = target_.control_core;
    return core.state() == Core::State::Running || core.wakes_on(target_.control_bus.interrupts());
}

void Stub::power_off() {
    holds_job_ = false;
    publish();
}

void Stub::publish() {
    is_active_ = holds_job_ || session_;
    clock_.set_stopped(is_stopped());
}

}  // namespace npu::sim::gdb
