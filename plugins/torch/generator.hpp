// SPDX-License-Identifier: MIT
#pragma once

#include <ATen/CPUGeneratorImpl.h>

#include <utility>

#include "device.hpp"

namespace npu::pytorch {

// Random numbers are drawn on the CPU, so the device's generator stands for one of the CPU's.
class Generator final : public c10::GeneratorImpl {
public:
    explicit Generator(at::Generator on_cpu)
        : GeneratorImpl({kDeviceType, 0}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
          on_cpu_(std::move(on_cpu)) {}

    const at::Generator& on_cpu() const { return on_cpu_; }

    void set_current_seed(std::uint64_t seed) override { impl().set_current_seed(seed); }
    std::uint64_t current_seed() const override { return impl().current_seed(); }
    std::uint64_t seed() override { return impl().seed(); }
    void set_offset(std::uint64_t offset) override { impl().set_offset(offset); }
    std::uint64_t get_offset() const override { return impl().get_offset(); }
    void set_state(const c10::TensorImpl& state) override { impl().set_state(state); }
    c10::intrusive_ptr<c10::TensorImpl> get_state() const override { return impl().get_state(); }

private:
    c10::GeneratorImpl& impl() const { return *on_cpu_.unsafeGetGeneratorImpl(); }
    Generator* clone_impl() const override { return new Generator(on_cpu_.clone()); }

    at::Generator on_cpu_;
};

}  // namespace npu::pytorch
