// SPDX-License-Identifier: MIT
// What the runtime's tests share.
#pragma once

#include <gtest/gtest.h>
#include <hw/commands.h>

#include <functional>
#include <npu/npu.hpp>
#include <string>
#include <vector>

#include "umd/common/unique_fd.hpp"

namespace npu::test {

using umd::UniqueFd;
using Floats = std::vector<float>;

bool in_guest();
bool on_debug_kernel();

// 1, or more in the long tests.
unsigned repeats();

// The guest's node, or on the host the in-process device.
Device open_device();

// The same, with faults armed as npu_sim_inject() spells them.
Device open_device_with(const std::string& faults);

// Whether `action` throws this status, with a message that has each of `words`.
testing::AssertionResult fails(npu_status status, const std::vector<std::string>& words,
                               const std::function<void()>& action);

bool is_readable(int fd, int timeout_ms);
inline constexpr int kPatienceMs = 120'000;

Buffer buffer_of(const Device& device, const Floats& values, std::uint32_t flags = 0);
Floats floats_in(const Buffer& buffer);

// Small whole numbers, so that sums of their products are exact in any order.
Floats whole_numbers(std::size_t count, unsigned seed);

// Command streams.
inline constexpr std::uint32_t kSram = 64 << 10;
using Commands = std::vector<npu_cmd_copy>;
npu_cmd_copy load(std::uint32_t region, std::uint32_t bytes, std::uint64_t sram_address = 0);
npu_cmd_copy store(std::uint32_t region, std::uint32_t bytes);
Buffer stream_of(const Device& device, const Commands& commands);
// Copies region 0 to region 1.
Buffer copy_stream(const Device& device, std::uint32_t bytes);

// y = x W', with an answer that the test works out itself.
struct Layer {
    Layer(std::int64_t row_count, std::int64_t width_in, std::int64_t width_out, unsigned seed);

    Graph graph() const;
    Floats input(unsigned seed) const { return whole_numbers(rows * inputs, seed); }
    Floats expected(const Floats& x) const;
    std::size_t output_bytes() const { return rows * outputs * sizeof(float); }

    std::int64_t rows;
    std::int64_t inputs;
    std::int64_t outputs;
    Floats weights;
};

// A Layer on a device, with a queue and buffers of its own.
struct LoadedLayer {
    LoadedLayer(const Device& device, const Layer& layer);

    // Clears the output first, so that no earlier result can pass for this one.
    Floats run(const Floats& x) const;

    Executable executable;
    Queue queue;
    Buffer input;
    Buffer output;
};

// Calls of operator new by this thread.
std::size_t allocation_count();

}  // namespace npu::test
