// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>
#include "tools/npu/error.hpp"
#include "tools/npu/inputs.hpp"
#include "tools/npu/io/arrays.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/samples.hpp"
#include "tools/npu/io/truth.hpp"
#include "tools/npu/pixels.hpp"
#include "tools/npu/progress.hpp"
#include "tools/npu/results/reader.hpp"
#include "tools/npu/shapes.hpp"
#include "tools/npu/stream.hpp"

namespace npu::cli {
namespace {

namespace fs = std::filesystem;

void check_arguments(const RunArguments& arguments, const std::vector<Tensor>& inputs) {
    if (!arguments.stream && !arguments.inputs.empty() &&
        arguments.inputs.size() != inputs.size()) {
        fail<UsageError>("{} needs one -i for each input, and got {} for {}{}{}",
                         arguments.model.path, arguments.inputs.size(), inputs.size(),
                         inputs.empty() ? "" : ": ", describe(inputs));
    }
    if (arguments.inputs.empty() && (arguments.samples > 0 || !arguments.truth.empty())) {
        fail<UsageError>("--samples and --truth describe the inputs; give those with -i");
    }
    for (const std::string& input : arguments.inputs) {
        if (is_same_file(input, arguments.draw)) {
            fail<UsageError>("--draw {} would replace an input; choose another name",
                             arguments.draw);
        }
    }
    const PixelScale& scale = arguments.pixel_scale;
    if (!std::ranges::all_of(scale.mean, [](double mean) { return std::isfinite(mean); }) ||
        !std::ranges::all_of(scale.deviation, [](double value) { return std::isnormal(value); })) {
        fail<UsageError>("--mean and --std must be finite, and --std not zero");
    }
}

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

class Runner {
public:
    Runner(const RunArguments& arguments, Session& session)
        : arguments_(arguments),
          session_(session),
          metadata_(metadata_for(arguments.model, session)),
          samples_(find_samples(arguments.inputs)),
          reader_(make_reader()) {
        if (arguments.stream) {
            if (!samples_[0].name.empty()) {
                fail<UsageError>("--stream takes files that hold the steps, not a folder");
            }
            number_samples(stream_.emplace(arguments, session, metadata_.inputs).steps());
        } else if (!samples_[0].name.empty()) {
            if (arguments.samples > 0) {
                fail<UsageError>("--samples is for files that hold many samples, not for a folder");
            }
        } else if (arguments.samples > 0) {
            open_data_sets(arguments.samples);
        } else if (!arguments.truth.empty()) {
            open_data_sets(std::nullopt);
        }
        if (!arguments.truth.empty()) {
            read_truth(arguments.truth);
        } else if (samples_[0].name.find('/') != std::string::npos && reader_->classifier()) {
            read_truth_from_folders();
        }
    }

    std::size_t sample_count() const { return samples_.size(); }
    bool has_truth() const { return !truth_.empty(); }

    SampleReport run(std::size_t index) {
        const std::string& name = samples_[index].name;
        SampleReport report = stream_        ? run_step(index)
                              : name.empty() ? run_sample(index)
                                             : try_to_run(index);
        report.name = name;
        if (!truth_.empty()) {
            report.truth = truth_[index];
        }
        return report;
    }

    Accuracy accuracy(const std::vector<SampleReport>& samples) const {
        const std::size_t correct = std::ranges::count_if(samples, [&](const SampleReport& sample) {
            return sample.error.empty() &&
                   sample.classes[*reader_->classifier()][0].index == sample.truth;
        });
        return {correct, samples.size()};
    }

