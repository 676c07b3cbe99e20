// SPDX-License-Identifier: MIT
#include <cstring>

#include "tools/npu/error.hpp"
#include "tools/npu/feed.hpp"
#include "tools/npu/io/npy.hpp"
#include "tools/npu/progress.hpp"

namespace npu::cli {
namespace {

void write(const Tensor& tensor, const Bytes& values) {
    const std::string array = format_npy(tensor, values);
    if (std::fwrite(array.data(), 1, array.size(), stdout) != array.size()) {
        fail("cannot write the samples: {}", std::strerror(errno));
    }
}

void write(const std::vector<std::int64_t>& numbers) {
    const auto bytes = std::as_bytes(std::span(numbers));
    write({.type = NPU_DTYPE_INT64, .shape = {std::ssize(numbers)}}, {bytes.begin(), bytes.end()});
}

}  // namespace

int samples(RunArguments arguments) {
    if (::isatty(STDOUT_FILENO) != 0) {
        fail<UsageError>("the samples are binary; send them to a file or a pipe");
    }
    const Device device(arguments.model.device);
    Session session(device, load_for_inputs(device, arguments));
    fit_arguments(arguments, session);
    Feed feed(arguments, session);
    feed.open_data_sets();
    const std::vector<std::size_t> truth = feed.read_truth(*feed.make_reader());

    write({std::ssize(feed.samples()), std::ssize(session.inputs())});
    write({truth.begin(), truth.end()});
    Progress progress(feed.samples().size());
    for (std::size_t index = 0; index < feed.samples().size(); ++index) {
        progress.show(index);
        const std::vector<Bytes> inputs = feed.read(index);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            write(session.inputs()[i], inputs[i]);
        }
    }
    return 0;
}

}  // namespace npu::cli
