// SPDX-License-Identifier: MIT
#include "tools/npu/profile/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "tools/npu/error.hpp"
#include "tools/npu/inputs.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/pte.hpp"
#include "tools/npu/session.hpp"

namespace npu::cli {
namespace {

double ratio(std::uint64_t dividend, std::uint64_t divisor) {
    return divisor != 0 ? static_cast<double>(dividend) / static_cast<double>(divisor) : 0;
}

std::vector<NodeProfile> layers_of(const Program& program, const Device& target,
                                   const ProfileArguments& arguments) {
    const std::vector<Tensor> tensors = program.inputs();
    std::vector<Bytes> inputs = profile_inputs(tensors, arguments);
    std::vector<const void*> addresses;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (const Tensor& tensor = tensors[i]; !tensor.strides.empty()) {
            Bytes spread(tensor.size);
            copy_strided(tensor.shape, traits_of(tensor.type).size, inputs[i].data(),
                         dense_strides(tensor.shape), spread.data(), tensor.strides);
            inputs[i] = std::move(spread);
        }
        addresses.push_back(inputs[i].data());
    }
    try {
        return program.profile(target, addresses);
    } catch (const Error& error) {
        if (error.status() != NPU_ERROR_JOB_FAILED || !arguments.inputs.empty()) {
            throw;
        }
        fail("{}; the inputs were random, and -i gives real ones", error.what());
    }
}

// Partitions run one after another.
std::vector<NodeProfile> layers_of(const Device& target, const ProfileArguments& arguments) {
    std::vector<NodeProfile> layers;
    std::uint64_t cycles = 0;
    for (const Program& program : programs_of(target, arguments)) {
        const std::uint64_t start = cycles;
        for (NodeProfile& layer : layers_of(program, target, arguments)) {
            for (npu_busy_span& span : layer.spans) {
                span.start += start;
                span.finish += start;
            }
            cycles += layer.figures.cycles;
            layers.push_back(std::move(layer));
        }
    }
    return layers;
}

}  // namespace

std::vector<Program> programs_of(const Device& target, const ProfileArguments& arguments) {
    const ModelArguments& model = arguments.model;
    std::vector<Program> programs;
    if (lower_case_extension(model.path) != ".pte") {
        programs.push_back(load_program(target, model));
        return programs;
    }
    const Bytes file = read_file(model.path);
    for (const auto bytes : about_file(model.path, [&] { return programs_in_pte(file); })) {
        programs.emplace_back(bytes, target, model.options);
    }
    if (programs.size() > 1 && !arguments.inputs.empty()) {
        fail<UsageError>("{} has {} partitions, so -i cannot give their inputs", model.path,
                         programs.size());
    }
    note_assumption(fmt::format("{} has {} partition{} on the NPU; any work on the CPU is left out",
                                model.path, programs.size(), programs.size() == 1 ? "" : "s"));
    return programs;
}

std::vector<Bytes> profile_inputs(const std::vector<Tensor>& tensors,
                                  const ProfileArguments& arguments) {
    if (arguments.inputs.empty()) {
        return random_inputs(tensors, 0);
    }
    if (arguments.inputs.size() != tensors.size()) {
        fail<UsageError>("the model has {} inputs, and -i gives {}", tensors.size(),
                         arguments.inputs.size());
    }
    std::vector<Bytes> inputs;
    inputs.reserve(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        inputs.push_back(read_input(arguments.inputs[i], tensors[i], {}));
    }
    return inputs;
}

Profile::Profile(const Device& target, const ProfileArguments& arguments)
    : device(target.info()), layers(layers_of(target, arguments)) {
    device.name = device.firmware_version = nullptr;
    using Figures = npu_node_profile;
    for (const NodeProfile& layer : layers) {
        for (const auto field :
             {&Figures::cycles, &Figures::macs, &Figures::bytes_read, &Figures::bytes_written,
              &Figures::dma_cycles, &Figures::mac_cycles, &Figures::vector_cycles,
              &Figures::core_cycles}) {
            total.*field += layer.figures.*field;
        }
        total.sram_bytes = std::max(total.sram_bytes, layer.figures.sram_bytes);
    }
    // By npu_engine. Of equals, the first is the bound.
    const std::array busy{std::uint64_t{0}, total.dma_cycles, total.mac_cycles, total.vector_cycles,
                          total.core_cycles};
    total.bound = static_cast<npu_engine>(std::ranges::max_element(busy) - busy.begin());
}

double Profile::seconds(std::uint64_t cycles) const {
    return ratio(cycles, device.clock_hz);
}

double Profile::bytes_per_cycle() const {
    return ratio(device.bandwidth_bytes_per_second, device.clock_hz);
}

double Profile::mac_use(const npu_node_profile& figures) const {
    return ratio(figures.macs, figures.cycles) / device.macs_per_cycle;
}

double Profile::share(std::uint64_t cycles) const {
    return ratio(cycles, total.cycles);
}

std::vector<std::size_t> Profile::hottest() const {
    constexpr std::size_t kMost = 5;
    const auto cycles = [this](std::size_t node) { return layers[node].figures.cycles; };
    std::vector<std::size_t> nodes(layers.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    std::erase_if(nodes, [&](std::size_t node) { return cycles(node) == 0; });
    std::ranges::stable_sort(nodes, std::greater(), cycles);
    nodes.resize(std::min(kMost, (nodes.size() + 2) / 3));
    return nodes;
}

std::string_view bound_name(npu_engine engine) {
    switch (engine) {
    case NPU_ENGINE_DMA: return "memory";
    case NPU_ENGINE_MAC: return "mac";
    case NPU_ENGINE_VECTOR: return "vector";
    case NPU_ENGINE_CORES: return "cores";
    default: return "none";
    }
}

std::string describe(const npu_device_info& device) {
    return fmt::format("{} MACs a cycle, {} MHz, {:g} GB/s, {} KiB of SRAM", device.macs_per_cycle,
                       device.clock_hz / 1'000'000,
                       ratio(device.bandwidth_bytes_per_second, 1'000'000'000),
                       device.sram_bytes >> 10);
}

}  // namespace npu::cli
