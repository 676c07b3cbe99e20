// SPDX-License-Identifier: MIT
// What ExecuTorch calls: the backend's registration, its choice of device, and its errors.
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/platform/platform.h>
#include <pthread.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <optional>

#include "plugins/executorch/delegate.hpp"
#include "plugins/executorch/npu_executorch.h"

namespace npu::et {
namespace {

namespace runtime = executorch::runtime;

// Where delegates are loaded. It holds nothing open once the last of them has gone.
class Loader {
public:
    // A child of fork() may inherit the lock held, and cannot use its parent's connection.
    void forget_parent() {
        std::construct_at(&mutex_);
        std::construct_at(&current_);
    }

    void use(npu_device* device) {
        const std::scoped_lock lock(mutex_);
        if (device != chosen_) {
            chosen_ = device;
            current_.reset();
        }
    }

    // Those that are loaded from now on leave a device that was lost, and open it again.
    void start_afresh() {
        const std::scoped_lock lock(mutex_);
        current_.reset();
    }

    std::unique_ptr<Delegate> load(std::span<const std::byte> blob) {
        const std::scoped_lock lock(mutex_);
        std::shared_ptr<Connection> connection = current_.lock();
        if (!connection) {
            current_ = connection = std::make_shared<Connection>(chosen_);
        }
        return std::make_unique<Delegate>(
            connection->device, std::shared_ptr<kit::SharedQueue>(connection, &connection->queue),
            blob);
    }

private:
    struct Connection {
        explicit Connection(npu_device* chosen)
            : own(chosen != nullptr ? std::nullopt : std::optional(Device())),
              device(own ? own->get() : chosen),
              queue(device) {}

        std::optional<Device> own;
        npu_device* device;
        kit::SharedQueue queue;
    };

    std::mutex mutex_;
    npu_device* chosen_ = nullptr;
    std::weak_ptr<Connection> current_;
};

Loader loader;
[[maybe_unused]] const int watches_forks =
    pthread_atfork(nullptr, nullptr, [] { loader.forget_parent(); });

runtime::Error error_for(npu_status status) {
    switch (status) {
    case NPU_ERROR_INVALID_ARGUMENT: return runtime::Error::InvalidArgument;
    case NPU_ERROR_INVALID_MODEL: return runtime::Error::InvalidProgram;
    case NPU_ERROR_UNSUPPORTED: return runtime::Error::DelegateInvalidCompatibility;
    case NPU_ERROR_NO_DEVICE: return runtime::Error::NotFound;
    case NPU_ERROR_IO:
    case NPU_ERROR_PERMISSION_DENIED: return runtime::Error::AccessFailed;
    case NPU_ERROR_OUT_OF_MEMORY: return runtime::Error::DelegateMemoryAllocationFailed;
    case NPU_ERROR_DEVICE_LOST: return runtime::Error::InvalidState;
    default: return runtime::Error::Internal;
    }
}

// ExecuTorch's errors are bare codes, so the cause goes to its log. ET_LOG would cut it short.
void log_error(const char* message) {
    runtime::pal_emit_log_message(runtime::pal_current_ticks(), kError, "NpuBackend", "", 0,
                                  message, std::strlen(message));
}

template <typename Body>
runtime::Error guarded(Body body) {
    try {
        body();
        return runtime::Error::Ok;
    } catch (const Error& error) {
        log_error(error.what());
        if (error.status() == NPU_ERROR_DEVICE_LOST) {
            loader.start_afresh();
        }
        return error_for(error.status());
    } catch (const std::bad_alloc&) {
        return runtime::Error::MemoryAllocationFailed;
    } catch (const std::exception& error) {
        log_error(error.what());
        return runtime::Error::Internal;
    }
}

class Backend final : public runtime::BackendInterface {
public:
    // A device that cannot be opened is an error of init(), which can say why.
    bool is_available() const override { return true; }

    runtime::Result<runtime::DelegateHandle*> init(
        runtime::BackendInitContext& /*context*/, runtime::FreeableBuffer* processed,
        runtime::ArrayRef<runtime::CompileSpec> /*specs*/) const override {
        std::unique_ptr<Delegate> delegate;
        const runtime::Error error = guarded([&] {
            delegate =
                loader.load({static_cast<const std::byte*>(processed->data()), processed->size()});
        });
        processed->Free();
        if (error != runtime::Error::Ok) {
            return error;
        }
        return delegate.release();
    }

    runtime::Error execute(runtime::BackendExecutionContext& /*context*/,
                           runtime::DelegateHandle* handle,
                           runtime::Span<runtime::EValue*> arguments) const override {
        return guarded([&] {
            static_cast<Delegate*>(handle)->run({arguments.data(), arguments.size()});
        });
    }

    void destroy(runtime::DelegateHandle* handle) const override {
        delete static_cast<Delegate*>(handle);
    }
};

Backend backend;
[[maybe_unused]] const runtime::Error registered =
    runtime::register_backend({"NpuBackend", &backend});

}  // namespace
}  // namespace npu::et

void npu_executorch_use_device(npu_device* device) {
    npu::et::loader.use(device);
}

const char* npu_executorch_built_for() {
    return NPU_EXECUTORCH_VERSION;
}
