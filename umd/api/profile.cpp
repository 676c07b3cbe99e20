// SPDX-License-Identifier: MIT
#include "umd/runtime/profile.hpp"

#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"
#include "umd/api/model_handles.hpp"

using namespace npu::umd;

npu_status npu_program_profile(const npu_program* program, const npu_device* device,
                               npu_profile_fn visit, void* context) {
    return guarded([&] {
        required(visit, "visit");
        const Program& own = required(program, "program")->program;
        const auto layers = profile(own, required(device, "device")->device->info());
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
            visit(context, index, &node);
        }
    });
}
