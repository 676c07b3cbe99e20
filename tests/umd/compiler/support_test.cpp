// SPDX-License-Identifier: MIT
#include "umd/graph/support.hpp"

#include <gmock/gmock.h>

#include "umd/common/error.hpp"
#include "umd/compiler/compile.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {
namespace {

using testing::HasSubstr;

Graph one_node(const std::string& kind, const std::vector<Shape>& inputs, const Shape& output,
               DataType type = DataType::Float32, const Attributes& attributes = {}) {
    Graph graph;
    Node node{kind, "the node", {}, {}, attributes};
    for (const Shape& shape : inputs) {
        node.inputs.push_back(graph.add_tensor({{"", TensorRole::Input, type, shape}}));
    }
    node.outputs.push_back(graph.add_tensor({{"", TensorRole::Output, type, output}}));
    graph.add_node(node);
    return graph;
}

std::string refusal(const Graph& graph) {
    const Support support = check_support(graph, graph.nodes.front());
    return support.placement == Placement::Unsupported ? support.reason : "";
}

TEST(Support, EachKindOfRefusalNamesItsCause) {
    EXPECT_EQ(refusal(one_node("add", {{2, 1}, {3}}, {2, 3})), "");
    EXPECT_THAT(refusal(one_node("svd", {{2}}, {2})), HasSubstr("no operator 'svd'"));
    EXPECT_THAT(refusal(one_node("add", {{2}}, {2})), HasSubstr("input 1 is missing"));
    EXPECT_THAT(refusal(one_node("add", {{2}, {2}, {2}}, {2})), HasSubstr("at most 2"));
    EXPECT_THAT(refusal(one_node("add", {{2}, {2}}, {3})), HasSubstr("[3] in place of [2]"));
    EXPECT_THAT(refusal(one_node("neg", {{2}}, {2}, DataType::Float32, {{"speed", 1.0}})),
                HasSubstr("no attribute 'speed'"));
    EXPECT_THAT(refusal(one_node("logical_and", {{2}, {2}}, {2})),
                HasSubstr("float32[2], which breaks the rule"));
}

TEST(Support, ANodeCompilesForTheSmallestSramExactlyIfItIsAccepted) {
    const Shape shape{3, 10'000};
    int accepted = 0;
    for (const auto& [name, op] : operators()) {
        for (const DataType type : {DataType::Bool, DataType::Int8, DataType::Int32,
                                    DataType::Int64, DataType::Float16, DataType::Float32}) {
            for (const std::size_t inputs : {1, 2}) {
                const std::string kind(op.kind);
                SCOPED_TRACE(kind + " of " + std::string(name_of(type)));
                const Graph graph = one_node(kind, std::vector(inputs, shape), shape, type);
                if (refusal(graph).empty()) {
                    ++accepted;
                    EXPECT_LE(compile(graph, {kMinSramBytes}).sram_bytes, kMinSramBytes);
                } else {
                    EXPECT_THROW(compile(graph, {kMinSramBytes}), Error);
                }
            }
        }
    }
    EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace npu::umd
