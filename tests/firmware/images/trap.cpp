// SPDX-License-Identifier: MIT
// Firmware that traps while it boots.

extern "C" void firmware_main() {
    __builtin_trap();
}
