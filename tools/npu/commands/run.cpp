// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>

#include "tools/npu/error.hpp"
#include "tools/npu/inputs.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/labels.hpp"
#include "tools/npu/io/npy.hpp"
#include "tools/npu/io/samples.hpp"
#include "tools/npu/reports.hpp"
#include "tools/npu/session.hpp"

namespace npu::cli {
namespace {

using Names = std::vector<std::string>;

void check_arguments(const RunArguments& arguments, const std::vector<Tensor>& inputs) {
    if (!arguments.inputs.empty() && arguments.inputs.size() != inputs.size()) {
        std::string list;
        for (const Tensor& input : inputs) {
            list += (list.empty() ? ": " : ", ") + describe(input);
        }
        fail<UsageError>("{} needs one -i for each input, and got {} for {}{}",
                         arguments.model.path, arguments.inputs.size(), inputs.size(), list);
    }
    const PixelScale& scale = arguments.pixel_scale;
    if (!std::ranges::all_of(scale.mean, [](double mean) { return std::isfinite(mean); }) ||
        !std::ranges::all_of(scale.deviation, [](double value) { return std::isnormal(value); })) {
        fail<UsageError>("--mean and --std must be finite, and --std not zero");
    }
}

// One list for each output. Labels that are off by one would name the wrong class, so the counts
// must agree.
std::vector<Names> labels_for(const std::string& path, const std::vector<Tensor>& outputs) {
    std::vector<Names> names(outputs.size());
    if (path.empty()) {
        return names;
    }
    const Labels labels(path);
    std::size_t most_classes = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const std::size_t classes = class_count(outputs[i]);
        most_classes = std::max(most_classes, classes);
        names[i] = labels.fit(classes).value_or(Names{});
    }
    if (most_classes == 0) {
        fail("{}: the model has no output that scores classes; leave out the labels", path);
    }
    if (std::ranges::all_of(names, &Names::empty)) {
        fail("{} has {} labels, but the model has {} classes{}", path, labels.size(), most_classes,
             labels.size() + 1 == most_classes
                 ? "; if its first class is the background, add a line for that"
                 : "");
    }
    return names;
}

class Runner {
public:
    Runner(const RunArguments& arguments, Session& session)
        : arguments_(arguments),
          session_(session),
          labels_(labels_for(arguments.labels, session.outputs())) {}

    SampleReport run(const Sample& sample) {
        session_.reset_state();
        const std::vector<Bytes>& results = session_.run(read_inputs(sample));
        if (!arguments_.output.empty()) {
            save(std::filesystem::path(arguments_.output) / sample.name, results);
        }
        SampleReport report{sample.name};
        for (std::size_t i = 0; i < results.size(); ++i) {
            report.classes.push_back(
                best_classes(session_.outputs()[i], results[i], labels_[i], arguments_.top));
        }
        return report;
    }

    // In a folder, one bad sample does not stop the rest.
    SampleReport try_to_run(const Sample& sample) {
        try {
            return run(sample);
        } catch (const Error& error) {
            if (error.status() != NPU_ERROR_JOB_FAILED) {
                throw;
            }
            return {sample.name, fmt::format("{}: {}", sample.name, error.what())};
        } catch (const std::runtime_error& error) {
            return {sample.name, error.what()};
        }
    }

private:
    std::vector<Bytes> read_inputs(const Sample& sample) const {
        if (sample.files.empty()) {
            return random_inputs(session_.inputs(), 0);
        }
        std::vector<Bytes> inputs;
        for (std::size_t i = 0; i < sample.files.size(); ++i) {
            inputs.push_back(
                read_input(sample.files[i], session_.inputs()[i], arguments_.pixel_scale));
        }
        return inputs;
    }

    void save(const std::filesystem::path& folder, const std::vector<Bytes>& results) const {
        create_folder(folder);
        for (std::size_t i = 0; i < results.size(); ++i) {
            write_file(folder / fmt::format("output_{}.npy", i),
                       format_npy(session_.outputs()[i], results[i]));
        }
    }

    const RunArguments& arguments_;
    Session& session_;
    std::vector<Names> labels_;
};

void print(const SampleReport& sample, const std::vector<Tensor>& outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        fmt::print("{}output {} {}\n", sample.name.empty() ? "" : printable(sample.name) + ": ", i,
                   describe(outputs[i]));
        for (const RankedClass& best : sample.classes[i]) {
            fmt::print("  {:9.4f}  {}\n", best.score,
                       best.label.empty() ? fmt::format("#{}", best.index) : printable(best.label));
        }
    }
}

}  // namespace

int run(const RunArguments& arguments) {
    const Device device(arguments.model.device);
    Session session(device, arguments.model);
    check_arguments(arguments, session.inputs());
    Runner runner(arguments, session);
    if (arguments.inputs.empty() && !session.inputs().empty()) {
        print_message("there is no -i, so the inputs are random");
    }

    RunReport report{.device = device.info().name, .outputs = session.outputs()};
    int status = 0;
    for (const Sample& sample : find_samples(arguments.inputs)) {
        SampleReport result = sample.name.empty() ? runner.run(sample) : runner.try_to_run(sample);
        if (!result.error.empty()) {
            print_message(result.error);
            status = kExitFailure;
        } else if (!arguments.json) {
            print(result, report.outputs);
        }
        report.samples.push_back(std::move(result));
    }
    report.counters = device.counters();
    if (arguments.json) {
        fmt::print("{}\n", to_json(report));
    } else {
        const npu_counters& counters = report.counters;
        fmt::print("ran on {}: {} job{}, {} MACs, {} modelled cycles\n", report.device,
                   counters.jobs, counters.jobs == 1 ? "" : "s", counters.macs,
                   counters.modelled_cycles);
    }
    return status;
}

}  // namespace npu::cli
