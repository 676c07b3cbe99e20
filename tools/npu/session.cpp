// SPDX-License-Identifier: MIT
#include "tools/npu/session.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/npy.hpp"

namespace npu::cli {

Session::Session(const Device& device, const Program& program)
    : declared_(program.inputs()),
      detector_(program.detector()),
      runnable_(device.get(), program),
      queue_(device) {
    kit::Shapes greatest;
    std::ranges::transform(declared_, std::back_inserter(greatest), &Tensor::shape);
    set_shapes(greatest);
}

void Session::set_shapes(const kit::Shapes& shapes) {
    if (auto chosen = runnable_.for_shapes(shapes); chosen != current_) {
        current_ = std::move(chosen);
        inputs_.assign(current_->inputs().begin(), current_->inputs().end());
        outputs_.assign(current_->outputs().begin(), current_->outputs().end());
        results_.resize(outputs_.size());
    }
}

const std::vector<Bytes>& Session::run(const std::vector<Bytes>& inputs) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const Tensor& tensor = inputs_[i];
        std::byte* memory = current_->memory(i).data();
        if (tensor.strides.empty()) {
            // gcc 12 makes a loop over single bytes of std::ranges::copy.
            std::copy_n(inputs[i].data(), inputs[i].size(), memory);
        } else {
            copy_strided(tensor.shape, traits_of(tensor.type).size, inputs[i].data(),
                         dense_strides(tensor.shape), memory, tensor.strides);
        }
    }
    current_->executable().run(queue_, current_->bindings()).wait();
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        Tensor& tensor = outputs_[i];
        if (tensor.counted_by >= 0) {
            tensor = current_->result(inputs_.size() + i);
        }
        results_[i].resize(dense_size(tensor));
        const std::byte* memory = current_->memory(inputs_.size() + i).data();
        if (tensor.strides.empty()) {
            std::copy_n(memory, results_[i].size(), results_[i].data());
        } else {
            copy_strided(tensor.shape, traits_of(tensor.type).size, memory, tensor.strides,
                         results_[i].data(), dense_strides(tensor.shape));
        }
    }
    return results_;
}

Program load_program(Target target, const ModelArguments& model) {
    Program program(model.path, target, model.options);
    const std::vector<std::string> names = program.signatures();
    const auto chooses = [](std::string_view option) { return option.starts_with("signature="); };
    if (!names.empty() && std::ranges::none_of(model.options, chooses)) {
        note_assumption(
            printable(fmt::format("using the signature '{}'; --signature picks another: '{}'",
                                  names[0], fmt::join(names.begin() + 1, names.end(), "', '"))));
    }
    return program;
}

Program load_for_inputs(const Device& device, const RunArguments& arguments) {
    try {
        return load_program(device, arguments.model);
    } catch (const Error& error) {
        const auto is_array = [](const std::string& path) {
            return lower_case_extension(path) == ".npy";
        };
        if (std::string_view(error.what()).find("--input-shape") == std::string_view::npos ||
            arguments.inputs.empty() || !std::ranges::all_of(arguments.inputs, is_array) ||
            arguments.stream || arguments.samples > 0 || !arguments.truth.empty()) {
            throw;
        }
    }
    ModelArguments model{arguments.model.path};
    for (const std::string& path : arguments.inputs) {
        const Bytes file = read_file(path);
        const Shape shape = about_file(path, [&] { return parse_npy(file).shape; });
        model.options.push_back(
            fmt::format("input_shape={}={}", model.options.size(), fmt::join(shape, "x")));
    }
    model.options.insert(model.options.end(), arguments.model.options.begin(),
                         arguments.model.options.end());
    return load_program(device, model);
}

}  // namespace npu::cli
