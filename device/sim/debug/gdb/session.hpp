// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "device/sim/debug/gdb/connection.hpp"
#include "device/sim/debug/gdb/memory.hpp"
#include "device/sim/debug/gdb/run_state.hpp"

namespace npu::sim::gdb {

// Answers one debugger's packets. It is attached to the run state for as long as it lasts.
class Session {
public:
    Session(std::shared_ptr<Connection> connection, const Target& target, RunState& run_state);
    Session(const Session&) = delete;
    ~Session() { run_state_.detach(); }

    // Answers what has arrived. False once the debugger has gone.
    bool serve(Host host);
    // Tells the debugger of the run state's stop.
    void report_stop();

    // Whether it has ever continued, stepped or detached. A peer that only hangs up has not.
    bool has_let_go() const { return has_let_go_; }

private:
    using Pace = CoreDebugger::Pace;
    // Some packets have none.
    using Reply = std::optional<std::string>;

    Reply answer(std::string_view packet, Host host);
    Reply answer_named(std::string_view packet);
    std::string transfer(std::string_view request) const;

    std::optional<Thread> parse_thread(std::string_view text) const;
    void select_thread(std::string_view request);

    std::string read_general_registers() const;
    void write_general_registers(std::string_view hex) const;
    std::string read(std::string_view request, Host host) const;
    void write(std::string_view request, bool is_binary) const;
    std::string set_point(std::string_view request, bool is_wanted);

    void resume(std::string_view actions);
    void interrupt();
    void detach();
    std::string describe_stop();

    std::shared_ptr<Connection> connection_;
    const Target& target_;
    RunState& run_state_;
    Thread selected_;  // whose registers and local memory are meant
    bool has_let_go_ = false;
    bool has_detached_ = false;
};

}  // namespace npu::sim::gdb
