// SPDX-License-Identifier: MIT
#include "firmware/runtime/log.hpp"

#include "firmware/hardware.hpp"

namespace npu::fw::log_detail {
namespace {

u32 head;

void put(char character) {
    hardware::shared().log[head++ % NPU_LOG_SIZE] = character;
}

template <u32 kBase, typename Number>
void put_digits(Number number) {
    if (number >= kBase) {
        put_digits<kBase>(number / kBase);
    }
    put("0123456789abcdef"[number % kBase]);
}

}  // namespace

void append(const char* text) {
    while (*text != '\0') {
        put(*text++);
    }
}

void append(u32 number) {
    put_digits<10>(number);
}

void append(Hex number) {
    append("0x");
    put_digits<16>(number.value);
}

void end_line() {
    put('\n');
    npu_store_release(&hardware::shared().log_head, head);
}

}  // namespace npu::fw::log_detail
