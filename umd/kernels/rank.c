// SPDX-License-Identifier: MIT
// The indices of the `k` best elements of each row, best first. The kernels differ only in the
// sizes that they are for. Their budgets leave room for a device whose memory is very slow.
#include "operands.h"
#include "scan.h"

// For rows of at most kRankLanes, which are too short to be worth a transfer each.
NPU_KERNEL(rank_short,
           (const void* x, int32_t* ranks, int rows, int n, int k, int x_type, bool smallest,
            bool high),
           "x[rows, n] -> ranks[rows, k]; cut rows; budget 1024 * rows * (n + 1)") {
    const struct order order = order_of(x_type, smallest, high);
    uint32_t words[4][kRankLanes];
    const struct list list = {words[0], words[1]};
    for (int row = 0; row < rows; ++row) {
        make_list(list, (const uint8_t*)x + row * n * order.size, n, order, 0);
        sort_least(list, n, k, (struct list){words[2], words[3]});
        copy_words((uint32_t*)ranks + row * k, list.indices, k);
    }
}

// For the sizes that scan() takes.
NPU_KERNEL(rank_best,
           (NPU_MEMORY(const void) x, NPU_MEMORY(int32_t) ranks, uint32_t* room, int rows, int n,
            int k, int x_type, bool smallest, bool high),
           "x[rows, n] -> ranks[rows, k]; scratch room[8192]; cut rows; budget 4096 * rows * n") {
    const struct order order = order_of(x_type, smallest, high);
    const struct range all = {0, -1, UINT32_MAX};
    struct room* r = (struct room*)room;
    for (uint32_t row = 0; row < (uint32_t)rows; ++row) {
        scan(advanced(x, row * n * order.size), n, order, k, all, r);
        npu_wait(npu_store(ranks, 4 * row * k, r->indices, 4 * k));
    }
}

// A list in memory: `n` keys, and then as many indices.
struct stored {
    npu_memory words;
    uint32_t n;
};

static npu_ticket store_list(struct stored to, uint32_t at, struct list from, uint32_t count) {
    npu_store(to.words, 4 * at, from.keys, 4 * count);
    return npu_store(to.words, 4 * (to.n + at), from.indices, 4 * count);
}

// Gives the bits in which the keys vary.
static uint32_t list_row(struct stored to, npu_memory x, struct order order, struct room* room) {
    uint32_t varying = 0;
    uint32_t sample = 0;
    for (uint32_t at = 0; at < to.n; at += kRankCapacity) {
        const uint32_t count = least(kRankCapacity, to.n - at);
        npu_wait(npu_load(room->window, x, at * order.size, count * order.size));
        make_list(list_in(room), room->window, count, order, at);
        sample = at == 0 ? room->keys[0] : sample;
        varying |= varying_bits(room->keys, count, sample);
        store_list(to, at, list_in(room), count);
    }
    return varying;
}

// Copies a list, with the keys that lack the bit before those that have it.
static void sort_by_bit(struct stored to, struct stored from, uint32_t bit, struct room* room) {
    uint32_t next_zero = 0;
    uint32_t next_one = 0;
    for (uint32_t at = 0; at < from.n; at += kRankCapacity) {
        const uint32_t count = least(kRankCapacity, from.n - at);
        npu_wait(npu_load(room->keys, from.words, 4 * at, 4 * count));
        next_one += count_below(room->keys, count, bit, 1);
    }
    for (uint32_t at = 0; at < from.n; at += kRankCapacity) {
        const uint32_t count = least(kRankCapacity, from.n - at);
        npu_load(room->keys, from.words, 4 * at, 4 * count);
        npu_wait(npu_load(room->indices, from.words, 4 * (from.n + at), 4 * count));
        const uint32_t zeros = split(list_in(room), count, bit, spare_in(room));
        store_list(to, next_zero, list_in(room), zeros);
        store_list(to, next_one, spare_in(room), count - zeros);
        next_zero += zeros;
        next_one += count - zeros;
    }
}

// For any size. It sorts the whole row, going to and fro between the two lists of `work`.
NPU_KERNEL(rank_all,
           (NPU_MEMORY(const void) x, NPU_MEMORY(int32_t) ranks, NPU_MEMORY(uint32_t) work,
            uint32_t* room, int rows, int n, int k, int x_type, bool smallest, bool high),
           "x[rows, n] -> ranks[rows, k], work[rows, 2, 2, n]; scratch room[8192]; cut rows; "
           "budget 16384 * rows * n") {
    const struct order order = order_of(x_type, smallest, high);
    struct room* r = (struct room*)room;
    const struct stored lists[2] = {{work, n}, {advanced(work, 8 * (uint32_t)n), n}};
    for (uint32_t row = 0; row < (uint32_t)rows; ++row) {
        int side = 0;
        for (uint32_t bits = list_row(lists[0], advanced(x, row * n * order.size), order, r);
             bits != 0; bits &= bits - 1, side ^= 1) {
            sort_by_bit(lists[side ^ 1], lists[side], bits & -bits, r);
        }
        for (uint32_t at = 0; at < (uint32_t)k; at += kRankCapacity) {
            const uint32_t bytes = 4 * least(kRankCapacity, k - at);
            npu_load(r->indices, lists[side].words, 4 * (n + at), bytes);
            npu_wait(npu_store(ranks, 4 * (row * k + at), r->indices, bytes));
        }
    }
}
