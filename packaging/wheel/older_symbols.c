// SPDX-License-Identifier: MIT
// gcc 12's library has a second version of std::condition_variable::wait, which differs only for a
// thread that is cancelled. A wheel takes the first, which manylinux has.

#define WAIT "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"

void first_wait(void* condition, void* lock);
__asm__(".symver first_wait, " WAIT "@GLIBCXX_3.4.11");

__attribute__((visibility("hidden"))) void our_wait(void* condition, void* lock) __asm__(WAIT);

void our_wait(void* condition, void* lock) {
    first_wait(condition, lock);
}
