// SPDX-License-Identifier: MIT
// llama.cpp's programs print their results from a thread that they do not wait for, so a busy
// machine loses the end of the text. This is linked into them, and waits as they exit.
#include "log.h"

namespace {

const struct FlushAtExit {
    ~FlushAtExit() { common_log_flush(common_log_main()); }
} flush_at_exit;

}  // namespace
