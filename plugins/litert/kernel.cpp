// SPDX-License-Identifier: MIT
#include "plugins/litert/kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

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

void resize(TfLiteContext& context, TfLiteTensor& tensor, const Tensor& output) {
    // The library gives a complex number's two parts an axis of their own.
    const int parts = tensor.type == kTfLiteComplex64 && !output.shape.empty() ? 1 : 0;
    const Shape shape(output.shape.begin(), output.shape.end() - parts);
    require(context.ResizeTensor(&context, &tensor, to_array(shape).release()), "resize an output");
    // LiteRT's Python refuses an empty tensor that still has memory.
    if (tensor.allocation_type == kTfLiteDynamic && tensor.bytes == 0) {
        std::free(std::exchange(tensor.data.data, nullptr));
    }
}

}  // namespace

kit::Shapes Kernel::input_shapes(const TfLiteContext& context) const {
    kit::Shapes shapes;
    for (const Indices* tensors : {&partition_.inputs, &partition_.variables}) {
        for (const int index : *tensors) {
            const Shape shape = to_vector(context.tensors[index].dims);
            shapes.emplace_back(shape.begin(), shape.end());
        }
    }
    return shapes;
}

Program Kernel::compile(const TfLiteContext& context, const kit::Shapes& shapes) {
    const kit::Stopwatch time;
    if (current_ && !std::exchange(shares_weights_, true)) {
        programs_.clear();
    }
    Options options = client_->settings.compiler;
    if (shares_weights_) {
        options.emplace_back("share_weights=on");
    }
    Program program =
        source_of(context, partition_, Extents::Present).compile(client_->device, options);
    if (client_->settings.verbose) {
        kit::say(fmt::format("partition {} compiled for {} in {:.3f} ms", number_,
                             fmt::join(shapes, ", "), time.milliseconds()));
    }
    return program;
}

// Variable tensors live in LiteRT, where the application can reset them and a fault cannot harm
// them. Resource variables, which it cannot see, stay on the device.
Indices Kernel::tensors_of(const TfLiteContext& context, const kit::Loaded& program) const {
    Indices tensors = bound_inputs(context, partition_);
    tensors.insert(tensors.end(), partition_.outputs.begin(), partition_.outputs.end());
    for (const Tensor& rest : std::span(program.tensors()).subspan(tensors.size())) {
        const auto found = std::ranges::find(partition_.variables, rest.name, variable_name);
        tensors.push_back(found != partition_.variables.end() ? *found : -1);
    }
    return tensors;
}

void Kernel::prepare(TfLiteContext& context) {
    client_->device.check();
    if (partition_.outputs.empty()) {
        return;
    }
    const kit::Shapes shapes = input_shapes(context);
    current_ = programs_.get(kit::key_of(shapes), [&] { return compile(context, shapes); });
    tensors_ = tensors_of(context, *current_);
    for (std::size_t i = 0; i < partition_.outputs.size(); ++i) {
        const Tensor& output = current_->outputs()[i];
        TfLiteTensor& tensor = context.tensors[partition_.outputs[i]];
        // Files often leave the outputs of detection post-processing undescribed.
        if (output.type == NPU_DTYPE_FLOAT32 && tensor.type != kTfLiteComplex64) {
            tensor.type = kTfLiteFloat32;
        }
        if (output.counted_by < 0) {
            resize(context, tensor, output);
        } else if (std::exchange(tensor.allocation_type, kTfLiteDynamic) != kTfLiteDynamic) {
            tensor.data.raw = nullptr;
        }
    }
}

void Kernel::invoke(TfLiteContext& context) {
    if (!current_) {
        return;
    }
    const kit::Stopwatch time;
    const kit::Loaded& program = *current_;
    std::vector<npu_binding> bindings(tensors_.size());
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
        if (tensors_[i] >= 0 && program.tensors()[i].role != NPU_ROLE_OUTPUT) {
            const std::span<std::byte> memory = program.memory(i);
            if (const char* data = data_of(context, tensors_[i], memory.size())) {
                std::memcpy(memory.data(), data, memory.size());
            }
            bindings[i] = program.buffer(i);
        }
    }
    client_->queue.run(program, program.bindings(std::move(bindings)), client_->turn());
    for (std::size_t i = program.inputs().size(); i < tensors_.size(); ++i) {
        if (tensors_[i] < 0) {
            continue;
        }
        std::size_t size = program.tensors()[i].size;
        if (program.tensors()[i].counted_by >= 0) {
            const Tensor result = program.result(i);
            resize(context, context.tensors[tensors_[i]], result);
            size = result.size;
        }
        if (char* data = data_of(context, tensors_[i], size)) {
            std::memcpy(data, program.memory(i).data(), size);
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
