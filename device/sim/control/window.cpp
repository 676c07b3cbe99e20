// SPDX-License-Identifier: MIT
#include "device/sim/control/window.hpp"

#include <hw/mailbox.h>

#include <algorithm>

namespace npu::sim {
namespace {

bool is_in_reply_slot(std::uint32_t offset) {
    return offset - offsetof(npu_shared, replies.slots) < sizeof(npu_ring::slots);
}

}  // namespace

void Window::open(BusAddress base, std::uint32_t size) {
    base_ = base & ~BusAddress{3};
    size_ = base_ + size < base_ ? 0 : std::min(size, NPU_CORE_WINDOW_SIZE_MAX);
    trace_.restart(base_, size_);
}

std::optional<std::uint32_t> Window::load(std::uint32_t offset, unsigned size) const {
    std::uint32_t value = 0;
    if (!contains(offset, size) || !bus_.read(base_ + offset, &value, size)) {
        return std::nullopt;
    }
    return value;
}

bool Window::store(std::uint32_t offset, unsigned size, std::uint32_t value) {
    if (!contains(offset, size)) {
        return false;
    }
    if (is_in_reply_slot(offset) && faults_.take(InjectedFault::CorruptMessage)) {
        value ^= 0x5a5a5a5a;
    }
    // Before the store, which lets the host reuse what the trace reads.
    trace_.observe_store(offset, value);
    return bus_.write(base_ + offset, &value, size);
}

}  // namespace npu::sim
