// SPDX-License-Identifier: MIT
// It has no guard: NDEBUG counts as it is at each inclusion.

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
// Fails the job, with the expression's text as the message.
#define assert(...) ((__VA_ARGS__) ? (void)0 : __npu_fail("assertion failed: " #__VA_ARGS__))
#endif

#if __STDC_VERSION__ < 202311L
#define static_assert _Static_assert
#endif

__attribute__((noreturn, nomerge)) void __npu_fail(const char* message);
