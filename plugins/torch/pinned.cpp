// SPDX-License-Identifier: MIT
#include "pinned.hpp"

#include <c10/core/impl/alloc_cpu.h>
#include <pthread.h>

#include <mutex>
#include <unordered_set>

namespace npu::pytorch {
namespace {

class PinnedAllocator final : public c10::Allocator {
public:
    // Never destroyed, since tensors may outlive any destructor.
    static PinnedAllocator& get() {
        static auto* const instance = new PinnedAllocator;
        return *instance;
    }

    c10::DataPtr allocate(std::size_t size) override {
        void* data = c10::alloc_cpu(size);
        c10::DataPtr owned(data, data, release, c10::kCPU);
        const std::lock_guard lock(mutex_);
        if (data != nullptr) {
            live_.insert(data);
        }
        return owned;
    }

    void copy_data(void* destination, const void* source, std::size_t size) const override {
        default_copy_data(destination, source, size);
    }

    bool has(const void* data) {
        const std::lock_guard lock(mutex_);
        return live_.contains(data);
    }

private:
    // A DataLoader forks its workers while another thread pins batches.
    PinnedAllocator() {
        const auto unlock = [] { get().mutex_.unlock(); };
        pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
    }

    static void release(void* data) {
        const std::lock_guard lock(get().mutex_);
        get().live_.erase(data);
        c10::free_cpu(data);
    }

    std::mutex mutex_;
    std::unordered_set<const void*> live_;
};

}  // namespace

c10::Allocator* pinned_allocator() {
    return &PinnedAllocator::get();
}

bool is_pinned(const void* data) {
    return PinnedAllocator::get().has(data);
}

}  // namespace npu::pytorch
