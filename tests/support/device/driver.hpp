// SPDX-License-Identifier: MIT
#pragma once

#include <hw/mailbox.h>
#include <hw/registers.h>

#include <optional>

#include "tests/support/device/client.hpp"

namespace npu::test {

// build/firmware/NAME.bin.
Bytes firmware_image(const std::string& name = "npu");

// The least of a driver: it boots the firmware and speaks to its mailbox.
class Driver {
public:
    // So long that no slice ends, and no priority starves, while a test runs.
    static constexpr std::uint32_t kEndlessSlice = 0xffffffff;

    explicit Driver(Machine& machine);

    // Resets the device through its register, and starts the image.
    void load(const Bytes& image);
    npu_message hello(std::uint32_t time_slice_us = kEndlessSlice,
                      std::uint32_t features = NPU_FW_FEATURES);

    // Loads the real firmware and agrees on the protocol.
    void boot(std::uint32_t time_slice_us = kEndlessSlice);

    // Gives the request the next id, and returns that.
    std::uint32_t send(npu_message request);
    npu_message receive();
    npu_message call(const npu_message& request);

    npu_ring_result try_receive(npu_message& reply);
    bool has_reply() const;

    void ping();
    bool ping_is_answered() const;

    // Returns once the firmware has dealt with every request so far and the job unit has had a
    // turn. What has not happened by then can be asserted not to.
    void settle();

    void wait_until_running(std::uint16_t queue);
    std::string firmware_log() const;
    npu_shared& shared() const { return *machine_.at<npu_shared>(shared_); }

private:
    Machine& machine_;
    BusAddress shared_;
    BusAddress image_;
    std::uint32_t request_head_ = 0;
    std::uint32_t reply_tail_ = 0;
    std::uint32_t last_id_ = 0;
    std::uint32_t last_ping_ = 0;
};

npu_message abort_queue(std::uint16_t queue);
npu_message invalidate(const Client& client);
npu_message reset_engines();
npu_message restarting(npu_message job);

}  // namespace npu::test
