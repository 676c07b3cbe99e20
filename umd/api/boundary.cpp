// SPDX-License-Identifier: MIT
#include "umd/api/boundary.hpp"

#include <array>
#include <cstdio>
#include <new>

namespace npu::umd {
namespace {

// Of fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 2048> last_error;

npu_status to_status(ErrorKind kind) {
    switch (kind) {
    case ErrorKind::InvalidArgument: return NPU_ERROR_INVALID_ARGUMENT;
    case ErrorKind::InvalidModel: return NPU_ERROR_INVALID_MODEL;
    case ErrorKind::Unsupported: return NPU_ERROR_UNSUPPORTED;
    case ErrorKind::Io: return NPU_ERROR_IO;
    case ErrorKind::NoDevice: return NPU_ERROR_NO_DEVICE;
    case ErrorKind::PermissionDenied: return NPU_ERROR_PERMISSION_DENIED;
    case ErrorKind::OutOfMemory: return NPU_ERROR_OUT_OF_MEMORY;
    case ErrorKind::Timeout: return NPU_ERROR_TIMEOUT;
    case ErrorKind::JobFailed: return NPU_ERROR_JOB_FAILED;
    case ErrorKind::DeviceLost: return NPU_ERROR_DEVICE_LOST;
    case ErrorKind::Internal: break;
    }
    return NPU_ERROR_INTERNAL;
}

}  // namespace

npu_status report(npu_status status, const char* message) noexcept {
    std::snprintf(last_error.data(), last_error.size(), "%s", message);
    return status;
}

npu_status report_exception() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return report(to_status(error.kind()), error.what());
    } catch (const std::bad_alloc&) {
        return report(NPU_ERROR_OUT_OF_MEMORY, "out of memory");
    } catch (const std::exception& error) {
        return report(NPU_ERROR_INTERNAL, error.what());
    } catch (...) {
        return report(NPU_ERROR_INTERNAL, "a callback threw an exception");
    }
}

}  // namespace npu::umd

const char* npu_last_error() {
    return npu::umd::last_error.data();
}

const char* npu_version() {
    return NPU_VERSION;
}
