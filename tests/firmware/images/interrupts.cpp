// SPDX-License-Identifier: MIT
// Firmware that works in an interrupt handler, as the real one does not: it logs three ticks of
// the timer, and then every doorbell.

#include "firmware/hardware.hpp"
#include "firmware/runtime/log.hpp"

namespace npu::fw {
namespace {

constexpr Time kTick = 1'000'000;
u32 ticks;
Time deadline;
volatile u32 handled;

[[gnu::interrupt("machine"), gnu::aligned(4)]] void handle_interrupt() {
    u32 cause = 0;
    asm volatile("csrr %0, mcause" : "=r"(cause));
    if (cause == 0x80000007) {
        log(hardware::now() >= deadline ? "tick" : "early tick");
        deadline = ++ticks < 3 ? deadline + kTick : kNever;
        hardware::write_block(NPU_LOCAL_TIME_COMPARE, deadline);
    } else {
        log("cause ", Hex{cause}, ", events ", hardware::take_events());
    }
    handled = handled + 1;
}

}  // namespace

extern "C" void firmware_main() {
    deadline = hardware::now() + kTick;
    hardware::write_block(NPU_LOCAL_TIME_COMPARE, deadline);
    asm volatile("csrw mtvec, %0; csrw mie, %1"
                 :
                 : "r"(handle_interrupt), "r"(NPU_CORE_IRQ_TIMER | NPU_CORE_IRQ_EXTERNAL));
    // The count is published out here, to show that the handler returns.
    while (true) {
        npu_store_release(&hardware::shared().pong, handled);
        asm volatile("wfi; csrsi mstatus, 8; csrci mstatus, 8" : : : "memory");
    }
}

}  // namespace npu::fw
