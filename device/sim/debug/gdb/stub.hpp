// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "device/sim/clock.hpp"
#include "device/sim/debug/gdb/listener.hpp"
#include "device/sim/debug/gdb/session.hpp"

namespace npu::sim::gdb {

// gdb=PORT: all that the device needs to know of its debugger. For the device thread alone, but for
// is_active().
//
// Most runs would be over before anyone could attach. So until a debugger has let the device go on,
// the control core is held before it reads a job's request.
class Stub {
public:
    // It keeps the references, and uses none of them yet. `wake` must lead to a call of serve().
    // Throws std::system_error if it cannot have the port.
    Stub(std::uint16_t port, const Target& target, const HostBus& bus, Clock& clock,
         std::function<void()> wake);

    CoreDebugger& core_debugger() { return run_state_; }

    // Lets debuggers come and go, and answers them. No command may be under way.
    void serve(Host host);
    // In place of Core::run().
    void run_control_core(unsigned quantum);
    // The device has been reset, and its jobs are gone.
    void power_off();

    // No core may run, and no command. The clock stands still meanwhile.
    bool is_stopped() const { return holds_job_ || run_state_.is_stopped(); }
    // A debugger is attached, or a job is held for one.
    bool is_active() const { return is_active_; }

private:
    void serve_session(Host host);
    void look_for_job();
    bool control_core_can_run() const;
    void publish();

    const Target target_;
    const HostBus& bus_;
    Clock& clock_;
    RunState run_state_;
    std::shared_ptr<Connection> connection_;  // of the latest session
    std::optional<Session> session_;
    bool awaits_debugger_ = true;
    bool holds_job_ = false;
    std::atomic<bool> is_active_ = false;
    Listener listener_;
};

}  // namespace npu::sim::gdb
