// SPDX-License-Identifier: MIT
#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"
#include "umd/api/model_handles.hpp"
#include "umd/common/log.hpp"
#include "umd/graph/operators/detection.hpp"
#include "umd/program/cache.hpp"
#include "umd/program/container.hpp"
#include "umd/program/disassemble.hpp"

using namespace npu::umd;

namespace {

Target target_of(const npu_device* device, const Options& options) {
    Target target;
    if (device != nullptr) {
        const DeviceInfo& info = device->device->info();
        target = {info.sram_bytes, info.macs_per_cycle, info.clock_hz, info.bandwidth};
    }
    target.sram_bytes = options.sram_bytes.value_or(target.sram_bytes);
    return target;
}

Program compile_for(Graph graph, const Target& target, const Options& options) {
    debug("compiling {} nodes for {} bytes of SRAM", graph.nodes.size(), target.sram_bytes);
    Program program = compile(std::move(graph), target, options.compile);
    debug("compiled: {} bytes of commands, {} of constants, {} of scratch",
          program.stream.bytes.size(), program.constants.bytes.size(), program.scratch_bytes);
    return program;
}

Program load(const SharedBytes& image, const npu_device* device, const Options& options) {
    if (!is_container(image.bytes)) {
        return compile_model([&] { return image; }, std::bind_front(import_model, image), device,
                             options);
    }
    if (!options.given.empty()) {
        fail(ErrorKind::InvalidArgument,
             "the program is already compiled, so options cannot apply; give them with its model");
    }
    Program program = read_container(image);
    if (device != nullptr) {
        const DeviceInfo& info = device->device->info();
        check_runs_on(program, info.command_set, static_cast<std::uint32_t>(info.features),
                      info.sram_bytes);
    }
    return program;
}

npu_detector detector_of(const Program& program) {
    const auto first_output = static_cast<std::uint32_t>(
        kFirstTensorRegion +
        std::ranges::count(program.tensors, TensorRole::Input, &TensorInfo::role));
    const auto is_output = [&](const HostOperand& result) { return result.region >= first_output; };
    for (const HostStep& step : program.host_steps) {
        if (step.kind == "detection_postprocess" && std::ranges::all_of(step.outputs, is_output)) {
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

Program npu::umd::compile_model(const std::function<SharedBytes()>& identity,
                                const std::function<Graph(const ImportOptions&)>& read,
                                const npu_device* device, const Options& options) {
    // The key covers one file, so a model that reads others is never stored.
    bool is_one_file = true;
    ImportOptions reading = options.import;
    if (reading.read_beside) {
        reading.read_beside = [&](const std::string& name) {
            is_one_file = false;
            return options.import.read_beside(name);
        };
    }
    const Target target = target_of(device, options);
    // Only a real compilation dumps its passes.
    const auto cache = options.compile.dump ? std::nullopt : ProgramCache::from_environment();
    if (!cache) {
        return compile_for(read(reading), target, options);
    }
    static_assert(std::has_unique_object_representations_v<Target>);
    const CacheKey key =
        cache->key(identity().bytes, options.given, std::as_bytes(std::span(&target, 1)));
    if (auto program = cache->find(key)) {
        return std::move(*program);
    }
    Program program = compile_for(read(reading), target, options);
    if (is_one_file) {
        cache->store(key, program);
    }
    return program;
}

npu_status npu_check_options(const char* const* options) {
    return guarded([&] { parse_options(options); });
}

npu_status npu_program_compile(const npu_graph* graph, const npu_device* device,
                               const char* const* options, npu_program** program) {
    return guarded([&] {
        required(program, "program");
        const Options parsed = parse_options(options);
        *program = new npu_program{
            compile_for(required(graph, "graph")->graph, target_of(device, parsed), parsed)};
    });
}

npu_status npu_program_load(const void* data, size_t size, const npu_device* device,
                            const char* const* options, npu_program** program) {
    return guarded([&] {
        required(program, "program");
        *program =
            new npu_program{load(copy_of(bytes_of(data, size)), device, parse_options(options))};
    });
}

npu_status npu_program_load_file(const char* path, const npu_device* device,
                                 const char* const* options, npu_program** program) {
    return guarded([&] {
        required(program, "program");
        const Options parsed = options_for_file(path, options);
        const SharedBytes image = contents_of(path);
        *program = new npu_program{about_file(path, [&] { return load(image, device, parsed); })};
    });
}

void npu_program_release(npu_program* program) {
    delete program;
}

npu_status npu_program_save(const npu_program* program, npu_write_fn write, void* context) {
    return guarded([&] {
        const auto bytes = write_container(required(program, "program")->program);
        required(write, "write")(context, bytes.data(), bytes.size());
    });
}

npu_status npu_program_disassemble(const npu_program* program, npu_write_fn write, void* context) {
    return guarded([&] {
        const Program& own = required(program, "program")->program;
        const std::string text =
            fmt::format("{} bytes of commands, {} of constants, {} of scratch, {} of SRAM\n",
                        own.stream.bytes.size(), own.constants.bytes.size(), own.scratch_bytes,
                        own.sram_bytes) +
            disassemble(own.stream.bytes, own.layers);
        required(write, "write")(context, text.data(), text.size());
    });
}

uint32_t npu_program_tensor_count(const npu_program* program) {
    return program != nullptr ? program->program.tensors.size() : 0;
}

npu_status npu_program_get_tensor(const npu_program* program, uint32_t index, npu_tensor* tensor) {
    return guarded([&] {
        const auto& tensors = required(program, "program")->program.tensors;
        if (index >= tensors.size()) {
            fail(ErrorKind::InvalidArgument, "there is no tensor {}: the program has {}", index,
                 tensors.size());
        }
        copy_out(to_description(tensors[index]), tensor, "tensor");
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
