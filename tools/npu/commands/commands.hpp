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
// none; with neither, the input's type decides.
struct PixelScale {
    std::vector<double> mean;
    std::vector<double> deviation;
};

struct RunArguments {
    ModelArguments model;
    std::vector<std::string> inputs;
    PixelScale pixel_scale;
    std::string labels;
    std::size_t top = 5;
    std::string output;
    bool json = false;
};
int run(const RunArguments& arguments);

struct BenchArguments {
    ModelArguments model;
    std::size_t runs = 100;
    bool json = false;
};
int bench(const BenchArguments& arguments);

struct CompileArguments {
    ModelArguments model;
    std::string output;
};
int compile(const CompileArguments& arguments);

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

int inspect(const std::string& path);
int ops(bool markdown);
int doctor();

}  // namespace npu::cli
