// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>

namespace npu::cli {

// Watches the terminal for `q`, without echo and without waiting for Enter. The terminal gets its
// settings back when this is destroyed, and when a signal ends or stops the process. Only one may
// exist at a time.
class QuitKey {
public:
    // If it is not `enabled`, or stdin is no terminal, this leaves stdin alone and only waits.
    explicit QuitKey(bool enabled);
    QuitKey(const QuitKey&) = delete;
    QuitKey& operator=(const QuitKey&) = delete;
    ~QuitKey();

    // Returns early only for the key, or if the terminal has gone.
    bool is_pressed_within(std::chrono::duration<double> time) const;

private:
    bool watching_;
};

}  // namespace npu::cli