    // After the last sample.
    void finish() const {
        for (std::size_t i = 0;
             stream_ && !arguments_.output.empty() && i < session_.outputs().size(); ++i) {
            save(arguments_.output, i, stream_->results()[i].first, stream_->results()[i].second);
        }
    }

private:
    void fit_shapes(const std::vector<std::string>& files, bool are_stacks) {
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

    void number_samples(std::size_t count) {
        samples_.clear();
        for (std::size_t i = 0; i < count; ++i) {
            samples_.push_back({std::to_string(i)});
        }
    }

    void open_data_sets(std::optional<std::size_t> given) {
        fit_shapes(arguments_.inputs, true);
        std::optional<std::size_t> count = given;
        for (std::size_t i = 0; i < arguments_.inputs.size(); ++i) {
            count = data_sets_
                        .emplace_back(arguments_.inputs[i], count, session_.inputs()[i],
                                      arguments_.pixel_scale, metadata_.inputs[i])
                        .size();
        }
        // A file of one sample is shown as it is without --truth.
        if (!given && count == 1) {
            return;
        }
        if (!arguments_.draw.empty()) {
            fail<UsageError>(
                "--draw needs a picture or a folder of them, not a file of many samples");
        }
        number_samples(count.value_or(0));
    }

    void read_truth(const std::string& path) {
        const auto output = reader_->classifier();
        if (!output) {
            fail("{}: an accuracy needs a model with an output that scores classes", path);
        }
        const Order order = arguments_.order == "numeric" ? Order::Numeric
                            : arguments_.order == "text"  ? Order::Text
                                                          : Order::Unknown;
        truth_ =
            Truth(path, order)
                .classes_of(samples_, reader_->class_count_of(*output), reader_->names(*output));
    }

    // Sub-folders need not be classes, and the samples run all the same.
    void read_truth_from_folders() {
        try {
            read_truth(*std::ranges::find_if(arguments_.inputs, [](const std::string& input) {
                return fs::is_directory(input);
            }));
        } catch (const std::runtime_error& error) {
            print_message(fmt::format("the sub-folders give no accuracy: {}", error.what()));
        }
    }

    // Among many, one bad sample does not stop the rest.
    SampleReport try_to_run(std::size_t index) {
        try {
            return run_sample(index);
        } catch (const Error& error) {
            if (error.status() != NPU_ERROR_JOB_FAILED) {
                throw;
            }
            return {.error = fmt::format("{}: {}", samples_[index].name, error.what())};
        } catch (const WriteError&) {
            throw;
        } catch (const std::runtime_error& error) {
            return {.error = error.what()};
        }
    }

    SampleReport run_sample(std::size_t index) {
        const Sample& sample = samples_[index];
        const std::vector<Bytes> inputs = read_inputs(index);
        session_.reset_state();
        const std::vector<Bytes>& results = session_.run(inputs);
        for (std::size_t i = 0; !arguments_.output.empty() && i < results.size(); ++i) {
            save(fs::path(arguments_.output) / sample.name, i, session_.outputs()[i], results[i]);
        }
        fit_reader();
        return arguments_.draw.empty() ? reader_->read(results, nullptr) : draw(sample, results);
    }

    // What is fed back is no result.
    SampleReport run_step(std::size_t step) {
        const std::vector<Bytes>& results =
            *about_file(fmt::format("step {}", step), [&] { return &stream_->run(step); });
        fit_reader();
        SampleReport report = reader_->read(results, nullptr);
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (stream_->is_fed_back(i)) {
                report.fed_back.insert(i);
                report.classes[i].clear();
            }
        }
        return report;
    }

    std::unique_ptr<const ResultReader> make_reader() const {
        return std::make_unique<ResultReader>(arguments_, session_, metadata_,
                                              count_copies(samples_, session_.inputs()));
    }

    void fit_reader() {
        if (!reader_->suits(session_.outputs())) {
            reader_ = make_reader();
        }
    }

    std::vector<Bytes> read_inputs(std::size_t index) {
        if (arguments_.inputs.empty()) {
            return random_inputs(session_.inputs(), 0);
        }
        if (data_sets_.empty()) {
            fit_shapes(samples_[index].files, false);
        }
        std::vector<Bytes> inputs(arguments_.inputs.size());
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            inputs[i] = data_sets_.empty()
                            ? read_input(samples_[index].files[i], session_.inputs()[i],
                                         arguments_.pixel_scale, metadata_.inputs[i])
                            : data_sets_[i].sample(index);
        }
        return inputs;
    }

    static void save(const fs::path& folder, std::size_t index, const Tensor& output,
                     const Bytes& values) {
        create_folder(folder);
        write_file(folder / fmt::format("output_{}.npy", index), format_npy(output, values));
    }

