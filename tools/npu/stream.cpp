// SPDX-License-Identifier: MIT
#include "tools/npu/stream.hpp"

#include <algorithm>

#include "tools/npu/error.hpp"
#include "tools/npu/shapes.hpp"

namespace npu::cli {
namespace {

// By its name, or else by its number.
std::optional<std::size_t> find_tensor(const std::vector<Tensor>& tensors, std::string_view name) {
    std::size_t index = std::ranges::find(tensors, name, &Tensor::name) - tensors.begin();
    for (std::size_t i = 0; index == tensors.size() && i < tensors.size(); ++i) {
        index = std::to_string(i) == name ? i : index;
    }
    return index < tensors.size() ? std::optional(index) : std::nullopt;
}

Bytes zeros(const Tensor& tensor) {
    Bytes values(dense_size(tensor));
    for (std::size_t i = 0; !tensor.scales.empty() && i < element_count(tensor.shape); ++i) {
        set_real(tensor, values, i, 0);
    }
    return values;
}

}  // namespace

Stream::Stream(const RunArguments& arguments, Session& session,
               const std::vector<InputMetadata>& metadata)
    : arguments_(arguments),
      session_(session),
      inputs_(session.inputs().size()),
      results_(session.outputs().size()) {
    std::ranges::for_each(arguments.feeds, [&](const std::string& feed) { connect(feed); });
    const std::vector<std::string> files = paths();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const Tensor& input = session.declared_inputs()[i];
        shapes_.push_back(!files[i].empty() ? shape_in(files[i], input, !inputs_[i].fed_by)
                          : input.least_shape.empty() ? input.shape
                                                      : input.least_shape);
    }
    session.set_shapes(shapes_);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const Tensor& input = session.inputs()[i];
        if (inputs_[i].fed_by) {
            values_.push_back(
                files[i].empty() ? zeros(input)
                                 : read_input(files[i], input, arguments.pixel_scale, metadata[i]));
            continue;
        }
        values_.emplace_back();
        const std::size_t count =
            inputs_[i]
                .file
                .emplace(DataSet::of_steps(files[i], input, arguments.pixel_scale, metadata[i]))
                .size();
        if (count > 1 && steps_ > 1 && count != steps_) {
            fail("{}: it has {} steps, and another input has {}", files[i], count, steps_);
        }
        steps_ = std::max(steps_, count);
    }
}

// Names may have an equals sign themselves.
void Stream::connect(const std::string& feed) {
    const std::vector<Tensor>& inputs = session_.declared_inputs();
    for (std::size_t equals = feed.find('='); equals != std::string::npos;
         equals = feed.find('=', equals + 1)) {
        const auto from = find_tensor(session_.outputs(), feed.substr(0, equals));
        const auto to = find_tensor(inputs, feed.substr(equals + 1));
        if (!from || !to) {
            continue;
        }
        const Tensor& output = session_.outputs()[*from];
        const Tensor& input = inputs[*to];
        if (output.type != input.type || output.scales != input.scales ||
            output.zero_points != input.zero_points ||
            (input.least_shape.empty() &&
             element_count(output.shape) != element_count(input.shape))) {
            fail<UsageError>(
                "--feed {}: the output {} and the input {} differ in type, size or quantization",
                feed, describe(output), describe(input));
        }
        if (std::exchange(inputs_[*to].fed_by, from)) {
            fail<UsageError>("--feed {}: that input is fed twice", feed);
        }
        return;
    }
    fail<UsageError>(
        "--feed {}: give OUTPUT=INPUT, by name or number. The outputs are {}; the inputs are {}",
        feed, describe(session_.outputs()), describe(inputs));
}

// For each input. Empty for one that starts as zeros.
std::vector<std::string> Stream::paths() const {
    if (arguments_.inputs.size() == inputs_.size()) {
        return arguments_.inputs;
    }
    std::vector<std::string> files(inputs_.size());
    std::vector<Tensor> unfed;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        if (!inputs_[i].fed_by) {
            files[i] =
                unfed.size() < arguments_.inputs.size() ? arguments_.inputs[unfed.size()] : "";
            unfed.push_back(session_.declared_inputs()[i]);
        }
    }
    if (unfed.size() != arguments_.inputs.size()) {
        fail<UsageError>(
            "--stream needs one -i for each input that is not fed back, and got {} for {}: {}",
            arguments_.inputs.size(), unfed.size(), describe(unfed));
    }
    return files;
}

bool Stream::is_fed_back(std::size_t output) const {
    return std::ranges::count(inputs_, output, &Input::fed_by) != 0;
}

const std::vector<Bytes>& Stream::run(std::size_t step) {
    session_.set_shapes(shapes_);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        if (const auto& file = inputs_[i].file) {
            values_[i] = file->sample(std::min(step, file->size() - 1));
        } else if (values_[i].size() != dense_size(session_.inputs()[i])) {
            fail("the input {} is fed {} bytes at step {}", describe(session_.inputs()[i]),
                 values_[i].size(), step);
        }
    }
    const std::vector<Bytes>& results = session_.run(values_);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        if (const auto output = inputs_[i].fed_by) {
            values_[i] = results[*output];
            if (!session_.declared_inputs()[i].least_shape.empty()) {
                shapes_[i] = session_.outputs()[*output].shape;
            }
        }
    }
    for (std::size_t i = 0; i < results.size() && !arguments_.output.empty(); ++i) {
        keep(step, i, results[i]);
    }
    return results;
}

void Stream::keep(std::size_t step, std::size_t output, const Bytes& values) {
    auto& [tensor, kept] = results_[output];
    Tensor now = session_.outputs()[output];
    if (is_fed_back(output)) {
        kept.clear();
    } else if (step > 0 && !std::ranges::equal(std::span(tensor.shape).subspan(1), now.shape)) {
        fail("the output {} has another shape at step {} than before, so -o cannot stack it",
             describe(now), step);
    } else {
        now.shape.insert(now.shape.begin(), static_cast<std::int64_t>(step + 1));
    }
    tensor = std::move(now);
    kept.insert(kept.end(), values.begin(), values.end());
}

}  // namespace npu::cli
