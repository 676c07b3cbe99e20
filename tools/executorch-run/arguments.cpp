// SPDX-License-Identifier: MIT
#include "tools/executorch-run/arguments.hpp"

#include <getopt.h>
#include <npu/npu.h>

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "tools/npu/error.hpp"
#include "tools/npu/spelling.hpp"

namespace npu::cli {
namespace {

constexpr std::string_view kHelp = R"(Runs an ExecuTorch program over a data set.
Usage: npu-executorch-run --model FILE.pte --dataset PATH [OPTION]...

  --model FILE        The .pte file
  --method NAME       Its method (forward)
  --dataset PATH      One for each input: a folder of pictures, .npy or .bin files, or one such
                      file, which may hold many samples
  --pixels            Raw and .npy inputs hold 8-bit pixels, channels last
  --mean M, --std S   A pixel becomes (p - M) / S; one value, or one for each channel
  --keep-state        Let the buffers that the model changes carry over to the next sample
  --output DIR        Write DIR/SAMPLE/output_0.npy, ...
  --truth FILE        Each sample's class, to measure the accuracy
  --order ORDER       Whether --truth has 2.png first (numeric) or 10.png (text)
  --device DEVICE     sim, a node's path or auto (NPU_DEVICE, or auto)
  --firmware FILE     Boot the in-process device from this image
  --config KEY=VALUE  Configure the in-process device, as NPU_SIM does; may repeat
  --version           Print the version

Example:
  $ npu-executorch-run --model resnet.pte --dataset pictures/ --truth classes.csv
)";

constexpr option kOptions[] = {
    {"model", required_argument, nullptr, 'm'},   {"method", required_argument, nullptr, 'M'},
    {"dataset", required_argument, nullptr, 'i'}, {"pixels", no_argument, nullptr, 'p'},
    {"mean", required_argument, nullptr, 'a'},    {"std", required_argument, nullptr, 's'},
    {"keep-state", no_argument, nullptr, 'k'},    {"output", required_argument, nullptr, 'o'},
    {"truth", required_argument, nullptr, 't'},   {"device", required_argument, nullptr, 'd'},
    {"config", required_argument, nullptr, 'c'},  {"firmware", required_argument, nullptr, 'f'},
    {"order", required_argument, nullptr, 'O'},   {"version", no_argument, nullptr, 'V'},
    {"help", no_argument, nullptr, 'h'},          {},
};

std::vector<double> parse_numbers(std::string_view flag, std::string_view text, bool allow_zero) {
    std::vector<double> numbers;
    for (std::size_t start = 0; start <= text.size();) {
        const std::string_view word = text.substr(start, text.find(',', start) - start);
        double number = 0;
        const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
        if (error != std::errc() || end != word.end() || !std::isfinite(number) ||
            (number == 0 && !allow_zero)) {
            fail<UsageError>("{} cannot be '{}'", flag, word);
        }
        numbers.push_back(number);
        start += word.size() + 1;
    }
    return numbers;
}

Order parse_order(std::string_view word) {
    if (word != "numeric" && word != "text") {
        fail<UsageError>("--order is numeric or text, not '{}'", word);
    }
    return word == "numeric" ? Order::Numeric : Order::Text;
}

// `settings` has a comma before each.
std::string with_settings(std::string device, const std::string& settings) {
    if (settings.empty()) {
        return device;
    }
    if (const char* variable = std::getenv("NPU_DEVICE"); device.empty() && variable != nullptr) {
        device = variable;
    }
    if (device.empty() || device == "auto" || device == "sim") {
        return "sim:" + settings.substr(1);
    }
    if (!device.starts_with("sim:")) {
        fail<UsageError>(
            "--firmware and --config are for the in-process device, not {}; npu-vm takes "
            "--firmware and --npu for a guest's",
            device);
    }
    return device + settings;
}

[[noreturn]] void refuse_option(const char* word) {
    std::vector<std::string> flags;
    for (const option* each = kOptions; each->name != nullptr; ++each) {
        flags.push_back(fmt::format("--{}", each->name));
    }
    const std::string guess = did_you_mean(word, flags);
    fail<UsageError>("there is no option {}{}", word, guess.empty() ? "; see --help" : guess);
}

}  // namespace

std::optional<RunnerArguments> parse_arguments(int count, char** words) {
    RunnerArguments arguments;
    std::string settings;
    for (int key = 0; (key = getopt_long(count, words, ":h", kOptions, nullptr)) != -1;) {
        switch (key) {
        case 'm': arguments.model = optarg; break;
        case 'M': arguments.method = optarg; break;
        case 'i': arguments.datasets.emplace_back(optarg); break;
        case 'p': arguments.pixel_scale.raw_pixels = true; break;
        case 'a': arguments.pixel_scale.mean = parse_numbers("--mean", optarg, true); break;
        case 's': arguments.pixel_scale.deviation = parse_numbers("--std", optarg, false); break;
        case 'k': arguments.keep_state = true; break;
        case 'o': arguments.output = optarg; break;
        case 't': arguments.truth = optarg; break;
        case 'O': arguments.order = parse_order(optarg); break;
        case 'd': arguments.device = optarg; break;
        case 'c': settings += fmt::format(",{}", optarg); break;
        case 'f': settings += fmt::format(",firmware={}", optarg); break;
        case 'h': fmt::print("{}", kHelp); return std::nullopt;
        case 'V': fmt::print("{}\n", npu_version()); return std::nullopt;
        case ':': fail<UsageError>("{} needs a value", words[optind - 1]);
        default: refuse_option(words[optind - 1]);
        }
    }
    if (optind < count) {
        fail<UsageError>("{} follows no option; see --help", words[optind]);
    }
    if (arguments.model.empty()) {
        fail<UsageError>("--model is required; see --help");
    }
    arguments.device = with_settings(arguments.device, settings);
    return arguments;
}

}  // namespace npu::cli
