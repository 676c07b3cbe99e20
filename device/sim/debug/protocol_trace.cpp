// SPDX-License-Identifier: MIT
#include "device/sim/debug/protocol_trace.hpp"

#include <fmt/core.h>
#include <hw/mailbox.h>

#include <algorithm>
#include <array>

namespace npu::sim {
namespace {

constexpr std::size_t kMaxLogLine = 256;

template <std::size_t kCount>
std::string name_of(const std::array<const char*, kCount>& names, std::uint32_t first,
                    std::uint32_t value) {
    return value - first < kCount ? names[value - first] : fmt::format("{:#x}", value);
}

std::string describe_header(const npu_message& message) {
    constexpr std::array kTypes = {"hello", "submit", "abort-queue", "invalidate", "reset-engines"};
    return fmt::format("{} queue={} id={}", name_of(kTypes, NPU_MSG_HELLO, message.type),
                       message.queue, message.id);
}

std::string describe_hello(const npu_msg_hello& hello) {
    return fmt::format(" protocol={}.{} features={:#x} slice_us={}", hello.major, hello.minor,
                       hello.features, hello.time_slice_us);
}

std::string describe_request(const npu_message& message) {
    std::string text = "mailbox: request " + describe_header(message);
    if (message.type == NPU_MSG_HELLO) {
        text += describe_hello(message.hello);
    } else if (message.type == NPU_MSG_INVALIDATE) {
        text += fmt::format(" space={}", message.invalidate.space);
    } else if (message.type == NPU_MSG_SUBMIT) {
        const npu_msg_submit& submit = message.submit;
        text += fmt::format(" space={} priority={} flags={:#x} stream={:#x}+{} regions={} sram={}",
                            submit.space, submit.priority, submit.flags, submit.job.stream_address,
                            submit.job.stream_size, submit.job.region_count, submit.job.sram_size);
    }
    return text;
}

std::string describe_reply(const npu_message& message) {
    constexpr std::array kStatuses = {"ok",        "fault",   "aborted",
                                      "cancelled", "invalid", "incompatible"};
    std::string text = fmt::format("mailbox: reply {} status={}", describe_header(message),
                                   name_of(kStatuses, NPU_REPLY_OK, message.status));
    if (message.type == NPU_MSG_HELLO) {
        text += describe_hello(message.hello);
    } else if (message.type == NPU_MSG_SUBMIT) {
        const npu_job_report& report = message.report;
        text += fmt::format(" modelled_cycles={} macs={} preemptions={}", report.cycles,
                            report.macs, report.preemptions);
        if (message.status == NPU_REPLY_FAULT) {
            text += fmt::format(" fault={} address={:#x} offset={} tag={}", report.fault,
                                report.fault_address, report.stream_offset, report.tag);
        }
    }
    return text;
}

}  // namespace

void ProtocolTrace::restart(BusAddress shared, std::uint32_t size) {
    shared_ = shared;
    has_protocol_ = size >= sizeof(npu_shared);
    log_position_ = 0;
    line_.clear();
}

void ProtocolTrace::observe_store(std::uint32_t offset, std::uint32_t value) {
    if (!has_protocol_) {
        return;
    }
    if (config_.mailbox && offset == offsetof(npu_shared, requests.tail)) {
        trace_message(offsetof(npu_shared, requests), value - 1);
    } else if (config_.mailbox && offset == offsetof(npu_shared, replies.head)) {
        trace_message(offsetof(npu_shared, replies), value - 1);
    } else if (config_.firmware && offset == offsetof(npu_shared, log_head)) {
        trace_log(value);
    }
}

void ProtocolTrace::trace_message(std::size_t ring_offset, std::uint32_t number) const {
    npu_message message;
    const std::size_t slot = offsetof(npu_ring, slots) + number % NPU_RING_SLOTS * sizeof(message);
    if (bus_.read(shared_ + ring_offset + slot, &message, sizeof(message))) {
        const bool is_request = ring_offset == offsetof(npu_shared, requests);
        bus_.log(is_request ? describe_request(message) : describe_reply(message));
    }
}

void ProtocolTrace::trace_log(std::uint32_t head) {
    // Bounds the work that one store of a runaway firmware can cause.
    log_position_ = head - std::min<std::uint32_t>(head - log_position_, kMaxLogLine);
    for (; log_position_ != head; ++log_position_) {
        char character = '?';
        bus_.read(shared_ + offsetof(npu_shared, log) + log_position_ % NPU_LOG_SIZE, &character,
                  1);
        if (character != '\n') {
            // The text comes from the guest, and goes to the host's terminal.
            line_ += character >= ' ' && character <= '~' ? character : '?';
        }
        if (character == '\n' || line_.size() == kMaxLogLine) {
            bus_.log("firmware: " + line_);
            line_.clear();
        }
    }
}

}  // namespace npu::sim
