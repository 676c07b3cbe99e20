// SPDX-License-Identifier: MIT
// One kernel core, as its instructions see it: RV32IMFC with Zicsr and Zve32f.
#pragma once

#include <hw/kernel_core.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "device/sim/engines/isa.hpp"

namespace npu::sim::riscv {

inline constexpr std::size_t kVectorRegisterBytes = NPU_KERNEL_VLEN / 8;

// Preemption keeps it in a client's memory and a debugger writes it, so run() takes any bit
// pattern. All zeros is how a launch finds it.
struct Hart {
    alignas(64) std::array<std::byte, 32 * kVectorRegisterBytes> v;
    std::array<std::uint32_t, 32 + 1> x;  // the last takes what is written to x0
    std::array<std::uint32_t, 32> f;
    std::uint32_t pc;
    std::uint32_t fcsr;
    std::uint32_t vcsr;
    std::uint32_t vl;
    std::uint32_t vtype;
    std::uint32_t call_site;  // of the last jal or jalr that was outside the library
    std::uint64_t cycles;     // modelled, and counted from the job's start
};
static_assert(std::is_trivially_copyable_v<Hart>);

// A kernel's code and constants, with each instruction decoded once. Cores on different threads
// may run it at once.
class Code {
public:
    // As struct npu_kernel_image has them. The sizes are even and within the bytes.
    Code(std::span<const std::byte> rom, std::uint32_t address, std::uint32_t library_size,
         std::uint32_t code_size);
    ~Code();

    // The place to report for a hart that is at this pc.
    std::uint32_t blame(const Hart& hart) const;

    struct Decoded;
    const Decoded& decoded() const { return *decoded_; }

private:
    std::unique_ptr<Decoded> decoded_;
};

// Who may use each granule of SRAM while the cores run side by side.
inline constexpr std::uint32_t kGranuleBytes = 64;
inline constexpr std::uint8_t kReadByAll = 0;
inline constexpr std::uint8_t kContested = 0xff;  // no core's, not even to read

struct Memory {
    std::span<std::byte> sram;
    std::span<std::byte, NPU_KERNEL_LOCAL_SIZE> local;
    // Null, or an entry for each granule, and 64 more that are never used. This core may then read
    // where that is kReadByAll, and read and write where it is `owner`.
    const std::uint8_t* owners = nullptr;
    std::uint8_t owner = 0;
};

// Sees each instruction, at a cost in speed. It changes no result and no count of cycles.
class Watcher {
public:
    virtual ~Watcher() = default;

    // Before the instruction at hart.pc, with all of the hart up to date. False stops the run.
    virtual bool may_execute(const Hart& hart) = 0;
    // For the bytes of SRAM that it goes on to use, from this offset in it. False stops the run.
    virtual bool may_access(std::uint32_t offset, std::uint32_t size, bool writes) = 0;
    // After it has retired.
    virtual void retired(std::uint32_t cycles) = 0;
};

// Why a run ended. But for Time and Returned, the instruction at hart.pc has not retired, and its
// cycles are not counted.
struct Stop {
    enum class Reason {
        Time,       // a jump or a branch was taken when hart.cycles had reached the limit
        Returned,   // to NPU_KERNEL_RETURN; hart.pc is that of the jump
        Service,    // it is an ecall
        Contested,  // `owners` forbids one of its accesses, and it has had no effect
        Paused,     // by Watcher::may_execute()
        Refused,    // by Watcher::may_access()
        Exception,  // for NPU_KERNEL_FETCH_ACCESS, hart.pc is that of the jump, if there was one
    };

    Reason reason;
    npu_kernel_cause cause = NPU_KERNEL_OK;
    std::uint32_t value = 0;
};

// Runs until hart.cycles reaches `limit`. No result depends on `isa`, which the host has, or on
// whether there is a watcher. It needs the default float environment, and allocates nothing.
Stop run(Hart& hart, const Code& code, const Memory& memory, std::uint64_t limit, Isa isa,
         Watcher* watcher = nullptr);

}  // namespace npu::sim::riscv
