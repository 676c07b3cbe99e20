// SPDX-License-Identifier: MIT
#pragma once

#include <hw/mailbox.h>

#include "firmware/types.hpp"

namespace npu::fw {

// A reply with no payload yet.
inline npu_message reply_to(const npu_message& request, npu_reply_status status) {
    return {.type = request.type, .queue = request.queue, .id = request.id, .status = status};
}

// The firmware's end of the two rings and of the heartbeat. A damaged or overrun ring is a panic:
// no reply could be trusted to arrive, and the host mends all by a reset.
class Mailbox {
public:
    // False if there is no request.
    bool receive(npu_message& request);

    void send(const npu_message& reply);

    // Interrupts the host once for all the replies since the last call.
    void flush();

    static void answer_heartbeat();

private:
    u32 request_tail_ = 0;
    u32 reply_head_ = 0;
    u32 flushed_head_ = 0;
};

}  // namespace npu::fw
