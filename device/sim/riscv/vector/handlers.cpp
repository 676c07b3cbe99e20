// SPDX-License-Identifier: MIT
#include "device/sim/riscv/vector/handlers.hpp"

namespace npu::sim::riscv {
namespace {

constexpr VectorHandlers kExact = [] {
    VectorHandlers handlers{};
    for (auto& of_width : handlers) {
        for (std::size_t operation = 0; operation < kVectorOperations; ++operation) {
            of_width[operation] = exact_handler(static_cast<VectorOperation>(operation));
        }
    }
    return handlers;
}();

}  // namespace

const VectorHandlers& vector_handlers([[maybe_unused]] Isa isa) {
#ifdef NPU_HAS_AVX512
    if (isa == Isa::Avx512) {
        return avx512::kHandlers;
    }
#endif
#ifdef NPU_HAS_NARROW
    if (isa == Isa::Narrow) {
        return narrow::kHandlers;
    }
#endif
    return kExact;
}

}  // namespace npu::sim::riscv
