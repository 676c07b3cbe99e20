// SPDX-License-Identifier: MIT
#include "firmware/mailbox.hpp"

#include "firmware/hardware.hpp"
#include "firmware/runtime/trap.hpp"

namespace npu::fw {

bool Mailbox::receive(npu_message& request) {
    const auto result = npu_ring_pop(&hardware::shared().requests, &request_tail_, &request);
    if (result == NPU_RING_CORRUPT) {
        panic("the request ring is corrupt");
    }
    return result == NPU_RING_OK;
}

void Mailbox::send(const npu_message& reply) {
    if (npu_ring_push(&hardware::shared().replies, &reply_head_, &reply) != NPU_RING_OK) {
        panic("the reply ring is full or corrupt");
    }
}

void Mailbox::flush() {
    if (flushed_head_ != reply_head_) {
        flushed_head_ = reply_head_;
        hardware::notify_host();
    }
}

void Mailbox::answer_heartbeat() {
    npu_shared& shared = hardware::shared();
    npu_store_release(&shared.pong, npu_load_acquire(&shared.ping));
}

}  // namespace npu::fw
