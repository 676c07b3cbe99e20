// SPDX-License-Identifier: MIT
#pragma once

#include <npu_sim.h>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace npu::test {

using BusAddress = std::uint64_t;
using Bytes = std::vector<std::uint8_t>;

// Waits for what another thread brings about. Throws if it takes far longer than it ever should.
void eventually(const std::function<bool()>& condition);

// A host for libnpu-sim: RAM, an interrupt line, and a record of the callbacks. It aborts the
// program if the device breaks a promise of <npu_sim.h>.
class Machine {
public:
    // Above 4 GiB, so that a dropped high word shows.
    static constexpr BusAddress kRamBase = 0x3'0000'0000;
    static constexpr BusAddress kNotRam = 0x1000'0000;

    explicit Machine(const std::string& config = "", std::size_t ram_size = 32 << 20);
    ~Machine();

    std::uint32_t read(std::uint32_t offset) { return npu_sim_read32(sim_, offset); }
    void write(std::uint32_t offset, std::uint32_t value) { npu_sim_write32(sim_, offset, value); }
    void write_pair(std::uint32_t low_offset, std::uint64_t value);
    void pause();
    void resume();
    void reset();
    void inject(const std::string& faults);

    // Zeroed, whole pages that are never given out again.
    BusAddress allocate(std::size_t size);
    template <typename T>
    T* at(BusAddress address) {
        return reinterpret_cast<T*>(ram_.get() + (address - kRamBase));
    }

    // Returns once the device thread has had a turn, even without a firmware to ask.
    void let_run();

    // Holds the device thread when it next maps `page`, and runs `action` on this thread meanwhile.
    // `trigger` must lead the device there. That puts `action` at a known point of a job.
    void when_mapping(BusAddress page, const std::function<void()>& trigger,
                      const std::function<void()>& action);

    unsigned interrupts() const { return interrupts_; }
    unsigned reads() const { return reads_; }
    unsigned maps() const { return maps_; }
    unsigned live_mappings() const { return maps_ - unmaps_; }
    std::vector<std::string> log() const;

private:
    static Machine& enter(void* opaque);
    npu_sim_host callbacks();
    std::uint8_t* find(BusAddress address, std::size_t size) const;
    void pass_gate(BusAddress address);

    std::unique_ptr<std::uint8_t, void (*)(void*)> ram_;
    std::size_t ram_size_;
    std::size_t allocated_ = 0;

    std::thread::id device_thread_;
    std::atomic<unsigned> pauses_ = 0;
    std::atomic<unsigned> interrupts_ = 0;
    std::atomic<unsigned> reads_ = 0;
    std::atomic<unsigned> maps_ = 0;
    std::atomic<unsigned> unmaps_ = 0;

    mutable std::mutex mutex_;  // guards the rest
    std::condition_variable gate_moved_;
    BusAddress gate_ = 0;
    std::atomic<bool> at_gate_ = false;
    std::vector<std::string> log_;

    npu_sim* sim_ = nullptr;
};

}  // namespace npu::test
