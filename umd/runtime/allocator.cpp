// SPDX-License-Identifier: MIT
#include "umd/runtime/allocator.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/common/log.hpp"

namespace npu::umd {
namespace {

// Blocks grow with the memory in use, so that their number stays far below the kernel's limit.
constexpr std::uint64_t kSmallestBlock = 512 << 10;
constexpr std::uint64_t kLargestBlock = 64 << 20;

std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
    return (std::max<std::uint64_t>(size, 1) + unit - 1) / unit * unit;
}

}  // namespace

Allocator::Allocator(Backend& backend) : backend_(backend) {
    const DeviceRange& addresses = backend.limits().addresses;
    addresses_.add(raw(addresses.address), addresses.size);
}

Allocation Allocator::allocate(std::uint64_t size, Access access, Sharing sharing) {
    if (const std::uint64_t limit = backend_.limits().max_buffer_bytes; size > limit) {
        fail(ErrorKind::OutOfMemory, "cannot allocate {} bytes: the largest buffer is {} bytes",
             size, limit);
    }
    const auto create = [&](DeviceRange where) { return backend_.create_memory(where, access); };

    const std::lock_guard lock(mutex_);
    const std::uint64_t block_size = std::clamp(use_.used / 8, kSmallestBlock, kLargestBlock);
    if (sharing == Sharing::Exclusive || size > block_size / 2) {
        return claim({add_block(size, create).range.address, size});
    }
    Pool& pool = pools_[static_cast<std::size_t>(access)];
    auto address = pool.free.take(round_up(size, kAlignment));
    if (!address) {
        Block& block = add_block(block_size, create);
        block.pool = &pool;
        pool.free.add(raw(block.range.address), block.range.size);
        address = pool.free.take(round_up(size, kAlignment));
    }
    return claim({DeviceAddress{*address}, size});
}

Allocation Allocator::import_dma_buf(int fd, Access access) {
    const off_t size = ::lseek(fd, 0, SEEK_END);
    if (size <= 0) {
        fail(ErrorKind::InvalidArgument, "descriptor {} is not a dma-buf", fd);
    }
    const std::lock_guard lock(mutex_);
    const Block& block = add_block(
        size, [&](DeviceRange where) { return backend_.import_dma_buf(fd, where, access); });
    return claim({block.range.address, static_cast<std::uint64_t>(size)});
}

void Allocator::free(const Allocation& allocation) {
    const std::lock_guard lock(mutex_);
    use_.used -= allocation.range.size;
    Block& block = block_at(allocation.range.address);
    if (block.pool != nullptr) {
        block.pool->free.add(raw(allocation.range.address),
                             round_up(allocation.range.size, kAlignment));
    }
    if (--block.allocations > 0) {
        return;
    }
    if (block.pool != nullptr && block.pool->spare == nullptr &&
        block.range.size <= std::max(kSmallestBlock, use_.used / 4)) {
        block.pool->spare = &block;
    } else {
        remove_block(block);
    }
}

MemoryUse Allocator::use() const {
    const std::lock_guard lock(mutex_);
    return use_;
}

// An unmapped page follows each block, so that the free ranges of two blocks never merge.
template <typename MakeMemory>
Allocator::Block& Allocator::add_block(std::uint64_t size, MakeMemory make_memory) {
    const std::uint64_t page_size = backend_.limits().page_size;
    size = round_up(size, page_size);
    const auto address = addresses_.take(size + page_size);
    if (!address) {
        fail(ErrorKind::OutOfMemory,
             "cannot allocate {} bytes: the device's address space is full ({} bytes in use)", size,
             use_.reserved);
    }
    const DeviceRange range{DeviceAddress{*address}, size};
    try {
        Block& block =
            blocks_.emplace(range.address, Block{range, make_memory(range)}).first->second;
        use_.reserved += size;
        debug("mapped {} bytes at {:#x}", size, *address);
        return block;
    } catch (...) {
        addresses_.add(*address, size + page_size);
        throw;
    }
}

void Allocator::remove_block(Block& block) {
    const DeviceRange range = block.range;
    if (block.pool != nullptr) {
        block.pool->free.remove(raw(range.address), range.size);
    }
    blocks_.erase(range.address);
    addresses_.add(raw(range.address), range.size + backend_.limits().page_size);
    use_.reserved -= range.size;
    debug("unmapped {} bytes at {:#x}", range.size, raw(range.address));
}

Allocator::Block& Allocator::block_at(DeviceAddress address) {
    return std::prev(blocks_.upper_bound(address))->second;
}

Allocation Allocator::claim(DeviceRange range) {
    Block& block = block_at(range.address);
    if (block.pool != nullptr && block.pool->spare == &block) {
        block.pool->spare = nullptr;
    }
    ++block.allocations;
    use_.used += range.size;
    return {block.memory.get(), raw(range.address) - raw(block.range.address), range};
}

}  // namespace npu::umd