    // Paints on the first of the sample's files that is a picture.
    SampleReport draw(const Sample& sample, const std::vector<Bytes>& results) const {
        fs::path path = arguments_.draw;
        if (!sample.name.empty()) {
            path /= sample.name + ".png";
            create_folder(path.parent_path());
        }
        for (const std::string& source : sample.files) {
            const Bytes file = read_file(split_array_path(source).path);
            if (is_raw_name(source) || !is_picture(file)) {
                continue;
            }
            Picture picture = decode_picture(file, 3);
            SampleReport report = reader_->read(results, &picture);
            write_file(path, encode_png(picture));
            return report;
        }
        fail("cannot draw {}: no input is a picture", path.string());
    }

    const RunArguments& arguments_;
    Session& session_;
    Metadata metadata_;
    std::vector<Sample> samples_;
    std::unique_ptr<const ResultReader> reader_;
    std::optional<Stream> stream_;
    std::vector<DataSet> data_sets_;  // one for each input, or none
    std::vector<std::size_t> truth_;  // one for each sample, or none
};

void print(const SampleReport& sample) {
    const std::string prefix = sample.name.empty() ? "" : printable(sample.name) + ": ";
    if (const auto& detections = sample.detections) {
        fmt::print("{}{} detection{}\n", prefix, detections->size(),
                   detections->size() == 1 ? "" : "s");
        for (const Detection& found : *detections) {
            const auto [top, left, bottom, right] = found.box;
            fmt::print("  {:9.4f}  {:16}  x {:.3f} to {:.3f}, y {:.3f} to {:.3f}\n", found.score,
                       class_name(found.index, found.label), left, right, top, bottom);
        }
        return;
    }
    for (std::size_t i = 0; i < sample.outputs.size(); ++i) {
        if (sample.fed_back.contains(i)) {
            continue;
        }
        fmt::print("{}output {} {}\n", prefix, i, describe(sample.outputs[i]));
        for (const RankedClass& best : sample.classes[i]) {
            fmt::print("  {:9.4f}  {}\n", best.score, class_name(best.index, best.label));
        }
    }
    for (const Segment& segment : sample.segments) {
        fmt::print("  {:8.2f}%  {}\n", 100 * segment.share,
                   class_name(segment.index, segment.label));
    }
}

void print_summary(const RunReport& report) {
    if (const auto& accuracy = report.accuracy) {
        fmt::print("accuracy {:.2f}%: {} of {} correct\n", 100 * accuracy->share(),
                   accuracy->correct, accuracy->total);
    }
    const npu_counters& counters = report.counters;
    fmt::print("ran on {}: {} job{}, {} MACs, {} modelled cycles\n", report.device, counters.jobs,
               counters.jobs == 1 ? "" : "s", counters.macs, counters.modelled_cycles);
}

}  // namespace

int run(RunArguments arguments) {
    const Device device(arguments.model.device);
    std::optional<Program> program = load_for_inputs(device, arguments);
    Session session(device, *program);
    const std::vector<std::string> signatures = program->signatures();
    program.reset();
    spread_archive(arguments, session.inputs());
    check_arguments(arguments, session.declared_inputs());
    Runner runner(arguments, session);
    if (arguments.inputs.empty() && !session.inputs().empty() && !arguments.stream) {
        print_message("there is no -i, so the inputs are random");
    }

    RunReport report{.device = device.info().name,
                     .signature = signatures.empty() ? "" : signatures[0]};
    int status = 0;
    Progress progress(runner.sample_count());
    for (std::size_t i = 0; i < runner.sample_count(); ++i) {
        progress.show(i);
        const SampleReport& sample = report.samples.emplace_back(runner.run(i));
        if (!sample.error.empty()) {
            progress.hide();
            print_message(sample.error);
            status = kExitFailure;
        } else if (!arguments.json && (!sample.truth || sample.name.empty())) {
            progress.hide();
            print(sample);
        }
    }
    progress.hide();

    runner.finish();
    report.counters = device.counters();
    if (runner.has_truth()) {
        report.accuracy = runner.accuracy(report.samples);
    }
    if (arguments.json) {
        fmt::print("{}\n", to_json(report));
    } else {
        print_summary(report);
    }
    return status;
}

}  // namespace npu::cli
