// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/memory.hpp"

#include <algorithm>
#include <array>

#include "device/sim/cores/image.hpp"
#include "device/sim/debug/gdb/packet.hpp"

namespace npu::sim::gdb {
namespace {

// gdb reads the instruction at a thread's pc, also at an idle core's. It finds an ebreak.
constexpr std::array<std::uint32_t, 1> kAtReturn{0x00100073};

// What is left, from `address` on, of a memory that starts at `base`.
template <typename Byte>
std::span<Byte> from(std::uint32_t address, std::uint32_t base, std::span<Byte> memory) {
    return address - base < memory.size() ? memory.subspan(address - base) : std::span<Byte>{};
}

std::span<std::byte> writable_from(const Target& target, Thread thread, std::uint32_t address) {
    if (address >= NPU_KERNEL_SRAM_BASE) {
        return from(address, NPU_KERNEL_SRAM_BASE, target.job_unit.sram());
    }
    if (CoreContext* context = target.context(thread);
        context && address >= NPU_KERNEL_LOCAL_BASE) {
        return from<std::byte>(address, NPU_KERNEL_LOCAL_BASE, context->local);
    }
    return from(address, NPU_CORE_RAM_BASE, target.control_core.ram());
}

std::span<const std::byte> readable_from(const Target& target, Thread thread,
                                         std::uint32_t address) {
    if (const Image* image = target.job_unit.image(); image && address >= NPU_KERNEL_ROM_BASE) {
        return from(address, image->layout.rom, image->rom());
    }
    if (address < NPU_CORE_RAM_BASE) {
        return from<const std::byte>(address, NPU_KERNEL_RETURN,
                                     std::as_bytes(std::span(kAtReturn)));
    }
    return writable_from(target, thread, address);
}

// By whole words, as the host writes them.
std::vector<std::byte> read_window(const Window& window, std::uint32_t offset, std::size_t size) {
    std::vector<std::byte> bytes;
    while (bytes.size() < size) {
        const std::optional<std::uint32_t> word = window.load(offset & ~3U, 4);
        if (!word) {
            break;
        }
        do {
            bytes.push_back(static_cast<std::byte>(*word >> 8 * (offset % 4)));
        } while (++offset % 4 != 0 && bytes.size() < size);
    }
    return bytes;
}

}  // namespace

std::vector<std::byte> read_memory(const Target& target, Thread thread, Host host,
                                   std::uint32_t address, std::size_t size) {
    if (address >= NPU_CORE_WINDOW_BASE) {
        // After a reset, the memory behind the window is no longer the device's to read.
        const bool is_open =
            host == Host::Reachable && target.control_core.state() != Core::State::Off;
        return read_window(target.window, address - NPU_CORE_WINDOW_BASE, is_open ? size : 0);
    }
    const std::span<const std::byte> memory = readable_from(target, thread, address);
    const std::span<const std::byte> wanted = memory.first(std::min(size, memory.size()));
    return {wanted.begin(), wanted.end()};
}

void write_memory(const Target& target, Thread thread, std::uint32_t address,
                  std::span<const std::byte> bytes) {
    const std::span<std::byte> memory = writable_from(target, thread, address);
    require(bytes.size() <= memory.size());
    std::ranges::copy(bytes, memory.begin());
    if (address >= NPU_KERNEL_SRAM_BASE && !bytes.empty()) {
        target.job_unit.note_sram_written(address - NPU_KERNEL_SRAM_BASE + bytes.size());
    }
}

}  // namespace npu::sim::gdb
