// SPDX-License-Identifier: MIT
// For torch.autograd.profiler without Kineto, which records an event on each side of an operator.
#include <c10/util/ApproximateClock.h>
#include <torch/csrc/profiler/stubs/base.h>

#include "device.hpp"

namespace npu::pytorch {
namespace {

using Marker = torch::profiler::impl::ProfilerVoidEventStub;

class Markers final : public torch::profiler::impl::ProfilerStubs {
public:
    void record(c10::DeviceIndex* device, Marker* marker, std::int64_t* cpu_ns) const override {
        if (device != nullptr) {
            *device = 0;
        }
        if (cpu_ns != nullptr) {
            *cpu_ns = c10::getTime();
        }
        *marker = std::const_pointer_cast<Moment>(
            with_runtime([](Runtime& runtime) { return runtime.jobs().moment(); }));
    }

    float elapsed(const Marker* first, const Marker* second) const override {
        synchronize();
        const auto time_of = [](const Marker* marker) {
            return static_cast<const Moment*>(marker->get())->time;
        };
        return std::chrono::duration<float, std::micro>(time_of(second) - time_of(first)).count();
    }

    void synchronize() const override {
        with_runtime([](Runtime& runtime) {
            runtime.synchronize();
            runtime.jobs().catch_up();
        });
    }

    bool enabled() const override { return true; }
    void onEachDevice(std::function<void(int)> function) const override { function(0); }

    // These are for an outside tool to listen to, and the device has none.
    void mark(const char* /*name*/) const override {}
    void rangePush(const char* /*name*/) const override {}
    void rangePop() const override {}
};

[[maybe_unused]] const bool registered = [] {
    torch::profiler::impl::registerPrivateUse1Methods(new Markers);
    return true;
}();

}  // namespace
}  // namespace npu::pytorch
