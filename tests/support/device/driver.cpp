// SPDX-License-Identifier: MIT
#include "tests/support/device/driver.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace npu::test {

Bytes firmware_image(const std::string& name) {
    const std::string path = NPU_FIRMWARE_FOLDER "/" + name + ".bin";
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        throw std::runtime_error("cannot open " + path);
    }
    return {std::istreambuf_iterator<char>(file), {}};
}

Driver::Driver(Machine& machine)
    : machine_(machine),
      shared_(machine.allocate(sizeof(npu_shared))),
      image_(machine.allocate(NPU_CORE_RAM_SIZE)) {}

void Driver::load(const Bytes& image) {
    machine_.write(NPU_REG_RESET, NPU_RESET_DEVICE);
    eventually([this] { return machine_.read(NPU_REG_RESET) == 0; });

    std::fill_n(machine_.at<std::uint8_t>(shared_), sizeof(npu_shared), 0);
    request_head_ = reply_tail_ = 0;
    std::copy(image.begin(), image.end(), machine_.at<std::uint8_t>(image_));
    machine_.write_pair(NPU_REG_WINDOW_ADDRESS_LO, shared_);
    machine_.write(NPU_REG_WINDOW_SIZE, sizeof(npu_shared));
    machine_.write_pair(NPU_REG_BOOT_ADDRESS_LO, image_);
    machine_.write(NPU_REG_BOOT_SIZE, image.size());
    machine_.write(NPU_REG_IRQ_ENABLE, NPU_IRQ_ALL);
    machine_.write(NPU_REG_BOOT, NPU_BOOT_START);
}

npu_message Driver::hello(std::uint32_t time_slice_us, std::uint32_t features) {
    npu_message request = {.type = NPU_MSG_HELLO};
    request.hello = {NPU_PROTOCOL_MAJOR, NPU_PROTOCOL_MINOR, features, time_slice_us};
    return call(request);
}

void Driver::boot(std::uint32_t time_slice_us) {
    static const Bytes image = firmware_image();
    load(image);
    if (hello(time_slice_us).status != NPU_REPLY_OK) {
        throw std::runtime_error("the firmware refused its own protocol");
    }
    settle();
}

std::uint32_t Driver::send(npu_message request) {
    request.id = ++last_id_;
    if (npu_ring_push(&shared().requests, &request_head_, &request) != NPU_RING_OK) {
        throw std::runtime_error("the request ring is full or corrupt");
    }
    machine_.write(NPU_REG_DOORBELL, 1);
    return request.id;
}

npu_ring_result Driver::try_receive(npu_message& reply) {
    return npu_ring_pop(&shared().replies, &reply_tail_, &reply);
}

bool Driver::has_reply() const {
    return npu_load_acquire(&shared().replies.head) != reply_tail_;
}

npu_message Driver::receive() {
    eventually([this] { return has_reply(); });
    npu_message reply;
    if (try_receive(reply) != NPU_RING_OK) {
        throw std::runtime_error("the reply ring is corrupt");
    }
    return reply;
}

npu_message Driver::call(const npu_message& request) {
    const std::uint32_t id = send(request);
    const npu_message reply = receive();
    if (reply.id != id || reply.type != request.type || reply.queue != request.queue) {
        throw std::runtime_error("the next reply is for another request");
    }
    return reply;
}

void Driver::ping() {
    npu_store_release(&shared().ping, ++last_ping_);
    machine_.write(NPU_REG_DOORBELL, 1);
}

bool Driver::ping_is_answered() const {
    return npu_load_acquire(&shared().pong) == last_ping_;
}

void Driver::settle() {
    // The firmware answers a ping before it reads requests, so one alone proves too little.
    for (int round = 0; round < 4; ++round) {
        ping();
        eventually([this] { return ping_is_answered(); });
    }
}

void Driver::wait_until_running(std::uint16_t queue) {
    eventually([&] { return machine_.read(NPU_REG_ACTIVE_QUEUE) == (NPU_ACTIVE_VALID | queue); });
}

std::string Driver::firmware_log() const {
    std::string text(NPU_LOG_SIZE, '\0');
    text.resize(npu_log_copy(&shared(), text.data()));
    return text;
}

npu_message abort_queue(std::uint16_t queue) {
    return {.type = NPU_MSG_ABORT_QUEUE, .queue = queue};
}

npu_message invalidate(const Client& client) {
    npu_message request = {.type = NPU_MSG_INVALIDATE};
    request.invalidate.space = client.space();
    return request;
}

npu_message reset_engines() {
    return {.type = NPU_MSG_RESET_ENGINES};
}

npu_message restarting(npu_message job) {
    job.submit.flags |= NPU_SUBMIT_RESTART_QUEUE;
    return job;
}

}  // namespace npu::test
