// SPDX-License-Identifier: MIT
#include "tools/npu/feed.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/truth.hpp"
#include "tools/npu/pixels.hpp"
#include "tools/npu/shapes.hpp"

namespace npu::cli {
namespace {

// One .npz file serves several inputs by their names.
void spread_archive(RunArguments& arguments, const std::vector<Tensor>& inputs) {
    if (inputs.size() > arguments.feeds.size() + 1 && arguments.inputs.size() == 1 &&
        lower_case_extension(arguments.inputs[0]) == ".npz") {
        const std::string archive = arguments.inputs[0];
        arguments.inputs.clear();
        for (const Tensor& input : inputs) {
            arguments.inputs.push_back(archive + ':' + input.name);
        }
    }
}

// With an entry for each of the session's inputs and outputs.
Metadata metadata_for(const ModelArguments& model, const Session& session) {
    Metadata metadata = read_metadata(model.path);
    if (metadata.inputs.size() != session.inputs().size()) {
        metadata.inputs.assign(session.inputs().size(), {});
    }
    const auto replaces_outputs = [](std::string_view option) {
        return option.starts_with("output_tensor=");
    };
    if (metadata.labels.size() != session.outputs().size() ||
        std::ranges::any_of(model.options, replaces_outputs)) {
        metadata.labels.assign(session.outputs().size(), {});
    }
    return metadata;
}

// The size of the batch if each of its places has the same pictures, and otherwise 1.
std::size_t count_copies(const std::vector<Sample>& samples, const std::vector<Tensor>& inputs) {
    const auto layout = inputs.empty() ? std::nullopt : picture_layout(inputs[0].shape);
    const auto has_pictures = [](const Sample& sample) {
        return !sample.files.empty() && std::ranges::all_of(sample.files, is_picture_name);
    };
    return layout && std::ranges::all_of(samples, has_pictures) ? layout->batch : 1;
}

}  // namespace

void fit_arguments(RunArguments& arguments, const Session& session) {
    const std::vector<Tensor>& inputs = session.declared_inputs();
    spread_archive(arguments, inputs);
    if (!arguments.stream && !arguments.inputs.empty() &&
        arguments.inputs.size() != inputs.size()) {
        fail<UsageError>("{} needs one -i for each input, and got {} for {}{}{}",
                         arguments.model.path, arguments.inputs.size(), inputs.size(),
                         inputs.empty() ? "" : ": ", describe(inputs));
    }
    if (arguments.inputs.empty() && (arguments.samples > 0 || !arguments.truth.empty())) {
        fail<UsageError>("--samples and --truth describe the inputs; give those with -i");
    }
    const PixelScale& scale = arguments.pixel_scale;
    if (!std::ranges::all_of(scale.mean, [](double mean) { return std::isfinite(mean); }) ||
        !std::ranges::all_of(scale.deviation, [](double value) { return std::isnormal(value); })) {
        fail<UsageError>("--mean and --std must be finite, and --std not zero");
    }
}

Feed::Feed(const RunArguments& arguments, Session& session)
    : arguments_(arguments),
      session_(session),
      metadata_(metadata_for(arguments.model, session)),
      samples_(find_samples(arguments.inputs)),
      is_folder_(!samples_[0].name.empty()) {}

void Feed::open_data_sets() {
    const bool is_counted = arguments_.samples > 0;
    if (is_folder_) {
        if (is_counted) {
            fail<UsageError>("--samples is for files that hold many samples, not for a folder");
        }
        return;
    }
    fit_shapes(arguments_.inputs, true);
    std::optional<std::size_t> count;
    if (is_counted) {
        count = arguments_.samples;
    }
    for (std::size_t i = 0; i < arguments_.inputs.size(); ++i) {
        count = data_sets_
                    .emplace_back(arguments_.inputs[i], count, session_.inputs()[i],
                                  arguments_.pixel_scale, metadata_.inputs[i])
                    .size();
    }
    // A file of one sample is shown as it is without --truth.
    if (!is_counted && count == 1) {
        return;
    }
    if (!arguments_.draw.empty()) {
        fail<UsageError>("--draw needs a picture or a folder of them, not a file of many samples");
    }
    number_samples(count.value_or(0));
}

void Feed::number_samples(std::size_t count) {
    samples_.clear();
    for (std::size_t i = 0; i < count; ++i) {
        samples_.push_back({std::to_string(i)});
    }
}

std::unique_ptr<const ResultReader> Feed::make_reader() const {
    return std::make_unique<ResultReader>(arguments_, session_, metadata_,
                                          count_copies(samples_, session_.inputs()));
}

std::vector<std::size_t> Feed::read_truth(const ResultReader& reader) const {
    if (!arguments_.truth.empty()) {
        return classes_in(arguments_.truth, reader);
    }
    if (samples_[0].name.find('/') == std::string::npos || !reader.classifier()) {
        return {};
    }
    // Sub-folders need not be classes, and the samples run all the same.
    try {
        const auto is_one = [](const std::string& input) {
            return std::filesystem::is_directory(input);
        };
        return classes_in(*std::ranges::find_if(arguments_.inputs, is_one), reader);
    } catch (const std::runtime_error& error) {
        print_message(fmt::format("the sub-folders give no accuracy: {}", error.what()));
        return {};
    }
}

std::vector<Bytes> Feed::read(std::size_t index) {
    if (arguments_.inputs.empty()) {
        return random_inputs(session_.inputs(), 0);
    }
    if (data_sets_.empty()) {
        fit_shapes(samples_[index].files, false);
    }
    std::vector<Bytes> inputs(arguments_.inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        inputs[i] = data_sets_.empty() ? read_input(samples_[index].files[i], session_.inputs()[i],
                                                    arguments_.pixel_scale, metadata_.inputs[i])
                                       : data_sets_[i].sample(index);
    }
    return inputs;
}

void Feed::fit_shapes(const std::vector<std::string>& files, bool are_stacks) {
    kit::Shapes shapes;
    for (const Tensor& input : session_.declared_inputs()) {
        shapes.push_back(shape_in(files[shapes.size()], input, are_stacks));
    }
    try {
        session_.set_shapes(shapes);
    } catch (const Error& error) {
        fail("{}: {}", fmt::join(files, ", "), error.what());
    }
}

std::vector<std::size_t> Feed::classes_in(const std::string& path,
                                          const ResultReader& reader) const {
    const auto output = reader.classifier();
    if (!output) {
        fail("{}: an accuracy needs a model with an output that scores classes", path);
    }
    const Order order = arguments_.order == "numeric" ? Order::Numeric
                        : arguments_.order == "text"  ? Order::Text
                                                      : Order::Unknown;
    return Truth(path, order)
        .classes_of(samples_, reader.class_count_of(*output), reader.names(*output));
}

}  // namespace npu::cli
