// SPDX-License-Identifier: MIT
#pragma once

#include "tests/kernel/support/jobs.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace npu::test {

// Clients that run checked jobs on the first NPU for as long as this exists. They carry on after a
// failure as a runtime would, with a new queue or a new file. The test fails if a job that is
// reported as a success has the wrong bytes, if its fence and its queue disagree, or if a wait
// does not end.
class Load {
public:
    explicit Load(int clients = 3);
    ~Load();

    // Waits until every client has had a job succeed that it submitted after this call.
    void await_progress() const;
    // How many queues have failed in this way, or in any.
    int failures(drm_npu_queue_status status, drm_npu_cause cause) const;
    int failures() const;
    // How often a client has been told ENODEV.
    int removals() const { return removals_; }

private:
    void work(int index);
    void use_device(int index);
    void use_queue(int index, Client& client, CopyJob& job);

    std::atomic<bool> stop_{false};
    std::atomic<int> removals_{0};
    std::vector<std::atomic<int>> successes_;
    mutable std::mutex mutex_;
    std::map<std::pair<uint32_t, uint32_t>, int> failures_;
    std::vector<std::thread> threads_;
};

}  // namespace npu::test
