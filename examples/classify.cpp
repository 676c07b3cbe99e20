// SPDX-License-Identifier: MIT
// Runs a uint8 classifier, such as MobileNet V1, on raw pixels, and prints the best class.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <npu/npu.hpp>

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::cerr << "usage: classify MODEL PIXELS\n";
        return 2;
    }
    const npu::Device device;
    const npu::Program program(argv[1], device);
    const npu::Executable model(device, program);
    const npu::Queue queue(device);
    const npu::Buffer input(device, program.inputs().at(0).size);
    const npu::Buffer output(device, program.outputs().at(0).size);

    std::ifstream pixels(argv[2], std::ios::binary);
    if (!pixels.read(input.map<char>().data(), input.size()) || pixels.peek() != EOF) {
        std::cerr << argv[2] << " must hold " << input.size() << " bytes\n";
        return 1;
    }
    model.run(queue, {input, output}).wait();

    const auto scores = output.map<std::uint8_t>();
    const auto best = std::ranges::max_element(scores);
    std::cout << "class " << best - scores.begin() << " scores " << int{*best} << " on "
              << device.info().name << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
