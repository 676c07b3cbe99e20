// SPDX-License-Identifier: MIT
#include "tests/kernel/support/load.hpp"

#include "tests/kernel/support/guest.hpp"

#include <algorithm>
#include <system_error>

namespace npu::test {

Load::Load(int clients) : successes_(clients) {
    for (int index = 0; index < clients; ++index) {
        threads_.emplace_back(&Load::work, this, index);
    }
    await("the load to start", [&] {
        return std::ranges::all_of(successes_, [](const auto& count) { return count > 0; });
    });
}

Load::~Load() {
    stop_ = true;
    for (std::thread& thread : threads_) {
        thread.join();
    }
}

void Load::await_progress() const {
    const std::vector<int> before(successes_.begin(), successes_.end());
    for (size_t index = 0; index < before.size(); ++index) {
        await("a client to make progress", [&] { return successes_[index] >= before[index] + 2; });
    }
}

int Load::failures(drm_npu_queue_status status, drm_npu_cause cause) const {
    const std::scoped_lock lock(mutex_);
    const auto found = failures_.find({status, cause});
    return found == failures_.end() ? 0 : found->second;
}

int Load::failures() const {
    const std::scoped_lock lock(mutex_);
    int total = 0;
    for (const auto& [kind, count] : failures_) {
        total += count;
    }
    return total;
}

void Load::work(int index) {
    while (!stop_) {
        try {
            use_device(index);
        } catch (const std::system_error& error) {
            // Without a driver, opening the node or mapping a buffer fails in various ways.
            const int code = error.code().value();
            if (code != ENODEV && code != ENOENT && code != ENXIO) {
                ADD_FAILURE() << "client " << index << ": " << error.what();
                return;
            }
            removals_ += code == ENODEV ? 1 : 0;
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
    }
}

void Load::use_device(int index) {
    Client client;
    // Jobs of several lengths, so that some are preempted.
    CopyJob job(client, index % 3 * 2);
    while (!stop_) {
        use_queue(index, client, job);
    }
}

void Load::use_queue(int index, Client& client, CopyJob& job) {
    const uint32_t queue = client.create_queue();
    const uint32_t syncobj = client.create_syncobj();
    while (!stop_) {
        drm_npu_submit args = job.next();
        checked(-client.try_submit(queue, args, {}, {{.handle = syncobj}}), "submit");
        const int status = await_fence(client.export_fence(syncobj));
        ASSERT_NE(status, 0) << "a wait did not end";
        ASSERT_TRUE(status < 0 || job.is_right()) << "a success has the wrong bytes";

        const drm_npu_queue_get_state state = client.state(queue);
        ASSERT_EQ(state.completed == args.seqno, status == 1) << "fence status " << status;
        if (status < 0) {
            EXPECT_NE(state.status, DRM_NPU_QUEUE_OK);
            const std::scoped_lock lock(mutex_);
            ++failures_[{state.status, state.cause}];
            break;
        }
        ++successes_[index];
    }
    client.destroy_queue(queue);
}

}  // namespace npu::test
