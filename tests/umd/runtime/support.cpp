// SPDX-License-Identifier: MIT
#include "tests/umd/runtime/support.hpp"

#include <poll.h>

#include <cstdlib>
#include <random>

namespace npu::test {

bool in_guest() {
    return std::getenv("NPU_VM_KERNEL") != nullptr;
}

bool on_debug_kernel() {
    const char* kernel = std::getenv("NPU_VM_KERNEL");
    return kernel != nullptr && std::string(kernel) == "debug";
}

unsigned repeats() {
    const char* count = std::getenv("NPU_REPEAT");
    return count != nullptr ? std::stoul(count) : 1;
}

Device open_device() {
    return Device(in_guest() ? "/dev/accel/accel0" : "sim");
}

Device open_device_with(const std::string& faults) {
    if (!in_guest()) {
        return Device("sim:fault=" + faults);
    }
    EXPECT_EQ(std::system(("npu-vm-ctl inject " + faults).c_str()), 0);
    return open_device();
}

testing::AssertionResult fails(npu_status status, const std::vector<std::string>& words,
                               const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        const std::string message = error.what();
        const auto has = [&](const std::string& word) {
            return message.find(word) != message.npos;
        };
        return testing::AssertionResult(error.status() == status && std::ranges::all_of(words, has))
               << "status " << error.status() << ": " << message;
    }
    return testing::AssertionFailure() << "it succeeded";
}

bool is_readable(int fd, int timeout_ms) {
    pollfd request{fd, POLLIN};
    return ::poll(&request, 1, timeout_ms) == 1 && (request.revents & POLLIN) != 0;
}

Buffer buffer_of(const Device& device, const Floats& values, std::uint32_t flags) {
    Buffer buffer(device, values.size() * sizeof(float), flags);
    std::ranges::copy(values, buffer.map<float>().begin());
    return buffer;
}

Floats floats_in(const Buffer& buffer) {
    const auto values = buffer.map<float>();
    return {values.begin(), values.end()};
}

Floats whole_numbers(std::size_t count, unsigned seed) {
    std::mt19937 random(seed);
    Floats values(count);
    for (float& value : values) {
        value = static_cast<float>(random() % 15) - 7;
    }
    return values;
}

npu_cmd_copy load(std::uint32_t region, std::uint32_t bytes, std::uint64_t sram_address) {
    return {.header = {NPU_OP_COPY, sizeof(npu_cmd_copy)},
            .extent = {1, 1, 1, 1},
            .run = bytes,
            .source = {.region = region},
            .destination = {.region = NPU_REGION_SRAM, .offset = sram_address}};
}

npu_cmd_copy store(std::uint32_t region, std::uint32_t bytes) {
    npu_cmd_copy command = load(region, bytes);
    std::swap(command.source, command.destination);
    return command;
}

Buffer stream_of(const Device& device, const Commands& commands) {
    Buffer stream(device, commands.size() * sizeof(npu_cmd_copy));
    std::ranges::copy(commands, stream.map<npu_cmd_copy>().begin());
    return stream;
}

Buffer copy_stream(const Device& device, std::uint32_t bytes) {
    return stream_of(device, {load(0, bytes), store(1, bytes)});
}

Layer::Layer(std::int64_t row_count, std::int64_t width_in, std::int64_t width_out, unsigned seed)
    : rows(row_count),
      inputs(width_in),
      outputs(width_out),
      weights(whole_numbers(width_in * width_out, seed)) {}

Graph Layer::graph() const {
    Graph graph;
    const auto x = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {rows, inputs}, .name = "x"});
    const auto w = graph.add_tensor({.role = NPU_ROLE_CONSTANT, .shape = {outputs, inputs}},
                                    std::as_bytes(std::span(weights)));
    const auto y =
        graph.add_tensor({.role = NPU_ROLE_OUTPUT, .shape = {rows, outputs}, .name = "y"});
    graph.add_node("fully_connected", {x, w}, {y}, {}, "dense");
    return graph;
}

Floats Layer::expected(const Floats& x) const {
    Floats y(rows * outputs);
    for (std::int64_t i = 0; i < rows * outputs; ++i) {
        for (std::int64_t k = 0; k < inputs; ++k) {
            y[i] += x[i / outputs * inputs + k] * weights[i % outputs * inputs + k];
        }
    }
    return y;
}

LoadedLayer::LoadedLayer(const Device& device, const Layer& layer)
    : executable(device, Program(layer.graph(), device)),
      queue(device),
      input(device, layer.rows * layer.inputs * sizeof(float)),
      output(device, layer.output_bytes()) {}

Floats LoadedLayer::run(const Floats& x) const {
    std::ranges::copy(x, input.map<float>().begin());
    std::ranges::fill(output.map<float>(), 0.5F);
    executable.run(queue, {input, output}).wait();
    return floats_in(output);
}

}  // namespace npu::test
