// SPDX-License-Identifier: MIT
// The node that stands for a partition in LiteRT's plan.
#pragma once

#include <list>

#include "plugins/litert/client.hpp"
#include "plugins/litert/partition.hpp"

namespace npu::litert {

class Kernel {
public:
    Kernel(std::shared_ptr<Client> client, Partition partition, std::size_t number)
        : client_(std::move(client)), partition_(std::move(partition)), number_(number) {}

    // Compiles for the shapes that the inputs have now, and gives the outputs theirs.
    void prepare(TfLiteContext& context);
    void invoke(TfLiteContext& context);

private:
    // One of LiteRT's tensors, and its place in the device's memory.
    struct Transfer {
        int tensor;
        std::span<std::byte> memory;
    };

    struct Compiled {
        std::vector<Shape> input_shapes;
        std::vector<Tensor> outputs;
        Executable executable;
        std::vector<Buffer> buffers;
        std::vector<npu_binding> bindings;
        std::vector<Transfer> before;
        std::vector<Transfer> after;
    };

    std::vector<Shape> input_shapes(const TfLiteContext& context) const;
    Compiled compile(const TfLiteContext& context) const;

    std::shared_ptr<Client> client_;
    Partition partition_;
    std::size_t number_;
    std::list<Compiled> recent_;  // the one in use comes first
};

}  // namespace npu::litert
