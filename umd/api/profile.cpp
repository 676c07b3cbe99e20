// SPDX-License-Identifier: MIT
#include "umd/runtime/profile.hpp"

#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"
#include "umd/api/model_handles.hpp"

using namespace npu::umd;

npu_status npu_program_profile(const npu_program* program, const npu_device* device,
                               npu_profile_fn visit, void* context) {
    return npu_program_profile_on(program, device, nullptr, 0, visit, context);
}

npu_status npu_program_profile_on(const npu_program* program, const npu_device* device,
                                  const void* const* inputs, size_t input_count,
                                  npu_profile_fn visit, void* context) {
    return guarded([&] {
        required(visit, "visit");
        const Program& own = required(program, "program")->program;
        const std::size_t takes = with_role(own.tensors, TensorRole::Input).size();
        expect(input_count == 0 || input_count == takes, "the program has {} inputs, not {}", takes,
               input_count);
        const auto layers = profile(own, required(device, "device")->device->backend(),
                                    array_of(inputs, input_count, "inputs"));
        const Layer none;
        for (std::uint32_t index = 0; index < layers.size(); ++index) {
            const Layer& layer = index < own.layers.size() ? own.layers[index] : none;
            npu_node_profile node = layers[index].figures;
            node.struct_size = sizeof node;
            node.kind = layer.kind.c_str();
            node.name = layer.name.c_str();
            node.sram_bytes = layer.sram_bytes;
            node.spans = layers[index].spans.data();
            node.span_count = layers[index].spans.size();
            std::vector<npu_line_profile> lines;
            for (const auto& [file, line, cycles] : layers[index].lines) {
                lines.push_back({.file = file.c_str(), .line = line, .cycles = cycles});
            }
            node.lines = lines.data();
            node.line_count = lines.size();
            visit(context, index, &node);
        }
    });
}
