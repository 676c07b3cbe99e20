// SPDX-License-Identifier: MIT
#include "umd/runtime/executable.hpp"

#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"
#include "umd/api/model_handles.hpp"

using namespace npu::umd;

struct npu_executable {
    Executable executable;
};

npu_status npu_executable_create(npu_device* device, const npu_program* program,
                                 npu_executable** executable) {
    return guarded([&] {
        const auto& owner = required(device, "device")->device;
        required(executable, "executable");
        owner->retire_jobs();
        *executable = new npu_executable{{owner, required(program, "program")->program}};
    });
}

void npu_executable_release(npu_executable* executable) {
    delete executable;
}

npu_status npu_executable_run(npu_executable* executable, npu_queue* queue, const npu_job* job,
                              npu_fence** fence) {
    return guarded([&] {
        Executable& own = required(executable, "executable")->executable;
        const JobArguments arguments = read_job(job);
        FencePtr done =
            own.run(*required(queue, "queue")->queue, arguments.bindings, arguments.waits);
        if (fence != nullptr) {
            *fence = to_handle(std::move(done));
        }
    });
}

npu_status npu_executable_reset_state(npu_executable* executable) {
    return guarded([&] { required(executable, "executable")->executable.reset_state(); });
}
