// SPDX-License-Identifier: MIT
// The firmware is one loop: take the events, act on them, tell the host, sleep.

#include "firmware/dispatcher.hpp"
#include "firmware/hardware.hpp"
#include "firmware/runtime/header.hpp"
#include "firmware/runtime/log.hpp"

namespace npu::fw {
namespace {

// Not on the stack, so that the linker checks that it fits.
constinit Dispatcher dispatcher;

}  // namespace

extern "C" [[noreturn]] void firmware_main() {
    log("npu firmware ", kImageHeader.version, ", protocol ", kImageHeader.protocol_major, ".",
        kImageHeader.protocol_minor, ", ", hardware::sram_size() / 1024, " KiB of SRAM");

    while (true) {
        const u32 events = hardware::take_events();
        if ((events & NPU_EVENT_JOB_STOPPED) != 0) {
            dispatcher.handle_job_stopped();
        }
        if ((events & NPU_EVENT_DOORBELL) != 0) {
            dispatcher.handle_doorbell();
        }
        dispatcher.flush_replies();
        hardware::sleep_until(dispatcher.schedule());
    }
}

}  // namespace npu::fw
