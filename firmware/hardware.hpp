// SPDX-License-Identifier: MIT
// Every access that the firmware makes to the hardware.
#pragma once

#include <hw/core.h>
#include <hw/mailbox.h>

#include "firmware/types.hpp"

namespace npu::fw::hardware {

inline volatile u32& local(u32 offset) {
    return reinterpret_cast<volatile u32*>(NPU_CORE_LOCAL_BASE)[offset / sizeof(u32)];
}

// A structure as the registers that hold it.
template <typename T>
struct Words {
    u32 word[sizeof(T) / sizeof(u32)];
};

template <typename T>
T read_block(u32 offset) {
    Words<T> words;
    for (u32& word : words.word) {
        word = local(offset);
        offset += sizeof(u32);
    }
    return __builtin_bit_cast(T, words);
}

template <typename T>
void write_block(u32 offset, const T& value) {
    const auto words = __builtin_bit_cast(Words<T>, value);
    for (const u32 word : words.word) {
        local(offset) = word;
        offset += sizeof(u32);
    }
}

inline npu_shared& shared() {
    return *reinterpret_cast<npu_shared*>(NPU_CORE_WINDOW_BASE);
}

inline u32 sram_size() {
    return local(NPU_LOCAL_SRAM_SIZE);
}

inline Time now() {
    return read_block<Time>(NPU_LOCAL_TIME);
}

// The NPU_EVENT_* since the last call.
inline u32 take_events() {
    const u32 events = local(NPU_LOCAL_EVENTS);
    local(NPU_LOCAL_EVENTS) = events;
    return events;
}

// Returns at `deadline`, or as soon as there is an event that has not been taken. Interrupts stay
// off in mstatus: wfi wakes all the same, and the firmware needs no locks.
inline void sleep_until(Time deadline) {
    write_block(NPU_LOCAL_TIME_COMPARE, deadline);
    asm volatile("csrw mie, %0; wfi"
                 :
                 : "r"(NPU_CORE_IRQ_TIMER | NPU_CORE_IRQ_EXTERNAL)
                 : "memory");
}

inline void notify_host() {
    local(NPU_LOCAL_NOTIFY_HOST) = 1;
}

[[noreturn]] inline void halt() {
    while (true) {
        local(NPU_LOCAL_HALT) = 1;
    }
}

// `operations` is a set of NPU_MAINTAIN_*.
inline void maintain(u32 operations) {
    local(NPU_LOCAL_MAINTAIN) = operations;
}

inline void load_job(QueueId queue, u32 id, const npu_job_descriptor& job) {
    local(NPU_LOCAL_JOB_NAME_QUEUE) = queue;
    local(NPU_LOCAL_JOB_NAME_ID) = id;
    write_block(NPU_LOCAL_JOB, job);
}

inline void control_job(npu_job_control command) {
    local(NPU_LOCAL_JOB_CONTROL) = command;
}

// An enum npu_job_state, unless the hardware is at fault.
inline u32 job_state() {
    return local(NPU_LOCAL_JOB_STATE);
}

inline npu_job_report job_report() {
    return read_block<npu_job_report>(NPU_LOCAL_JOB_REPORT);
}

}  // namespace npu::fw::hardware
