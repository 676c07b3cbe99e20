// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <thread>

#include "device/sim/config.hpp"
#include "device/sim/control/peripherals.hpp"
#include "device/sim/host_registers.hpp"
#include "device/sim/job_unit.hpp"
#include "device/sim/run_control.hpp"

namespace npu::sim {

namespace gdb {
class Stub;
}

// The whole NPU, and the thread that runs it. The public methods are those of <npu_sim.h>.
//
// In silicon the control core and the engines run side by side. Here they take turns on one thread,
// which needs no locks between them and no wake-ups: the core runs until it waits, and then the job
// unit runs a command. A long command calls poll() between its pieces, which gives the core and the
// host their turns from inside it. A debugger has its turns only between commands, and while there
// is one, so has the core.
class Device {
public:
    Device(const Config& config, const npu_sim_host& host);
    ~Device();

    std::uint32_t read(std::uint32_t offset) const;
    void write(std::uint32_t offset, std::uint32_t value);
    void pause() { control_.pause(); }
    void resume() { control_.resume(); }
    void reset();
    void inject(const FaultPlan& plan);

private:
    std::unique_ptr<gdb::Stub> listen_for_gdb(const Config& config);

    // All of these run on the device thread.
    void run();
    void work();
    bool poll();
    bool obey_host();
    void serve_gdb_without_host();
    void serve_requests();
    void run_core();
    void sleep();
    void boot(const BootParameters& parameters);
    void power_off();
    void fire(std::uint32_t source);
    void send_interrupt();

    // Shared with other threads.
    FaultInjector faults_;
    RunControl control_;
    HostRegisters registers_;

    HostBus bus_;
    Clock clock_;
    Window window_;
    std::unique_ptr<gdb::Stub> gdb_;  // null without gdb=
    JobUnit job_unit_;
    Peripherals peripherals_;
    Core core_;
    bool is_within_command_ = false;
    bool just_worked_ = false;
    bool core_is_live_ = false;  // it has booted, and has neither halted nor been killed

    std::thread thread_;
};

}  // namespace npu::sim
