/* One small interface over each side's switch. SIDE names the side being compiled. */
#ifndef CLF_BENCH_SIDE_H
#define CLF_BENCH_SIDE_H

#include "harness.h"

#include <clearfiber.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#ifdef SIDE_IS_BOOST

#include <stdlib.h>

/* The bare primitive, linked statically: Boost at its fastest. */
struct boost_transfer {
    void *context, *value;
};
struct boost_transfer jump_fcontext(void *to, void *value);
void *make_fcontext(void *top, size_t size, void (*fn)(struct boost_transfer));

typedef void *handle;
typedef void body_fn(struct boost_transfer first);
#define BODY(name) __attribute__((noreturn)) static void name(struct boost_transfer first)
#define BODY_HANDLE first.context
#define BODY_VALUE first.value

/* Kept for the life of the process. Tops are staggered as ours are, which
 * Boost's own allocators leave undone, so that neither side wins by cache sets. */
static inline handle side_create(body_fn *body, size_t index)
{
    static char *stacks[1024];
    if (!stacks[index])
        stacks[index] = aligned_alloc(4096, CLF_STACK_SIZE_DEFAULT);
    bench_require(stacks[index], "allocating a stack");
    size_t size = CLF_STACK_SIZE_DEFAULT - index * 5 % 47 * 64;
    return make_fcontext(stacks[index] + size, size, body);
}

ALWAYS_INLINE void *side_resume(handle *other, void *value)
{
    struct boost_transfer transfer = jump_fcontext(*other, value);
    *other = transfer.context;
    return transfer.value;
}
#define side_suspend side_resume
#define side_destroy(context) (void)(context)

#else

#ifndef SIDE_FLAGS
#define SIDE_FLAGS 0
#endif

typedef clf_coro *handle;
typedef clf_coro_fn body_fn;
#define BODY(name) /* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration */ \
    __attribute__((noreturn)) static void *name(clf_coro *first_self, void *first_value)
#define BODY_HANDLE first_self
#define BODY_VALUE first_value

static inline handle side_create(body_fn *body, size_t index)
{
    (void)index;
    clf_coro *coro;
    clf_coro_options options = {.flags = SIDE_FLAGS};
    bench_require(clf_coro_create(&coro, body, &options) == 0, "creating a coroutine");
    return coro;
}

#define side_resume(coro, value) clf_coro_resume(*(coro), value)
#define side_suspend(self, value) clf_coro_suspend(*(self), value)
#define side_destroy clf_coro_destroy

#endif
#endif
