// SPDX-License-Identifier: MIT
// What makes PrivateUse1 a device: its allocator, its guard and its hooks.
#include "device.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <limits>

#include "generator.hpp"
#include "pinned.hpp"

namespace npu::pytorch {
namespace {

c10::Device the_device() {
    return {kDeviceType, 0};
}

c10::Stream the_stream() {
    return c10::Stream(c10::Stream::DEFAULT, the_device());
}

// Of a block that has just been taken, or with a sign of -1 is about to be freed.
void tell_profiler(const Block& block, std::int64_t sign) {
    if (c10::memoryProfilingEnabled()) {
        const MemoryUse use = Runtime::if_open()->memory_use();
        c10::reportMemoryUsageToProfiler(
            block.bytes.data(), sign * static_cast<std::int64_t>(block.requested),
            use.bytes.now - (sign < 0 ? block.requested : 0), use.reserved.now, the_device());
    }
}

void free_block(void* block) {
    if (Runtime* runtime = Runtime::if_open(); runtime != nullptr && block != nullptr) {
        tell_profiler(*static_cast<Block*>(block), -1);
        runtime->free(static_cast<Block*>(block));
    }
}

void report(const Gauge& gauge, c10::CachingAllocator::StatArray& stats) {
    auto& all = stats[static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE)];
    all.current = static_cast<std::int64_t>(gauge.now);
    all.peak = static_cast<std::int64_t>(gauge.peak);
    all.allocated = static_cast<std::int64_t>(gauge.added);
    all.freed = static_cast<std::int64_t>(gauge.removed);
}

std::size_t system_bytes(const std::string& field) {
    std::ifstream file("/proc/meminfo");
    std::string name;
    for (std::size_t kibibytes = 0; file >> name >> kibibytes;) {
        if (name == field + ":") {
            return kibibytes << 10;
        }
        file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    }
    TORCH_CHECK(false, "cannot read ", field, " from /proc/meminfo");
}

class Allocator final : public c10::DeviceAllocator {
public:
    // A tensor's data pointer is where the CPU sees the buffer.
    c10::DataPtr allocate(std::size_t size) override {
        if (size == 0) {
            return {nullptr, nullptr, free_block, the_device()};
        }
        Block* block = with_runtime([&](Runtime& runtime) { return runtime.allocate(size); });
        tell_profiler(*block, 1);
        return {block->bytes.data(), block, free_block, the_device()};
    }

    void copy_data(void* destination, const void* source, std::size_t size) const override {
        synchronize();
        std::memcpy(destination, source, size);
    }

    bool initialized() override { return Runtime::if_open() != nullptr; }

    void emptyCache(c10::MempoolId_t /*pool*/) override {
        with_runtime([](Runtime& runtime) { runtime.empty_cache(); });
    }

    void recordStream(const c10::DataPtr& /*data*/, c10::Stream /*stream*/) override {}

    c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex /*index*/) override {
        const MemoryUse use = with_runtime([](Runtime& runtime) { return runtime.memory_use(); });
        c10::CachingDeviceAllocator::DeviceStats stats;
        report(use.blocks, stats.allocation);
        report(use.blocks, stats.active);
        report(use.bytes, stats.allocated_bytes);
        report(use.bytes, stats.active_bytes);
        report(use.bytes, stats.requested_bytes);
        report(use.reserved, stats.reserved_bytes);
        stats.num_alloc_retries = static_cast<std::int64_t>(use.retries);
        stats.num_ooms = static_cast<std::int64_t>(use.refusals);
        return stats;
    }

    void resetAccumulatedStats(c10::DeviceIndex /*index*/) override {
        with_runtime([](Runtime& runtime) { runtime.reset_totals(); });
    }

    void resetPeakStats(c10::DeviceIndex /*index*/) override {
        with_runtime([](Runtime& runtime) { runtime.reset_peaks(); });
    }

    // The device's memory is the system's, which counts a page only once it has been touched.
    std::pair<std::size_t, std::size_t> getMemoryInfo(c10::DeviceIndex index) override {
        check_index({kDeviceType, index});
        const MemoryUse use = with_runtime([](Runtime& runtime) { return runtime.memory_use(); });
        const std::size_t total = system_bytes("MemTotal");
        const std::size_t unclaimed = total - std::min<std::size_t>(total, use.reserved.now);
        return {std::min(system_bytes("MemAvailable"), unclaimed), total};
    }
};

bool is_reached(const Moment& moment) {
    with_runtime([](Runtime& runtime) { runtime.jobs().catch_up(); });
    return moment.reached;
}

MomentPtr next_moment() {
    return with_runtime([](Runtime& runtime) { return runtime.jobs().moment(); });
}

// An event points to a MomentPtr, once it has been recorded.
const Moment& moment_of(void* event) {
    return **static_cast<MomentPtr*>(event);
}

// One device with one stream, so nothing on the device need wait for an event.
class Guard final : public c10::impl::DeviceGuardImplInterface {
public:
    c10::DeviceType type() const override { return kDeviceType; }
    c10::DeviceIndex deviceCount() const noexcept override { return 1; }
    c10::Device getDevice() const override { return the_device(); }
    void setDevice(c10::Device device) const override { check_index(device); }
    void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
    c10::Device exchangeDevice(c10::Device device) const override {
        check_index(device);
        return the_device();
    }

