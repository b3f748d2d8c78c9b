/* For the tests that stacks give their pages back. */
#ifndef CLF_TEST_DEEP_STACK_H
#define CLF_TEST_DEEP_STACK_H

#include "coro/coro.h"
#include "support/child.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    KIB = 1024,
    DEEP = 200 * KIB,
};

/* Fills that much of the stack, and checks that no page was lost meanwhile. AddressSanitizer would
 * move a frame of fixed size off the stack. */
__attribute__((noinline)) static void go_deep(size_t bytes)
{
    volatile char *frame = __builtin_alloca(bytes);
    for (size_t i = bytes; i > 0; i -= KIB)
        frame[i - KIB] = 1;
    for (size_t i = bytes; i > 0; i -= KIB)
        REQUIRE(frame[i - KIB] == 1);
}

/* How many pages of a pooled stack are in memory. */
static inline size_t pages_held(const clf_coro *coro)
{
    size_t page = (size_t)getpagesize(), held = 0;
    for (char *each = coro->stack; each < (const char *)coro; each += page) {
        unsigned char state;
        REQUIRE(mincore(each, page, &state) == 0);
        held += state & 1;
    }
    return held;
}

/* Whether it holds no more than `live` bytes of frames need, beside the library's own. */
static inline bool is_shrunk_to(const clf_coro *coro, size_t live)
{
    return pages_held(coro) <= (live + 4 * KIB) / (size_t)getpagesize() + 2;
}

static inline bool is_deep(const clf_coro *coro)
{
    return pages_held(coro) >= DEEP / (size_t)getpagesize();
}

#endif
