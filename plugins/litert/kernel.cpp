// SPDX-License-Identifier: MIT
#include "plugins/litert/kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "plugins/kit/report.hpp"
#include "plugins/litert/source.hpp"

namespace npu::litert {
namespace {

// Null for an operand that LiteRT gives no memory, such as the unused shape of an old RESHAPE.
char* data_of(const TfLiteContext& context, int index, std::size_t size) {
    const TfLiteTensor& tensor = context.tensors[index];
    if (tensor.data.raw != nullptr && tensor.bytes != size) {
        throw std::runtime_error(fmt::format("tensor {} has {} bytes, and the program expects {}",
                                             index, tensor.bytes, size));
    }
    return size > 0 ? tensor.data.raw : nullptr;
}

}  // namespace

std::string Kernel::input_shapes(const TfLiteContext& context) const {
    std::vector<Shape> shapes;
    for (const Indices* tensors : {&partition_.inputs, &partition_.variables}) {
        for (const int index : *tensors) {
            shapes.push_back(to_vector(context.tensors[index].dims));
        }
    }
    return fmt::format("{}", fmt::join(shapes, ", "));
}

Kernel::Compiled Kernel::compile(const TfLiteContext& context) const {
    const kit::Stopwatch time;
    const Program program = source_of(context, partition_, Extents::Present)
                                .compile(client_->device, client_->settings.compiler);
    // Variables live in LiteRT, where the application can reset them and a fault cannot harm them.
    Compiled compiled{{client_->device.get(), program, /*binds_states=*/true},
                      bound_inputs(context, partition_)};
    Indices& tensors = compiled.tensors;
    tensors.insert(tensors.end(), partition_.outputs.begin(), partition_.outputs.end());
    for (const Tensor& state : program.states()) {
        tensors.push_back(std::stoi(state.name));
    }
    if (client_->settings.verbose) {
        kit::say(fmt::format("partition {} compiled for {} in {:.3f} ms", number_,
                             input_shapes(context), time.milliseconds()));
    }
    return compiled;
}

void Kernel::prepare(TfLiteContext& context) {
    client_->device.check();
    if (partition_.outputs.empty()) {
        return;
    }
    current_ = programs_.get(input_shapes(context), [&] { return compile(context); });
    for (std::size_t i = 0; i < current_->tensors.size(); ++i) {
        const Tensor& output = current_->program.tensors().at(i);
        if (output.role != NPU_ROLE_OUTPUT) {
            continue;
        }
        TfLiteTensor& tensor = context.tensors[current_->tensors[i]];
        // Files often leave the outputs of detection post-processing undescribed.
        if (output.type == NPU_DTYPE_FLOAT32) {
            tensor.type = kTfLiteFloat32;
        }
        const Shape shape(output.shape.begin(), output.shape.end());
        require(context.ResizeTensor(&context, &tensor, to_array(shape).release()),
                "resize an output");
    }
}

void Kernel::invoke(TfLiteContext& context) {
    if (!current_) {
        return;
    }
    const kit::Stopwatch time;
    const auto& [program, tensors] = *current_;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const std::span<std::byte> memory = program.memory(i);
        const char* data = data_of(context, tensors[i], memory.size());
        if (data != nullptr && program.tensors()[i].role != NPU_ROLE_OUTPUT) {
            std::memcpy(memory.data(), data, memory.size());
        }
    }
    client_->queue.run(program);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const std::span<std::byte> memory = program.memory(i);
        char* data = data_of(context, tensors[i], memory.size());
        if (data != nullptr && program.tensors()[i].role != NPU_ROLE_INPUT) {
            std::memcpy(data, memory.data(), memory.size());
        }
    }
    if (client_->settings.verbose) {
        const npu_counters total = client_->device.counters();
        kit::say(fmt::format(
            "partition {} invoked in {:.3f} ms; in all: jobs {}, MACs {}, modelled cycles {}",
            number_, time.milliseconds(), total.jobs, total.macs, total.modelled_cycles));
    }
}

}  // namespace npu::litert
