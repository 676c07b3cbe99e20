// SPDX-License-Identifier: MIT
#include "tests/support/device/machine.hpp"

#include <hw/mmu.h>
#include <hw/registers.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace npu::test {
namespace {

void require(bool holds, const char* promise) {
    if (!holds) {
        std::fprintf(stderr, "libnpu-sim broke a promise: %s\n", promise);
        std::abort();
    }
}

// Reads what the test may be changing: a word of the mailbox, or page-table entries.
template <typename Word>
bool load_words(const std::uint8_t* from, std::uint8_t* to, std::size_t size) {
    if ((reinterpret_cast<std::uintptr_t>(from) | size) % sizeof(Word) != 0) {
        return false;
    }
    for (std::size_t i = 0; i < size; i += sizeof(Word)) {
        const Word word =
            __atomic_load_n(reinterpret_cast<const Word*>(from + i), __ATOMIC_ACQUIRE);
        std::memcpy(to + i, &word, sizeof(word));
    }
    return true;
}

}  // namespace

void eventually(const std::function<bool()>& condition) {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 120s;
    for (auto nap = 10us; !condition(); nap = std::min<decltype(nap)>(2 * nap, 2ms)) {
        if (std::chrono::steady_clock::now() > deadline) {
            throw std::runtime_error("gave up waiting for the device");
        }
        std::this_thread::sleep_for(nap);
    }
}

Machine::Machine(const std::string& config, std::size_t ram_size)
    : ram_(static_cast<std::uint8_t*>(std::calloc(ram_size, 1)), std::free), ram_size_(ram_size) {
    const npu_sim_host host = callbacks();
    npu_sim_error error;
    sim_ = npu_sim_create(config.c_str(), &host, &error);
    if (sim_ == nullptr) {
        throw std::invalid_argument(error.message);
    }
}

Machine::~Machine() {
    npu_sim_destroy(sim_);
    require(live_mappings() == 0, "no mapping outlives the device");
    require(device_thread_ == std::thread::id(), "the thread says when it exits");
}

void Machine::write_pair(std::uint32_t low_offset, std::uint64_t value) {
    write(low_offset, static_cast<std::uint32_t>(value));
    write(low_offset + 4, static_cast<std::uint32_t>(value >> 32));
}

void Machine::pause() {
    npu_sim_pause(sim_);
    ++pauses_;
    require(live_mappings() == 0, "a paused device holds no mapping");
}

void Machine::resume() {
    --pauses_;
    npu_sim_resume(sim_);
}

void Machine::reset() {
    npu_sim_reset(sim_);
    require(live_mappings() == 0, "a reset gives back every mapping");
}

void Machine::inject(const std::string& faults) {
    npu_sim_error error;
    if (!npu_sim_inject(sim_, faults.c_str(), &error)) {
        throw std::invalid_argument(error.message);
    }
}

BusAddress Machine::allocate(std::size_t size) {
    const BusAddress address = kRamBase + allocated_;
    allocated_ += (size + NPU_PAGE_SIZE - 1) / NPU_PAGE_SIZE * NPU_PAGE_SIZE;
    if (allocated_ > ram_size_) {
        throw std::length_error("the test machine is out of RAM");
    }
    std::fill(at<std::uint8_t>(address), ram_.get() + allocated_, 0);
    return address;
}

void Machine::let_run() {
    for (int round = 0; round < 2; ++round) {
        const unsigned before = interrupts_;
        inject("spurious-interrupt");
        eventually([&] { return interrupts_ > before || read(NPU_REG_ID) == NPU_REG_GONE; });
    }
}

void Machine::when_mapping(BusAddress page, const std::function<void()>& trigger,
                           const std::function<void()>& action) {
    const auto move_gate = [this](BusAddress to) {
        const std::lock_guard lock(mutex_);
        gate_ = to;
        at_gate_ = false;
        gate_moved_.notify_all();
    };
    move_gate(page);
    try {
        trigger();
        eventually([this] { return at_gate_.load(); });
        action();
    } catch (...) {
        move_gate(0);
        throw;
    }
    move_gate(0);
}

void Machine::pass_gate(BusAddress address) {
    std::unique_lock lock(mutex_);
    if (address == gate_ && gate_ != 0) {
        at_gate_ = true;
        gate_moved_.wait(lock, [this] { return !at_gate_; });
    }
}

std::vector<std::string> Machine::log() const {
    const std::lock_guard lock(mutex_);
    return log_;
}

std::uint8_t* Machine::find(BusAddress address, std::size_t size) const {
    const std::uint64_t offset = address - kRamBase;
    return offset < ram_size_ && size <= ram_size_ - offset ? ram_.get() + offset : nullptr;
}

Machine& Machine::enter(void* opaque) {
    auto& machine = *static_cast<Machine*>(opaque);
    require(machine.device_thread_ == std::this_thread::get_id(), "only one thread calls back");
    require(machine.pauses_ == 0, "a paused device makes no callback");
    return machine;
}

npu_sim_host Machine::callbacks() {
    npu_sim_host host = {.size = sizeof(host), .opaque = this};
    host.thread_start = [](void* opaque) {
        static_cast<Machine*>(opaque)->device_thread_ = std::this_thread::get_id();
    };
    host.thread_exit = [](void* opaque) { static_cast<Machine*>(opaque)->device_thread_ = {}; };
    host.read = [](void* opaque, BusAddress address, void* data, std::size_t size) {
        Machine& machine = enter(opaque);
        ++machine.reads_;
        const std::uint8_t* from = machine.find(address, size);
        auto* to = static_cast<std::uint8_t*>(data);
        return from != nullptr && (load_words<std::uint64_t>(from, to, size) ||
                                   load_words<std::uint32_t>(from, to, size) ||
                                   load_words<std::uint8_t>(from, to, size));
    };
    host.write = [](void* opaque, BusAddress address, const void* data, std::size_t size) {
        std::uint8_t* to = enter(opaque).find(address, size);
        if (std::uint32_t word = 0; to != nullptr && size == 4 && address % 4 == 0) {
            std::memcpy(&word, data, size);
            npu_store_release(reinterpret_cast<std::uint32_t*>(to), word);
        } else if (to != nullptr) {
            std::memcpy(to, data, size);
        }
        return to != nullptr;
    };
    host.map = [](void* opaque, BusAddress address, std::size_t* size, bool) -> void* {
        Machine& machine = enter(opaque);
        std::uint8_t* memory = machine.find(address, 1);
        if (memory != nullptr) {
            machine.pass_gate(address);
            *size = std::min<std::size_t>(*size, kRamBase + machine.ram_size_ - address);
            ++machine.maps_;
        }
        return memory;
    };
    host.unmap = [](void* opaque, void*, std::size_t, bool) { ++enter(opaque).unmaps_; };
    host.interrupt = [](void* opaque) { ++enter(opaque).interrupts_; };
    host.log = [](void* opaque, const char* line) {
        Machine& machine = enter(opaque);
        const std::lock_guard lock(machine.mutex_);
        machine.log_.emplace_back(line);
    };
    return host;
}

}  // namespace npu::test
