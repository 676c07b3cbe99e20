// SPDX-License-Identifier: MIT
#include "device/vfio-user/function.hpp"

#include <hw/registers.h>
#include <linux/vfio.h>
#include <sys/eventfd.h>

#include <cstring>
#include <stdexcept>

namespace npu::vfio_user {
namespace {

constexpr std::size_t kWord = 4;

Function& function_of(void* opaque) {
    return *static_cast<Function*>(opaque);
}

// As on the built-in device, any other access reads zero and writes nothing.
bool is_register(std::uint64_t offset, std::size_t size) {
    return offset < NPU_REGISTERS_SIZE && offset % kWord == 0 && size == kWord;
}

}  // namespace

Function::Function(const std::string& settings) : sim_(nullptr, npu_sim_destroy) {
    const npu_sim_host host = callbacks();
    npu_sim_error error{};
    sim_.reset(npu_sim_create(settings.c_str(), &host, &error));
    if (!sim_) {
        throw std::runtime_error(error.message);
    }
    follow_config_space();
}

npu_sim_host Function::callbacks() {
    return {
        .size = sizeof(npu_sim_host),
        .opaque = this,
        .read =
            [](void* opaque, std::uint64_t address, void* data, std::size_t size) {
                return function_of(opaque).memory_.read(address,
                                                        {static_cast<std::byte*>(data), size});
            },
        .write =
            [](void* opaque, std::uint64_t address, const void* data, std::size_t size) {
                return function_of(opaque).memory_.write(
                    address, {static_cast<const std::byte*>(data), size});
            },
        .map = [](void* opaque, std::uint64_t address, std::size_t* size, bool writable) -> void* {
            const auto ram = function_of(opaque).memory_.find(address, *size, writable);
            *size = ram.size();
            return ram.data();
        },
        .unmap = [](void*, void*, std::size_t, bool) {},
        .interrupt = [](void* opaque) { function_of(opaque).interrupt(); },
        .log = [](void*, const char* line) { say(line); },
    };
}

std::uint64_t Function::size_of(std::uint32_t region) {
    switch (region) {
    case VFIO_PCI_BAR0_REGION_INDEX: return NPU_BAR_SIZE;
    case VFIO_PCI_CONFIG_REGION_INDEX: return ConfigSpace::kSize;
    default: return 0;
    }
}

void Function::read(std::uint32_t region, std::uint64_t offset, std::span<char> data) {
    if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
        for (char& byte : data) {
            byte = static_cast<char>(config_.read(offset++));
        }
    } else if (is_register(offset, data.size())) {
        const std::uint32_t value = npu_sim_read32(sim_.get(), offset);
        std::memcpy(data.data(), &value, kWord);
    }
}

void Function::write(std::uint32_t region, std::uint64_t offset, std::span<const char> data) {
    if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
        for (const char byte : data) {
            if (config_.write(offset++, byte)) {
                reset();
            }
        }
        follow_config_space();
    } else if (is_register(offset, data.size())) {
        std::uint32_t value = 0;
        std::memcpy(&value, data.data(), kWord);
        npu_sim_write32(sim_.get(), offset, value);
    }
}

void Function::follow_config_space() {
    if (enabled_ != config_.is_enabled()) {
        enabled_ = !enabled_;
        (enabled_ ? npu_sim_resume : npu_sim_pause)(sim_.get());
    }
}

void Function::reset() {
    config_ = {};
    follow_config_space();
    npu_sim_reset(sim_.get());
}

void Function::unmap(const DmaUnmap* range) {
    npu_sim_pause(sim_.get());
    const std::unique_ptr<npu_sim, void (*)(npu_sim*)> resume(sim_.get(), npu_sim_resume);
    if (range != nullptr) {
        memory_.remove(range->address, range->size);
    } else {
        memory_.clear();
    }
}

void Function::set_interrupt(Fd event) {
    const std::lock_guard lock(event_mutex_);
    event_ = std::move(event);
}

void Function::interrupt() {
    const std::lock_guard lock(event_mutex_);
    if (event_) {
        ::eventfd_write(event_.get(), 1);
    }
}

std::string Function::inject(const std::string& faults) {
    npu_sim_error error{};
    return npu_sim_inject(sim_.get(), faults.c_str(), &error) ? "" : error.message;
}

}  // namespace npu::vfio_user