    c10::Stream getStream(c10::Device /*device*/) const noexcept override { return the_stream(); }
    c10::Stream getDefaultStream(c10::Device /*device*/) const override { return the_stream(); }
    c10::Stream getNewStream(c10::Device /*device*/, int /*priority*/) const override {
        return the_stream();
    }
    c10::Stream exchangeStream(c10::Stream /*stream*/) const noexcept override {
        return the_stream();
    }

    c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
        check_index(device);
        c10::DeviceCapability capability;
        capability.capability_data.capability_bits = 0;
        for (const auto type : {c10::kIndex_Bool, c10::kIndex_Byte, c10::kIndex_Char,
                                c10::kIndex_Short, c10::kIndex_Int, c10::kIndex_Long,
                                c10::kIndex_Half, c10::kIndex_BFloat16, c10::kIndex_Float}) {
            capability.capability_data.capability_bits |= std::uint64_t{1} << type;
        }
        return capability;
    }

    void record(void** event, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
                c10::EventFlag /*flag*/) const override {
        auto* moment = new MomentPtr(next_moment());
        destroyEvent(std::exchange(*event, moment), 0);
    }
    void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
        delete static_cast<MomentPtr*>(event);
    }
    void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
    bool queryEvent(void* event) const override { return is_reached(moment_of(event)); }
    bool queryStream(const c10::Stream& /*stream*/) const override {
        return is_reached(*next_moment());
    }
    double elapsedTime(void* first, void* second, c10::DeviceIndex /*index*/) const override {
        const auto time = moment_of(second).time - moment_of(first).time;
        return std::chrono::duration<double, std::milli>(time).count();
    }
    void synchronizeEvent(void* event) const override {
        with_runtime([job = moment_of(event).job](Runtime& runtime) { runtime.jobs().wait(job); });
    }
    void synchronizeStream(const c10::Stream& /*stream*/) const override { synchronize(); }
    void synchronizeDevice(c10::DeviceIndex /*index*/) const override { synchronize(); }
};

class Hooks final : public at::PrivateUse1HooksInterface {
public:
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    c10::DeviceIndex deviceCount() const override { return 1; }
    c10::DeviceIndex getCurrentDevice() const override { return 0; }
    bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override {
        return Runtime::if_open() != nullptr;
    }
    at::Device getDeviceFromPtr(void* /*data*/) const override { return the_device(); }
    const at::Generator& getDefaultGenerator(c10::DeviceIndex /*index*/) const override {
        static const auto* const generator =
            new at::Generator(at::make_generator<Generator>(at::detail::getDefaultCPUGenerator()));
        return *generator;
    }
    at::Generator getNewGenerator(c10::DeviceIndex index) const override {
        check_index({kDeviceType, index});
        return at::make_generator<Generator>(at::detail::createCPUGenerator());
    }
    c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }
    bool isPinnedPtr(const void* data) const override { return is_pinned(data); }
    void resizePrivateUse1Bytes(const c10::Storage& storage, std::size_t size) const override {
        resize_storage(storage, size);
    }
};

[[maybe_unused]] const bool registered = [] {
    c10::SetAllocator(kDeviceType, allocator());
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    return true;
}();

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard)

}  // namespace

void synchronize() {
    if (Runtime::if_open() != nullptr) {
        with_runtime([](Runtime& runtime) { runtime.synchronize(); });
    }
}

c10::Allocator* allocator() {
    static auto* const instance = new Allocator;
    return instance;
}

bool is_ours(const c10::Storage& storage) {
    return storage.data() == nullptr || storage.data_ptr().get_deleter() == free_block;
}

Block* block_of(const c10::Storage& storage) {
    TORCH_CHECK(is_ours(storage), "a tensor on the NPU has memory that the NPU did not allocate");
    return storage.data() != nullptr ? static_cast<Block*>(storage.data_ptr().get_context())
                                     : nullptr;
}

Use use_of(const at::TensorBase& tensor, bool writes) {
    if (tensor.numel() == 0) {
        return {};
    }
    const c10::Storage& storage = tensor.storage();
    if (tensor.is_nested()) {
        return {block_of(storage), 0, writes ? Access::Write : Access::Read};
    }
    const std::size_t end = at::detail::computeStorageNbytes(
        tensor.sizes(), tensor.strides(), tensor.itemsize(), tensor.storage_offset());
    // Some quantized types pack several elements into a byte.
    TORCH_CHECK(end <= storage.nbytes() || tensor.is_quantized(),
                "a tensor reaches past the end of its storage");
    Use use{block_of(storage), tensor.storage_offset() * tensor.itemsize()};
    if (writes) {
        const bool all =
            tensor.is_non_overlapping_and_dense() && tensor.nbytes() == storage.nbytes();
        use.access = all ? Access::Replace : Access::Write;
    }
    return use;
}

void resize_storage(const c10::Storage& storage, std::size_t size) {
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    c10::DataPtr data = allocator()->allocate(size);
    if (const std::size_t kept = std::min(size, storage.nbytes()); kept != 0) {
        if (is_ours(storage)) {
            with_runtime([&](Runtime& runtime) { runtime.acquire({block_of(storage)}); });
        }
        allocator()->copy_data(data.get(), storage.data(), kept);
    }
    storage.set_data_ptr_noswap(std::move(data));
    storage.set_nbytes(size);
}

void check_index(c10::Device device) {
    TORCH_CHECK(device.index() <= 0, "there is no device ", device,
                ": a process has one NPU, which NPU_DEVICE chooses");
}

}  // namespace npu::pytorch
