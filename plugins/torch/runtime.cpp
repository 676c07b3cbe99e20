// SPDX-License-Identifier: MIT
#include "runtime.hpp"

#include <algorithm>

#include "plugins/kit/buckets.hpp"
#include "threads.hpp"

namespace npu::pytorch {
namespace {

// Eight sizes to each doubling, so that a tensor that grows a little finds its last block again.
constexpr kit::Buckets kCapacities{.least_step = 256, .per_doubling = 8};
constexpr std::uint64_t kMaxCachedBytes = 128 << 20;

std::atomic<Runtime*> instance = nullptr;
std::atomic<void (*)(const JobRecord&)> job_observer = nullptr;

}  // namespace

Runtime::Runtime() : jobs_(device_, attend_thread) {}

Runtime& Runtime::get() {
    if (instance != nullptr && if_open() == nullptr) {
        throw Error(NPU_ERROR_NO_DEVICE,
                    "the NPU was opened before this process was forked; start processes that use "
                    "it with the 'spawn' method");
    }
    admit_thread();
    static Runtime* const opened = instance = new Runtime;
    return *opened;
}

Runtime* Runtime::if_open() {
    Runtime* const runtime = instance;
    return runtime != nullptr && npu_device_check(runtime->device_.get()) == NPU_OK ? runtime
                                                                                    : nullptr;
}

void Runtime::observe(void (*observer)(const JobRecord&)) {
    job_observer = observer;
}

Block* Runtime::allocate(std::uint64_t size) {
    const std::uint64_t capacity = kCapacities.round_up(static_cast<std::int64_t>(size));
    std::unique_lock lock(memory_mutex_);
    std::unique_ptr<Block> block;
    if (const auto found = cache_.find(capacity); found != cache_.end() && !found->second.empty()) {
        block = std::move(found->second.back());
        found->second.pop_back();
        cached_bytes_ -= capacity;
    } else {
        lock.unlock();
        block = create_block(capacity);
        lock.lock();
    }
    block->requested = size;
    block->last_write = 0;
    block->stamp = ++stamps_;
    use_.blocks.set(use_.blocks.now + 1);
    use_.bytes.set(use_.bytes.now + size);
    return block.release();
}

std::unique_ptr<Block> Runtime::create_block(std::uint64_t capacity) {
    auto block = std::make_unique<Block>();
    for (const bool last : {false, true}) {
        try {
            block->buffer = Buffer(device_, capacity);
            break;
        } catch (const Error& error) {
            if (error.status() != NPU_ERROR_OUT_OF_MEMORY) {
                throw;
            }
            const std::lock_guard lock(memory_mutex_);
            ++(last ? use_.refusals : use_.retries);
            if (last) {
                throw;
            }
        }
        synchronize();
        empty_cache();
    }
    block->bytes = block->buffer.map();
    note_reserved();
    return block;
}

void Runtime::free(Block* block) noexcept {
    std::unique_ptr<Block> owned(block);
    const std::uint64_t capacity = block->bytes.size();
    const std::lock_guard lock(memory_mutex_);
    use_.blocks.set(use_.blocks.now - 1);
    use_.bytes.set(use_.bytes.now - block->requested);
    if (capacity > kMaxCachedBytes / 2) {
        return;
    }
    if (cached_bytes_ + capacity > kMaxCachedBytes) {
        cache_.clear();
        cached_bytes_ = 0;
    }
    cache_[capacity].push_back(std::move(owned));
    cached_bytes_ += capacity;
}

void Runtime::empty_cache() {
    note_reserved();
    const std::lock_guard lock(memory_mutex_);
    cache_.clear();
    cached_bytes_ = 0;
}

void Runtime::note_reserved() {
    const std::uint64_t reserved = device_.counters().memory_reserved;
    const std::lock_guard lock(memory_mutex_);
    use_.reserved.set(reserved);
}

MemoryUse Runtime::memory_use() {
    note_reserved();
    const std::lock_guard lock(memory_mutex_);
    return use_;
}

void Runtime::reset_peaks() {
    note_reserved();
    const std::lock_guard lock(memory_mutex_);
    for (Gauge* gauge : {&use_.blocks, &use_.bytes, &use_.reserved}) {
        gauge->peak = gauge->now;
    }
}

void Runtime::reset_totals() {
    const std::lock_guard lock(memory_mutex_);
    for (Gauge* gauge : {&use_.blocks, &use_.bytes, &use_.reserved}) {
        gauge->added = gauge->removed = 0;
    }
    use_.retries = use_.refusals = 0;
}

std::unique_ptr<Loaded> Runtime::load(const npu_graph* graph, const Options& options) {
    npu_program* compiled = nullptr;
    check(npu_program_compile(graph, device_.get(), detail::c_options(options).data(), &compiled));
    const std::unique_ptr<npu_program, void (*)(npu_program*)> program(compiled,
                                                                       npu_program_release);
    npu_executable* executable = nullptr;
    check(npu_executable_create(device_.get(), compiled, &executable));
    auto loaded = std::make_unique<Loaded>(Loaded{Executable(executable), {}});
    for (std::uint32_t i = 0; i < npu_program_tensor_count(compiled); ++i) {
        npu_tensor tensor{.struct_size = sizeof(npu_tensor)};
        check(npu_program_get_tensor(compiled, i, &tensor));
        loaded->sizes.push_back(tensor.size);
    }
    return loaded;
}

void Runtime::run(const Loaded& program, std::span<const Use> uses,
                  std::span<const std::int64_t> numbers, bool waits) {
    const auto observer = job_observer.load();
    Jobs::Lock lock =
        waits || observer != nullptr ? jobs_.lock_with_at_most(0) : jobs_.lock_with_room();
    // The library keeps a released buffer until its jobs have ended.
    Buffer fresh;
    if (!numbers.empty()) {
        fresh = Buffer(device_, numbers.size_bytes());
        std::ranges::copy(numbers, fresh.map<std::int64_t>().begin());
    }
    thread_local std::vector<npu_binding> bindings;
    bindings.clear();
    for (const Use& use : uses) {
        check_intact(use);
        const Buffer& otherwise = numbers.empty() ? nothing_ : fresh;
        bindings.push_back((use.block != nullptr ? use.block->buffer : otherwise).at(use.offset));
    }
    const npu_job job{.struct_size = sizeof(npu_job),
                      .binding_count = static_cast<std::uint32_t>(bindings.size()),
                      .bindings = bindings.data()};

    const npu_counters before = observer != nullptr ? device_.counters() : npu_counters{};
    const Clock::time_point start = observer != nullptr ? Clock::now() : Clock::time_point();
    const std::uint64_t number = jobs_.submit(lock, program.executable, job);
    for (const Use& use : uses) {
        if (use.block != nullptr) {
            use.block->last_job = number;
            note_write(use, number);
        }
    }
    if (waits) {
        try {
            jobs_.finish(lock);
        } catch (const Error& error) {
            throw Rejected(error.status(), error.what());
        }
    }
    if (observer != nullptr) {
        lock.unlock();
        jobs_.wait(number);
        observer({number, start, Clock::now(), before, device_.counters()});
    }
}

void Runtime::acquire(const Use& use) {
    jobs_.wait(use.block->last_job);
    check_intact(use);
    note_write(use, 0);
}

void Runtime::check_intact(const Use& use) {
    const bool matters = use.access == Access::Read || use.access == Access::Write;
    if (use.block != nullptr && matters && jobs_.is_lost(use.block->last_write)) {
        throw Error(NPU_ERROR_JOB_FAILED,
                    "a tensor has no values, since the job that was to write them failed; compute "
                    "it again, or overwrite all of it");
    }
}

void Runtime::note_write(const Use& use, std::uint64_t job) {
    if (use.access == Access::Write || use.access == Access::Replace) {
        use.block->last_write = job;
        use.block->stamp = ++stamps_;
    }
}

}  // namespace npu::pytorch
