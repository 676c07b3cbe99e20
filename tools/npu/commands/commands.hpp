// SPDX-License-Identifier: MIT
// The subcommands. Each returns its exit status, or throws a message for the user.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace npu::cli {

struct ModelArguments {
    std::string path;
    std::string device;
    std::vector<std::string> options;  // for the library, as KEY=VALUE
};

// A pixel p stands for (p - mean) / deviation. Each list has one value, one for each channel, or
// none; with neither, the model's metadata or the input's type decides.
struct PixelScale {
    std::vector<double> mean;
    std::vector<double> deviation;
    bool raw_pixels = false;  // raw files and uint8 arrays hold pixels, not the input's own values
};

struct RunArguments {
    ModelArguments model;
    std::vector<std::string> inputs;
    PixelScale pixel_scale;
    std::size_t samples = 0;  // in each input file; 0 unless it is a data set of that many
    bool stream = false;
    std::vector<std::string> feeds;  // OUTPUT=INPUT
    std::string labels;
    std::string truth;
    std::string order;  // of a folder's samples in `truth`: "numeric", "text", or empty
    std::size_t top = 5;
    double min_score = 0.5;
    std::string draw;
    std::string output;
    bool json = false;
};
int run(RunArguments arguments);
// Of the arguments, it has those that describe the model and its inputs.
int samples(RunArguments arguments);

struct BenchArguments {
    ModelArguments model;
    std::size_t runs = 100;
    bool json = false;
};
int bench(const BenchArguments& arguments);

struct ProfileArguments {
    ModelArguments model;
    std::vector<std::string> target;  // the device's settings, as KEY=VALUE
    std::vector<std::string> sweep;
    std::vector<std::string> inputs;
    std::size_t runs = 3;
    std::string trace;
    std::string html;
    bool json = false;
};
int profile(const ProfileArguments& arguments);

// What is empty was not given.
struct CompileArguments {
    ModelArguments model;             // its path may name a YAML file instead
    std::vector<std::string> target;  // the device's settings, as KEY=VALUE
    std::string output;
    std::string emit;
    std::string symbol;
    std::vector<std::string> reports;
};
int compile(const CompileArguments& flags);

struct InfoArguments {
    std::string device;
    bool json = false;
};
int info(const InfoArguments& arguments);

struct TopArguments {
    double seconds = 1;
    std::size_t count = 0;  // 0: until interrupted on a terminal, and otherwise once
    bool json = false;
};
int top(const TopArguments& arguments);

// `words` is all of the command line after the command's name.
int cc(const std::vector<std::string>& words);
int quantize(const std::vector<std::string>& words);

int inspect(const std::string& path);
int ops(const std::string& name, bool markdown);
int doctor();

}  // namespace npu::cli
