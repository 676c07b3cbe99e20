// SPDX-License-Identifier: MIT
// npu-executorch-run: a .pte file over a data set, whose files it reads as `npu run` does.
#include <algorithm>
#include <filesystem>

#include "plugins/executorch/npu_executorch.h"
#include "tools/executorch-run/arguments.hpp"
#include "tools/executorch-run/method.hpp"
#include "tools/npu/classes.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/inputs.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/npy.hpp"
#include "tools/npu/io/truth.hpp"
#include "tools/npu/shapes.hpp"

namespace npu::cli {
namespace {

void complain(std::string_view message) {
    std::fflush(stdout);
    fmt::print(stderr, "npu-executorch-run: {}\n", message);
}

class Samples {
public:
    Samples(const RunnerArguments& arguments, const std::vector<Tensor>& tensors)
        : tensors_(tensors), scale_(arguments.pixel_scale) {
        const std::vector<std::string>& paths = arguments.datasets;
        if (paths.size() != tensors.size()) {
            fail<UsageError>("{} needs one --dataset for each input, and got {} for {}",
                             arguments.model, paths.size(), tensors.size());
        }
        list_ = find_samples(paths);
        if (!list_[0].name.empty()) {
            return;
        }
        for (std::size_t i = 0; i < paths.size(); ++i) {
            tensors_[i] = fitted(tensors[i], paths[i]);
        }
        const std::size_t count = paths.empty() ? 1 : count_samples(paths[0], tensors_[0], scale_);
        for (std::size_t i = 0; i < paths.size() && count > 1; ++i) {
            stacks_.emplace_back(paths[i], count, tensors_[i], scale_);
        }
        list_.resize(std::max<std::size_t>(count, 1));
        for (std::size_t i = 0; i < list_.size(); ++i) {
            list_[i].name = std::to_string(i);
        }
    }

    const std::vector<Sample>& list() const { return list_; }

    std::vector<Method::Value> read(std::size_t index) const {
        std::vector<Method::Value> values(tensors_.size());
        for (std::size_t i = 0; i < values.size(); ++i) {
            Tensor& tensor = values[i].tensor =
                stacks_.empty() ? fitted(tensors_[i], list_[index].files[i]) : tensors_[i];
            values[i].values = stacks_.empty() ? read_input(list_[index].files[i], tensor, scale_)
                                               : stacks_[i].sample(index);
        }
        return values;
    }

private:
    // A dynamic input takes the shape of a file's array, or of the arrays that it stacks.
    static Tensor fitted(Tensor input, const std::string& path) {
        if (!input.least_shape.empty() && !is_raw_name(path)) {
            const Shape shape = shape_in(path, input, false);
            if (const Shape own(shape.end() - std::ssize(input.shape), shape.end());
                std::ranges::equal(own, input.shape, std::less_equal())) {
                input.shape = own;
            } else {
                fail("{}: the shape {} is beyond the input {}", path, describe(own),
                     describe(input));
            }
            input.least_shape.clear();
        }
        return input;
    }

    std::vector<Tensor> tensors_;
    const PixelScale& scale_;
    std::vector<Sample> list_;
    std::vector<DataSet> stacks_;  // one for each input, or none
};

void save(const std::filesystem::path& folder, const std::vector<Method::Value>& outputs) {
    create_folder(folder);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        write_file(folder / fmt::format("output_{}.npy", i),
                   format_npy(outputs[i].tensor, outputs[i].values));
    }
}

// The best class of each sample that ran, by the first output that scores several.
class Predictions {
public:
    void add(std::size_t sample, const std::vector<Method::Value>& outputs) {
        for (const auto& [tensor, values] : outputs) {
            if (class_count(tensor) > 1) {
                classes_ = class_count(tensor);
                best_.emplace_back(sample, best_classes(tensor, values, {}, 1)[0].index);
                return;
            }
        }
    }

    void print_accuracy(const Truth& truth, const std::vector<Sample>& samples) const {
        if (best_.empty()) {
            fail("--truth needs results with an output that scores classes");
        }
        const std::vector<std::size_t> right = truth.classes_of(samples, classes_, {});
        const std::size_t correct = std::ranges::count_if(
            best_, [&](const auto& best) { return right[best.first] == best.second; });
        fmt::print("accuracy {:.2f}%: {} of {} correct\n", 100.0 * correct / samples.size(),
                   correct, samples.size());
    }

private:
    std::size_t classes_ = 0;
    std::vector<std::pair<std::size_t, std::size_t>> best_;
};

int run_samples(const RunnerArguments& arguments) {
    const Device device(arguments.device);
    npu_executorch_use_device(device.get());
    Method method =
        about_file(arguments.model, [&] { return Method(arguments.model, arguments.method); });
    npu_executorch_use_device(nullptr);
    const Samples samples(arguments, method.inputs());
    const auto truth =
        arguments.truth.empty() ? std::optional<Truth>() : Truth(arguments.truth, arguments.order);

    if (!arguments.output.empty()) {
        create_folder(arguments.output);
    }

    int status = 0;
    Predictions predictions;
    for (std::size_t i = 0; i < samples.list().size(); ++i) {
        const std::string& name = samples.list()[i].name;
        if (!arguments.keep_state) {
            method.reset_state();
        }
        std::vector<Method::Value> outputs;
        try {
            outputs = method.run(samples.read(i));
        } catch (const std::runtime_error& error) {
            // Neither a bad sample nor a fault of the device stops the rest.
            complain(fmt::format("sample {}: {}", printable(name), error.what()));
            status = kExitFailure;
            continue;
        }
        if (!arguments.output.empty()) {
            save(std::filesystem::path(arguments.output) / name, outputs);
        }
        predictions.add(i, outputs);
    }

    if (truth) {
        predictions.print_accuracy(*truth, samples.list());
    }
    const npu_counters counters = device.counters();
    fmt::print("ran on {}: {} job{}, {} MACs, {} modelled cycles\n", device.info().name,
               counters.jobs, counters.jobs == 1 ? "" : "s", counters.macs,
               counters.modelled_cycles);
    return status;
}

}  // namespace
}  // namespace npu::cli

int main(int count, char** words) {
    using namespace npu::cli;
    try {
        const auto arguments = parse_arguments(count, words);
        return arguments ? run_samples(*arguments) : 0;
    } catch (const UsageError& error) {
        complain(error.what());
        return kExitUsage;
    } catch (const std::exception& error) {
        complain(error.what());
        return kExitFailure;
    }
}
