// SPDX-License-Identifier: MIT
#include "plugins/litert/kernel.hpp"

#include <chrono>
#include <cstring>

#include "plugins/litert/model_writer.hpp"
#include "plugins/litert/report.hpp"

namespace npu::litert {
namespace {

// Each has its own copy of the weights on the device.
constexpr std::size_t kShapesKept = 4;

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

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

std::vector<Shape> Kernel::input_shapes(const TfLiteContext& context) const {
    std::vector<Shape> shapes;
    for (const Indices* tensors : {&partition_.inputs, &partition_.variables}) {
        for (const int index : *tensors) {
            shapes.push_back(to_vector(context.tensors[index].dims));
        }
    }
    return shapes;
}

Kernel::Compiled Kernel::compile(const TfLiteContext& context) const {
    const Device& device = client_->device;
    const std::vector<std::byte> model = write_model(context, partition_);
    const Program program(model, device, client_->settings.compiler);
    Compiled compiled{input_shapes(context), program.outputs(), Executable(device, program)};
    const auto bind = [&](int index, const Tensor& tensor) {
        const Buffer& buffer = compiled.buffers.emplace_back(device, tensor.size);
        compiled.bindings.push_back(buffer);
        return Transfer{index, buffer.map()};
    };
    const Indices indices = bound_inputs(context, partition_);
    const std::vector<Tensor> inputs = program.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        compiled.before.push_back(bind(indices.at(i), inputs[i]));
    }
    for (std::size_t i = 0; i < compiled.outputs.size(); ++i) {
        compiled.after.push_back(bind(partition_.outputs.at(i), compiled.outputs[i]));
    }
    // Variables live in LiteRT, where the application can reset them and a fault cannot harm them.
    for (const Tensor& state : program.states()) {
        compiled.before.push_back(bind(std::stoi(state.name), state));
        compiled.after.push_back(compiled.before.back());
    }
    return compiled;
}

void Kernel::prepare(TfLiteContext& context) {
    client_->device.check();
    if (partition_.outputs.empty()) {
        return;
    }
    const auto known = std::ranges::find(recent_, input_shapes(context), &Compiled::input_shapes);
    if (known != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, known);
    } else {
        if (recent_.size() == kShapesKept) {
            recent_.pop_back();
        }
        const auto start = Clock::now();
        recent_.push_front(compile(context));
        if (client_->settings.verbose) {
            report_compiled(number_, recent_.front().input_shapes, milliseconds_since(start));
        }
    }
    for (std::size_t i = 0; i < partition_.outputs.size(); ++i) {
        const Tensor& output = recent_.front().outputs[i];
        TfLiteTensor& tensor = context.tensors[partition_.outputs[i]];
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
    client_->device.check();
    if (recent_.empty()) {
        return;
    }
    const auto start = Clock::now();
    const Compiled& compiled = recent_.front();
    for (const auto& [tensor, memory] : compiled.before) {
        if (const char* data = data_of(context, tensor, memory.size())) {
            std::memcpy(memory.data(), data, memory.size());
        }
    }
    client_->run(compiled.executable, compiled.bindings);
    for (const auto& [tensor, memory] : compiled.after) {
        if (char* data = data_of(context, tensor, memory.size())) {
            std::memcpy(data, memory.data(), memory.size());
        }
    }
    if (client_->settings.verbose) {
        report_invoked(number_, client_->device, milliseconds_since(start));
    }
}

}  // namespace npu::litert
