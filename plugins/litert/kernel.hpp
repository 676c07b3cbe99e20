// SPDX-License-Identifier: MIT
// The node that stands for a partition in LiteRT's plan.
#pragma once

#include "plugins/kit/cache.hpp"
#include "plugins/kit/client.hpp"
#include "plugins/kit/settings.hpp"
#include "plugins/litert/partition.hpp"

namespace npu::litert {

// What a delegate's kernels share, in all of its interpreters. It lasts as long as any of them.
struct Client : kit::Client {
    explicit Client(const kit::Settings& given) : kit::Client(given.device), settings(given) {}

    const kit::Settings settings;
};

class Kernel {
public:
    Kernel(std::shared_ptr<Client> client, Partition partition, std::size_t number)
        : client_(std::move(client)), partition_(std::move(partition)), number_(number) {}

    // Compiles for the shapes that the inputs have now, and gives the outputs theirs.
    void prepare(TfLiteContext& context);
    void invoke(TfLiteContext& context);

private:
    struct Compiled {
        kit::Loaded program;
        Indices tensors;  // LiteRT's for each of the program's
    };

    // Each has its own copy of the weights on the device.
    static constexpr std::size_t kShapesKept = 4;

    std::string input_shapes(const TfLiteContext& context) const;
    Compiled compile(const TfLiteContext& context) const;

    std::shared_ptr<Client> client_;
    Partition partition_;
    std::size_t number_;
    kit::Cache<Compiled> programs_{kShapesKept};
    std::shared_ptr<const Compiled> current_;
};

}  // namespace npu::litert
