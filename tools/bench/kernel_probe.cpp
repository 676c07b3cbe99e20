// SPDX-License-Identifier: MIT
// npu-bench-kernel DEVICE KERNELS.elf HOST.so NAME ELEMENTS ROUNDS
//
// Times a kernel from x[n] to y[n] on the device and as the host's own code, in turns. Each round
// prints the two medians in milliseconds. Both sides work on memory that is already theirs.
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <npu/npu.hpp>
#include <random>
#include <stdexcept>

namespace {

using Function = void (*)(const float* x, float* y, int n);

template <typename Work>
double median_milliseconds(Work work) {
    using Clock = std::chrono::steady_clock;
    std::vector<double> times;
    for (const auto end = Clock::now() + std::chrono::milliseconds(100);
         times.size() < 3 || Clock::now() < end;) {
        const auto start = Clock::now();
        work();
        times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

Function host_function(const std::string& library, const std::string& name) {
    void* handle = dlopen(library.c_str(), RTLD_NOW);
    void* symbol = handle != nullptr ? dlsym(handle, name.c_str()) : nullptr;
    if (symbol == nullptr) {
        throw std::runtime_error(dlerror());
    }
    return reinterpret_cast<Function>(symbol);
}

void measure(const std::vector<std::string>& words) {
    const npu::Device device(words.at(1));
    const std::string& name = words.at(4);
    const Function on_host = host_function(words.at(3), name);
    const int count = std::stoi(words.at(5));

    npu::Graph graph;
    graph.add_kernels(npu::Kernels(words.at(2)));
    const std::uint32_t input = graph.add_tensor({.role = NPU_ROLE_INPUT, .shape = {count}});
    graph.add_output(graph.apply("kernel." + name, {input})[0]);
    const npu::Executable executable(device, npu::Program(graph, device));
    const npu::Queue queue(device);

    const npu::Buffer x(device, count * sizeof(float));
    const npu::Buffer y(device, count * sizeof(float));
    const npu::Buffer expected(device, count * sizeof(float));
    const auto floats = [count](const npu::Buffer& buffer) {
        return std::span(reinterpret_cast<float*>(buffer.map().data()), count);
    };
    std::mt19937 random;
    std::ranges::generate(floats(x), [&] { return std::normal_distribution<float>()(random); });

    for (int round = std::stoi(words.at(6)); round > 0; --round) {
        const double ours = median_milliseconds([&] { executable.run(queue, {x, y}).wait(); });
        const double theirs =
            median_milliseconds([&] { on_host(floats(x).data(), floats(expected).data(), count); });
        fmt::print("{} {}\n", ours, theirs);
    }
    const auto is_close = [](float a, float b) { return std::abs(a - b) <= 1e-5F; };
    if (!std::ranges::equal(floats(y), floats(expected), is_close)) {
        throw std::runtime_error("the two sides' results differ");
    }
}

}  // namespace

int main(int argc, char** argv) {
    try {
        measure({argv, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "npu-bench-kernel: {}\n", error.what());
        return 1;
    }
}
