// SPDX-License-Identifier: MIT
#include "umd/runtime/sim/chip.hpp"

#include <hw/registers.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "umd/common/error.hpp"
#include "umd/common/log.hpp"

namespace npu::umd {
namespace {

// About five seconds. Counting naps rather than time forgives a process that was stopped, and
// none counts under a debugger.
template <typename Condition>
bool poll_until(const Chip& chip, Condition condition) {
    constexpr int kShortNaps = 100;
    constexpr int kNaps = 5000;
    for (int naps = 0; !condition(); naps += naps < kShortNaps || !chip.is_debugged() ? 1 : 0) {
        if (naps == kNaps) {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(naps < kShortNaps ? 10 : 1000));
    }
    return true;
}

}  // namespace

Chip::Chip(Bus& bus, const std::string& config, std::span<const std::byte> firmware,
           std::function<void()> interrupt)
    : bus_(bus),
      interrupt_(std::move(interrupt)),
      firmware_(bus, firmware.size()),
      window_(bus, sizeof(npu_shared)),
      sim_(nullptr, npu_sim_destroy) {
    std::ranges::copy(firmware, firmware_.data());
    bus.favour({window_.data(), window_.size()});
    const npu_sim_host host = host_callbacks();
    npu_sim_error error{};
    sim_.reset(npu_sim_create(config.c_str(), &host, &error));
    if (!sim_) {
        fail(ErrorKind::InvalidArgument, "bad device settings{}: {}",
             std::getenv("NPU_SIM") != nullptr ? " (NPU_SIM)" : "", error.message);
    }
}

npu_sim_host Chip::host_callbacks() {
    return {
        .size = sizeof(npu_sim_host),
        .opaque = this,
        .read =
            [](void* self, std::uint64_t address, void* data, std::size_t size) {
                return static_cast<Chip*>(self)->bus_.read(address, data, size);
            },
        .write =
            [](void* self, std::uint64_t address, const void* data, std::size_t size) {
                return static_cast<Chip*>(self)->bus_.write(address, data, size);
            },
        .map = [](void* self, std::uint64_t address, std::size_t* size, bool) -> void* {
            const std::span<std::byte> memory = static_cast<Chip*>(self)->bus_.resolve(address);
            *size = std::min(*size, memory.size());
            return memory.data();
        },
        .unmap = [](void*, void*, std::size_t, bool) {},
        .interrupt = [](void* self) { static_cast<Chip*>(self)->interrupt_(); },
        .log = [](void*, const char* line) { write_log_line(line); },
    };
}

std::uint32_t Chip::read(std::uint32_t offset) const {
    return npu_sim_read32(sim_.get(), offset);
}

void Chip::write(std::uint32_t offset, std::uint32_t value) {
    npu_sim_write32(sim_.get(), offset, value);
}

void Chip::write_address(std::uint32_t low_offset, std::uint64_t address) {
    write(low_offset, static_cast<std::uint32_t>(address));
    write(low_offset + 4, static_cast<std::uint32_t>(address >> 32));
}

bool Chip::present() const {
    return read(NPU_REG_ID) == NPU_ID;
}

bool Chip::is_debugged() const {
    const std::uint32_t debug = read(NPU_REG_DEBUG);
    return debug != NPU_REG_GONE && (debug & NPU_DEBUG_ACTIVE) != 0;
}

npu_msg_hello Chip::boot() {
    write(NPU_REG_RESET, NPU_RESET_DEVICE);
    const bool reset =
        poll_until(*this, [this] { return read(NPU_REG_RESET) != NPU_RESET_DEVICE; });
    if (!reset || !present()) {
        fail(ErrorKind::DeviceLost, "the in-process device does not answer");
    }
    std::memset(window_.data(), 0, window_.size());
    requests_sent_ = replies_taken_ = pings_ = 0;

    write_address(NPU_REG_WINDOW_ADDRESS_LO, window_.bus_address());
    write(NPU_REG_WINDOW_SIZE, window_.size());
    write_address(NPU_REG_BOOT_ADDRESS_LO, firmware_.bus_address());
    write(NPU_REG_BOOT_SIZE, firmware_.size());
    write(NPU_REG_IRQ_ENABLE, NPU_IRQ_ALL);
    write(NPU_REG_BOOT, NPU_BOOT_START);
    return greet();
}

npu_msg_hello Chip::greet() {
    npu_message message{.type = NPU_MSG_HELLO};
    message.hello = {NPU_PROTOCOL_MAJOR, NPU_PROTOCOL_MINOR, NPU_FW_FEATURES};
    send(message);
    ring_doorbell();

    npu_ring_result result = NPU_RING_EMPTY;
    poll_until(*this, [&] {
        result = receive(message);
        return result != NPU_RING_EMPTY || read(NPU_REG_CORE_STATE) > NPU_CORE_RUNNING;
    });
    if (read(NPU_REG_CORE_STATE) == NPU_CORE_HALTED) {
        fail(ErrorKind::NoDevice, "the firmware trapped at {:#x} as it booted (cause {})",
             read(NPU_REG_TRAP_PC), read(NPU_REG_TRAP_CAUSE));
    }
    if (result != NPU_RING_OK || message.type != NPU_MSG_HELLO) {
        fail(ErrorKind::NoDevice, "the firmware did not answer as it booted");
    }
    if (message.status != NPU_REPLY_OK) {
        fail(ErrorKind::NoDevice, "the firmware speaks protocol {}.{}, and this library {}.{}",
             message.hello.major, message.hello.minor, NPU_PROTOCOL_MAJOR, NPU_PROTOCOL_MINOR);
    }
    return message.hello;
}

bool Chip::send(const npu_message& request) {
    return npu_ring_push(&shared().requests, &requests_sent_, &request) == NPU_RING_OK;
}

void Chip::ring_doorbell() {
    write(NPU_REG_DOORBELL, 1);
}

npu_ring_result Chip::receive(npu_message& reply) {
    return npu_ring_pop(&shared().replies, &replies_taken_, &reply);
}

void Chip::ping() {
    npu_store_release(&shared().ping, ++pings_);
    ring_doorbell();
}

bool Chip::answered_ping() const {
    return npu_load_acquire(&shared().pong) == pings_;
}

}  // namespace npu::umd
