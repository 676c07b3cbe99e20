// SPDX-License-Identifier: MIT
#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"
#include "umd/api/model_handles.hpp"
#include "umd/graph/operators/detection.hpp"
#include "umd/program/container.hpp"
#include "umd/program/disassemble.hpp"
#include "umd/recipe/recipe.hpp"

using namespace npu::umd;

namespace {

const TensorInfo& tensor_of(const npu_program* program, std::uint32_t index) {
    const auto& tensors = required(program, "program")->program.tensors;
    expect(index < tensors.size(), "there is no tensor {}: the program has {}", index,
           tensors.size());
    return tensors[index];
}

npu_detector detector_of(const Program& program) {
    if (const auto& found = program.detector) {
        return {.class_count = found->class_count,
                .boxes = found->boxes,
                .classes = found->classes,
                .scores = found->scores,
                .count = found->count};
    }
    const auto first_output = static_cast<std::uint32_t>(
        kFirstTensorRegion +
        std::ranges::count(program.tensors, TensorRole::Input, &TensorInfo::role));
    const auto is_output = [&](const HostOperand& result) { return result.region >= first_output; };
    for (const HostStep& step : program.host_steps) {
        if (std::ranges::all_of(step.outputs, is_output)) {
            const auto output = [&](std::size_t i) {
                return step.outputs[i].region - first_output;
            };
            const std::int64_t classes = DetectionSettings::from(step.attributes).classes;
            return {.class_count = static_cast<std::uint32_t>(classes),
                    .boxes = output(0),
                    .classes = output(1),
                    .scores = output(2),
                    .count = output(3)};
        }
    }
    return {};
}

}  // namespace

npu_status npu_check_options(const char* const* options) {
    return guarded([&] { parse_options(options); });
}

npu_status npu_program_compile(const npu_graph* graph, const npu_device* device,
                               const char* const* options, npu_program** program) {
    return guarded([&] {
        required(program, "program");
        *program = new npu_program(
            compile_graph(required(graph, "graph")->graph, device, parse_options(options)));
    });
}

npu_status npu_program_load(const void* data, size_t size, const npu_device* device,
                            const char* const* options, npu_program** program) {
    return guarded([&] {
        required(program, "program");
        *program = new npu_program(
            load_program(copy_of(bytes_of(data, size)), device, parse_options(options)));
    });
}

npu_status npu_program_load_file(const char* path, const npu_device* device,
                                 const char* const* options, npu_program** program) {
    return guarded([&] {
        required(program, "program");
        const Options parsed = options_for_file(path, options);
        const SharedBytes image = contents_of(path);
        *program =
            new npu_program(about_file(path, [&] { return load_program(image, device, parsed); }));
    });
}

npu_status npu_program_specialize(const npu_program* program, const char* const* options,
                                  npu_program** result) {
    return guarded([&] {
        required(result, "result");
        *result =
            new npu_program(specialize(*required(program, "program"), parse_options(options)));
    });
}

const char* npu_program_signature(const npu_program* program, uint32_t index) {
    const bool exists = program != nullptr && index < program->signatures.size();
    return exists ? program->signatures[index].c_str() : nullptr;
}

void npu_program_release(npu_program* program) {
    delete program;
}

npu_status npu_program_save(const npu_program* program, npu_write_fn write, void* context) {
    return guarded([&] {
        const npu_program& own = *required(program, "program");
        const auto bytes =
            own.recipe ? write_container(write_recipe(*own.recipe)) : write_container(own.program);
        required(write, "write")(context, bytes.data(), bytes.size());
    });
}

npu_status npu_program_disassemble(const npu_program* program, npu_write_fn write, void* context) {
    return guarded([&] {
        const Program& own = required(program, "program")->program;
        std::uint64_t constants = own.constants.bytes.size();
        for (const SharedBlock& block : own.shared) {
            constants += block.size;
        }
        const std::string text =
            fmt::format("{} bytes of commands, {} of constants, {} of scratch, {} of SRAM\n",
                        own.stream.bytes.size(), constants, own.scratch_bytes, own.sram_bytes) +
            disassemble(own.stream.bytes, own.layers);
        required(write, "write")(context, text.data(), text.size());
    });
}

uint32_t npu_program_tensor_count(const npu_program* program) {
    return program != nullptr ? program->program.tensors.size() : 0;
}

npu_status npu_program_get_tensor(const npu_program* program, uint32_t index, npu_tensor* tensor) {
    return guarded([&] { copy_out(to_description(tensor_of(program, index)), tensor, "tensor"); });
}

npu_status npu_program_get_extents(const npu_program* program, uint32_t index,
                                   npu_extents* extents) {
    return guarded([&] {
        const TensorInfo& tensor = tensor_of(program, index);
        copy_out({.counted_by = tensor.counted_by,
                  .counted_axis = static_cast<std::uint32_t>(tensor.counted_axis),
                  .least_shape = tensor.least_shape.empty() ? nullptr : tensor.least_shape.data()},
                 extents, "extents");
    });
}

npu_status npu_program_get_placement(const npu_program* program, npu_placement_fn visit,
                                     void* context) {
    return guarded([&] {
        required(visit, "visit");
        std::uint32_t index = 0;
        for (const Layer& layer : required(program, "program")->program.layers) {
            auto placement = to_placement(layer.placement, layer.kind, layer.name, layer.reason);
            placement.footprint = {.sram_bytes = layer.sram_bytes,
                                   .streamed_bytes = layer.weight_bytes,
                                   .scratch_bytes = layer.scratch_bytes,
                                   .model_weight_bytes = layer.model_weight_bytes,
                                   .stored_weight_bytes = layer.stored_weight_bytes,
                                   .weight_error = layer.weight_error};
            visit(context, index++, &placement);
        }
    });
}

npu_status npu_program_get_detector(const npu_program* program, npu_detector* detector) {
    return guarded([&] {
        copy_out(detector_of(required(program, "program")->program), detector, "detector");
    });
}
