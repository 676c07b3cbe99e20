// SPDX-License-Identifier: MIT
// The node that stands for a partition in LiteRT's plan.
#pragma once

#include "plugins/kit/client.hpp"
#include "plugins/kit/settings.hpp"
#include "plugins/litert/model.hpp"
#include "plugins/litert/partition.hpp"

namespace npu::litert {

// What a delegate's kernels share, in all of its interpreters. It lasts as long as any of them.
struct Client : kit::Client {
    explicit Client(const kit::Settings& given) : kit::Client(given.device), settings(given) {}

    const kit::Settings settings;
};

class Kernel {
public:
    Kernel(std::shared_ptr<Client> client, std::shared_ptr<const Model> model, Partition partition,
           std::size_t number)
        : client_(std::move(client)),
          model_(std::move(model)),
          partition_(std::move(partition)),
          number_(number) {}

    // Compiles for the shapes that the inputs have now, and gives the outputs theirs.
    void prepare(TfLiteContext& context);
    void invoke(TfLiteContext& context);

private:
    kit::Shapes input_shapes(const TfLiteContext& context) const;
    Program compile(const TfLiteContext& context, const kit::Shapes& shapes);
    Indices tensors_of(const TfLiteContext& context, const kit::Loaded& program) const;

    std::shared_ptr<Client> client_;
    std::shared_ptr<const Model> model_;
    Partition partition_;
    std::size_t number_;
    // Not before a second shape comes, since only a program that has its own can be kept on disk.
    bool shares_weights_ = model_->has_signatures;
    kit::Variants programs_{client_->device.get(), model_->variables};
    std::shared_ptr<const kit::Loaded> current_;
    Indices tensors_;  // LiteRT's for each of its own, or -1
};

}  // namespace npu::litert
