// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <vector>

#include "plugins/kit/variants.hpp"
#include "tools/npu/commands/commands.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

// Says which of several signatures it is for, unless the user has chosen.
Program load_program(Target target, const ModelArguments& model);

// A model that lacks shapes takes them from its input files, if those are arrays.
Program load_for_inputs(const Device& device, const RunArguments& arguments);

// A model on a device, with a buffer for each input and output.
class Session {
public:
    Session(const Device& device, const Program& program);
    Session(const Device& device, const ModelArguments& model)
        : Session(device, load_program(device, model)) {}

    // With their ranges, if they have any.
    const std::vector<Tensor>& declared_inputs() const { return declared_; }
    // Chooses shapes within those. They start as the greatest.
    void set_shapes(const kit::Shapes& shapes);

    const std::vector<Tensor>& inputs() const { return inputs_; }
    // If the data decide an output's shape, it is the one from the last run.
    const std::vector<Tensor>& outputs() const { return outputs_; }
    const npu_detector& detector() const { return detector_; }

    // Writes the inputs, runs, waits and reads the outputs. They last until the next run.
    const std::vector<Bytes>& run(const std::vector<Bytes>& inputs);
    void reset_state() { runnable_.state()->reset(); }

private:
    std::vector<Tensor> declared_;
    npu_detector detector_;
    kit::Runnable runnable_;
    Queue queue_;
    std::shared_ptr<const kit::Loaded> current_;
    std::vector<Tensor> inputs_;
    std::vector<Tensor> outputs_;
    std::vector<Bytes> results_;
};

template <typename Body>
double milliseconds_of(Body body) {
    const auto start = std::chrono::steady_clock::now();
    body();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

}  // namespace npu::cli
