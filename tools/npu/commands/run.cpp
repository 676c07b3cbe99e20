// SPDX-License-Identifier: MIT
#include <algorithm>

#include "tools/npu/error.hpp"
#include "tools/npu/feed.hpp"
#include "tools/npu/io/arrays.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/progress.hpp"
#include "tools/npu/results/reader.hpp"
#include "tools/npu/stream.hpp"

namespace npu::cli {
namespace {

namespace fs = std::filesystem;

void protect_inputs(const RunArguments& arguments) {
    for (const std::string& input : arguments.inputs) {
        if (is_same_file(input, arguments.draw)) {
            fail<UsageError>("--draw {} would replace an input; choose another name",
                             arguments.draw);
        }
    }
}

class Runner {
public:
    Runner(const RunArguments& arguments, Session& session)
        : arguments_(arguments),
          session_(session),
          feed_(arguments, session),
          reader_(feed_.make_reader()) {
        if (arguments.stream) {
            if (feed_.is_folder()) {
                fail<UsageError>("--stream takes files that hold the steps, not a folder");
            }
            feed_.number_samples(
                stream_.emplace(arguments, session, feed_.metadata().inputs).steps());
        } else if (arguments.samples > 0 || !arguments.truth.empty()) {
            feed_.open_data_sets();
        }
        truth_ = feed_.read_truth(*reader_);
    }

    std::size_t sample_count() const { return feed_.samples().size(); }
    bool has_truth() const { return !truth_.empty(); }

    SampleReport run(std::size_t index) {
        const std::string& name = feed_.samples()[index].name;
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
    // Among many, one bad sample does not stop the rest.
    SampleReport try_to_run(std::size_t index) {
        try {
            return run_sample(index);
        } catch (const Error& error) {
            if (error.status() != NPU_ERROR_JOB_FAILED) {
                throw;
            }
            return {.error = fmt::format("{}: {}", feed_.samples()[index].name, error.what())};
        } catch (const WriteError&) {
            throw;
        } catch (const std::runtime_error& error) {
            return {.error = error.what()};
        }
    }

    SampleReport run_sample(std::size_t index) {
        const Sample& sample = feed_.samples()[index];
        const std::vector<Bytes> inputs = feed_.read(index);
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

    void fit_reader() {
        if (!reader_->suits(session_.outputs())) {
            reader_ = feed_.make_reader();
        }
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
    Feed feed_;
    std::unique_ptr<const ResultReader> reader_;
    std::optional<Stream> stream_;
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
    fit_arguments(arguments, session);
    protect_inputs(arguments);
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
