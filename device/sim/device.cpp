// SPDX-License-Identifier: MIT
#include "device/sim/device.hpp"

#include <hw/firmware.h>
#include <pthread.h>

#include <cstring>
#include <utility>

#include "device/sim/debug/gdb/stub.hpp"

namespace npu::sim {
namespace {

// Instructions in one turn of a core that does not wait: enough for dozens of messages.
constexpr unsigned kCoreQuantum = 20'000;

// Jobs come in trains, and waking the threads for each would cost more than a small job does.
constexpr std::chrono::microseconds kLinger{200};

}  // namespace

Device::Device(const Config& config, const npu_sim_host& host)
    : registers_(config.engines),
      bus_(host),
      window_(bus_, faults_, config.trace),
      gdb_(listen_for_gdb(config)),
      job_unit_(
          config, bus_, clock_, registers_, faults_, [this] { return poll(); },
          gdb_ ? &gdb_->core_debugger() : nullptr),
      peripherals_(
          config.engines.sram_bytes, clock_, window_, job_unit_,
          {.notify_host = [this] { fire(NPU_IRQ_MAILBOX); }, .halt = [this] { core_.halt(); }}),
      core_(peripherals_) {
    faults_.arm(config.faults);
    thread_ = std::thread([this] { run(); });
}

Device::~Device() {
    control_.stop();
    thread_.join();
}

std::unique_ptr<gdb::Stub> Device::listen_for_gdb(const Config& config) {
    if (!config.gdb_port) {
        return nullptr;
    }
    const gdb::Target target{core_, peripherals_, window_, job_unit_, config.engines.cores};
    return std::make_unique<gdb::Stub>(*config.gdb_port, target, bus_, clock_,
                                       [this] { control_.wake(); });
}

std::uint32_t Device::read(std::uint32_t offset) const {
    if (faults_.removed()) {
        return NPU_REG_GONE;
    }
    switch (offset) {
    case NPU_REG_RESET: return control_.resetting() ? NPU_RESET_DEVICE : 0;
    case NPU_REG_PROGRESS: return job_unit_.progress() + registers_.handovers();
    case NPU_REG_DEBUG: return gdb_ && gdb_->is_active() ? NPU_DEBUG_ACTIVE : 0;
    default: return registers_.read(offset);
    }
}

void Device::write(std::uint32_t offset, std::uint32_t value) {
    if (faults_.removed() || control_.resetting()) {
        return;
    }
    if (offset == NPU_REG_RESET && (value & NPU_RESET_DEVICE) != 0) {
        control_.request_reset();
    } else if (registers_.write(offset, value)) {
        control_.wake();
    }
}

void Device::reset() {
    control_.request_reset();
    control_.wait_for_reset();
    faults_.put_back();
}

void Device::inject(const FaultPlan& plan) {
    faults_.arm(plan);
    control_.wake();
}

void Device::run() {
    pthread_setname_np(pthread_self(), "npu-device");
    bus_.thread_start();
    while (true) {
        if (poll()) {
            if (gdb_ && gdb_->is_stopped()) {
                job_unit_.rest();
                control_.sleep(std::nullopt);
            } else if (job_unit_.has_work()) {
                work();
            } else {
                sleep();
            }
            continue;
        }

        power_off();
        const RunControl::Order order = control_.peek_order();
        if (order == RunControl::Order::Stop) {
            break;
        }
        if (order == RunControl::Order::Reset) {
            registers_.reset();
            control_.finish_reset();
        } else {
            // The device has been removed.
            serve_gdb_without_host();
            control_.sleep(std::nullopt);
        }
    }
    bus_.thread_exit();
}

void Device::work() {
    is_within_command_ = true;
    const bool job_has_stopped = job_unit_.advance();
    is_within_command_ = false;
    if (job_has_stopped) {
        peripherals_.raise(NPU_EVENT_JOB_STOPPED);
        just_worked_ = true;
    }
}

// Gives the host and the core a turn. False means that all work must be dropped, and stays so until
// run() has seen it.
bool Device::poll() {
    if (control_.woken() && !obey_host()) {
        return false;
    }
    if (faults_.removed()) {
        return false;
    }
    while (faults_.take(InjectedFault::SpuriousInterrupt)) {
        bus_.interrupt();
    }
    if (gdb_ && !is_within_command_) {
        gdb_->serve(gdb::Host::Reachable);
    }
    if (!gdb_ || !(is_within_command_ ? gdb_->is_active() : gdb_->is_stopped())) {
        run_core();
    }
    return true;
}

bool Device::obey_host() {
    RunControl::Order order = control_.take_order();
    for (; order == RunControl::Order::Pause; order = control_.take_order()) {
        job_unit_.release_host_memory();
        const std::uint64_t paused_at = clock_.now();
        control_.park([this] { serve_gdb_without_host(); });
        clock_.restart(paused_at);
    }
    if (order != RunControl::Order::Run || faults_.removed()) {
        return false;
    }
    serve_requests();
    return true;
}

// A guest pauses an idle device to save power, and gdb would not wait long for an answer.
void Device::serve_gdb_without_host() {
    if (gdb_ && !is_within_command_) {
        gdb_->serve(gdb::Host::Unreachable);
    }
}

void Device::serve_requests() {
    const HostRegisters::Requests requests = registers_.take_requests();
    if (requests.boot) {
        boot(*requests.boot);
    }
    if (requests.doorbell) {
        peripherals_.raise(NPU_EVENT_DOORBELL);
    }
    if (requests.interrupt) {
        send_interrupt();
    }
}

void Device::run_core() {
    if (core_is_live_ && faults_.take(InjectedFault::DeadFirmware)) {
        core_is_live_ = false;
    }
    if (!core_is_live_) {
        return;
    }
    if (faults_.take(InjectedFault::FirmwareTrap)) {
        core_.raise(NPU_TRAP_ILLEGAL_INSTRUCTION, 0);
    } else if (core_.state() == Core::State::Waiting &&
               !core_.wakes_on(peripherals_.interrupts())) {
        return;
    }

    gdb_ ? gdb_->run_control_core(kCoreQuantum) : core_.run(kCoreQuantum);
    if (core_.state() == Core::State::Halted) {
        core_is_live_ = false;
        registers_.set_core(NPU_CORE_HALTED, core_.pc(), core_.last_trap());
        fire(NPU_IRQ_HALT);
    } else {
        registers_.set_core(NPU_CORE_RUNNING, core_.pc());
    }
}

// With the engines idle: waits until the core or the host has something to do.
void Device::sleep() {
    if (std::exchange(just_worked_, false) && control_.linger(kLinger)) {
        return;
    }
    job_unit_.rest();
    if (core_is_live_ && core_.state() == Core::State::Running) {
        return;
    }
    const std::uint64_t deadline = peripherals_.timer_deadline();
    if (core_is_live_ && core_.wakes_on(NPU_CORE_IRQ_TIMER) && deadline != Peripherals::kNever) {
        control_.sleep(clock_.host_time(deadline));
    } else {
        control_.sleep(std::nullopt);
    }
}

void Device::boot(const BootParameters& parameters) {
    const std::span<std::byte> ram = core_.ram();
    const bool loaded = parameters.image_size <= ram.size() && parameters.image_size > 0 &&
                        bus_.read(parameters.image, ram.data(), parameters.image_size);
    npu_firmware_header header;
    std::memcpy(&header, ram.data(), sizeof(header));
    if (!loaded || npu_firmware_check(&header, parameters.image_size) != nullptr) {
        registers_.set_core(NPU_CORE_BOOT_FAILED, 0);
        fire(NPU_IRQ_HALT);
        return;
    }
    window_.open(parameters.window, parameters.window_size);
    core_.start(header.entry);
    core_is_live_ = true;
    registers_.set_core(NPU_CORE_RUNNING, core_.pc());
}

void Device::power_off() {
    core_is_live_ = false;
    core_.reset();
    peripherals_.reset();
    job_unit_.reset();
    if (gdb_) {
        gdb_->power_off();
    }
    clock_.restart();
}

void Device::fire(std::uint32_t source) {
    if (registers_.raise(source)) {
        send_interrupt();
    }
}

void Device::send_interrupt() {
    if (!faults_.take(InjectedFault::LostInterrupt)) {
        bus_.interrupt();
    }
}

}  // namespace npu::sim
