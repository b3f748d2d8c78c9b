/* Shrinking frees a suspended stack's dead pages, and nothing that is live. */
#include "coro/shrink.h"
#include "runtime/deep_stack.h"
#include "support/process.h"
#include "support/test.h"

#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
    RED_ZONE = 128,
    PATTERN = 0x5a,
    INNER_SIZE = 64 * KIB,
};

/* Given a constant size, clang allocates on entry, which leaves no room to go deep first. */
static volatile size_t borrowed_size = INNER_SIZE;
#define BORROW_A_STACK() __builtin_alloca(borrowed_size)

/* Returns how many steps it took. */
static unsigned shrink(clf_coro *coro)
{
    struct clf_residency residency = {0};
    unsigned steps = 0;
    while (clf__coro_shrink(coro, steps++, &residency))
        continue;
    clf__residency_deinit(&residency);
    return steps;
}

static clf_coro *create(clf_coro_fn *fn, clf_coro_options options)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, fn, &options) == 0);
    return coro;
}

static clf_coro *started(clf_coro_fn *fn, void *arg, size_t stack_size)
{
    clf_coro *coro =
        create(fn, (clf_coro_options){.stack_size = stack_size, .flags = CLF_CORO_MEASURE_STACK});
    clf_coro_resume(coro, arg);
    return coro;
}

static void finish(clf_coro *coro)
{
    clf_coro_resume(coro, NULL);
    REQUIRE(clf_coro_done(coro));
    clf_coro_destroy(coro);
}

static bool holds_pattern(const volatile char *bytes, size_t size)
{
    while (size > 0 && bytes[size - 1] == PATTERN)
        size--;
    return size == 0;
}

/* Calls `fn` from under that many bytes of live data, which must survive. */
__attribute__((noinline)) static void with_live_bytes(size_t size, void (*fn)(clf_coro *),
                                                      clf_coro *coro)
{
    char *live = memset(__builtin_alloca(size), PATTERN, size);
    __asm__ volatile("" : : "r"(live) : "memory");
    fn(coro);
    REQUIRE(holds_pattern(live, size));
}

static void suspend(clf_coro *coro)
{
    clf_coro_suspend(coro, NULL);
}

static size_t depth = DEEP;

static void *deep_then_suspended(clf_coro *self, void *live)
{
    go_deep(depth);
    with_live_bytes((size_t)live, suspend, self);
    go_deep(depth);
    return NULL;
}

static void require_shrinking(void)
{
    clf_coro *coro = started(deep_then_suspended, (void *)(20 * KIB), 0);
    size_t mark = clf_coro_stack_high_water(coro);
    REQUIRE(mark >= DEEP);
    shrink(coro);
    REQUIRE(!process_can_read(coro->stack - 1));
    REQUIRE(clf_coro_stack_high_water(coro) == mark);
    for (const char *dead = coro->stack; dead < (char *)coro - DEEP / 2; dead++)
        REQUIRE(*dead == 0);
    finish(coro);
}

TEST(live_frames_and_the_red_zone_stay_wherever_the_page_ends)
{
    for (size_t live = 16; live <= (size_t)getpagesize(); live += 16) {
        clf_coro *coro = started(deep_then_suspended, (void *)live, 0);
        char *red_zone = memset((char *)coro->block.own.sp - RED_ZONE, PATTERN, RED_ZONE);
        assert_true(is_deep(coro));
        assert_int_equal(shrink(coro), 1);
        assert_true(is_shrunk_to(coro, live));
        assert_true(holds_pattern(red_zone, RED_ZONE));
        finish(coro);
    }
}

static void *deeper_each_time(clf_coro *self, void *bytes)
{
    for (; bytes; bytes = clf_coro_suspend(self, NULL))
        go_deep((size_t)bytes);
    return NULL;
}

TEST(the_high_water_mark_stays_until_the_stack_is_cleared)
{
    static const size_t depths[] = {100 * KIB, 20 * KIB, DEEP, KIB};
    clf_coro *coro = started(deeper_each_time, (void *)KIB, 0);
    for (size_t i = 0, deepest = 0; i < COUNT_OF(depths); i++) {
        clf_coro_resume(coro, (void *)depths[i]);
        deepest = depths[i] > deepest ? depths[i] : deepest;
        size_t mark = clf_coro_stack_high_water(coro);
        assert_in_range(mark, deepest, deepest + 16 * KIB);
        shrink(coro);
        assert_true(is_shrunk_to(coro, 0));
        assert_int_equal(clf_coro_stack_high_water(coro), mark);
    }
    finish(coro);
    assert_ptr_equal(started(deeper_each_time, (void *)KIB, 0), coro);
    assert_in_range(clf_coro_stack_high_water(coro), KIB, 16 * KIB);
    finish(coro);
}

TEST(a_large_stack_takes_steps)
{
    depth = 5 * KIB * KIB;
    clf_coro *coro = started(deep_then_suspended, (void *)KIB, 8 * KIB * KIB);
    assert_in_range(shrink(coro), 8, 9);
    assert_true(is_shrunk_to(coro, KIB));
    assert_in_range(clf_coro_stack_high_water(coro), depth, depth + 16 * KIB);
    finish(coro);
    depth = DEEP;
}

static long page_faults(void)
{
    struct rusage usage;
    REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_minflt;
}

/* Reading the pages that were never used would fault for each of them. */
static void require_no_faults(void)
{
    clf_coro *coro = started(deeper_each_time, (void *)DEEP, 64 * KIB * KIB);
    long before = page_faults();
    shrink(coro);
    REQUIRE(page_faults() - before < 32 * KIB * KIB / getpagesize());
    finish(coro);
}

TEST(no_page_is_faulted_in)
{
    require_shrinking();
    require_no_faults();
}

/* Nesting. The outer coroutine resumes a middle one, and that an inner one, which suspends the
 * outer. */

static enum inner_stack {
    POOLED,
    UNGUARDED,
    ON_THE_HEAP,
    BORROWED,
    INNER_STACK_KINDS
} inner_stack;
static clf_coro *outer, *middle, *inner;

static void *suspend_outer(clf_coro *self, void *arg)
{
    go_deep(self->pooled ? DEEP : INNER_SIZE / 2);
    with_live_bytes(8 * KIB, suspend, outer);
    return arg;
}

static void *run_inner(clf_coro *self, void *arg)
{
    (void)self;
    go_deep(DEEP);
    clf_coro_options options = {.flags = inner_stack == UNGUARDED ? CLF_CORO_NO_GUARD : 0};
    char *heap = malloc(INNER_SIZE);
    if (inner_stack >= ON_THE_HEAP) {
        options.stack = inner_stack == BORROWED ? BORROW_A_STACK() : heap;
        options.stack_size = INNER_SIZE;
    }
    inner = create(suspend_outer, options);
    with_live_bytes(8 * KIB, finish, inner);
    free(heap);
    return arg;
}

static void *run_middle(clf_coro *self, void *arg)
{
    outer = self;
    go_deep(DEEP);
    middle = create(run_inner, (clf_coro_options){0});
    with_live_bytes(8 * KIB, finish, middle);
    return arg;
}

TEST(each_pooled_stack_of_a_nest_is_shrunk)
{
    for (inner_stack = 0; inner_stack < INNER_STACK_KINDS; inner_stack++) {
        started(run_middle, NULL, 0);
        assert_true(is_deep(outer) && is_deep(middle));
        shrink(outer);
        assert_true(is_shrunk_to(outer, 8 * KIB));
        assert_true(is_shrunk_to(middle, 8 * KIB + (inner_stack == BORROWED ? INNER_SIZE : 0)));
        assert_true(!inner->pooled || is_shrunk_to(inner, 8 * KIB));
        finish(outer);
    }
}

static void *keep_a_generator(clf_coro *self, void *arg)
{
    go_deep(DEEP);
    clf_coro *generator = create(
        deeper_each_time, (clf_coro_options){.stack = BORROW_A_STACK(), .stack_size = INNER_SIZE});
    clf_coro_resume(generator, (void *)KIB);
    suspend(self);
    finish(generator);
    return arg;
}

TEST(a_borrowed_stack_that_is_not_running_is_only_live_data)
{
    clf_coro *coro = started(keep_a_generator, NULL, 0);
    shrink(coro);
    assert_true(is_shrunk_to(coro, INNER_SIZE));
    finish(coro);
}

static ucontext_t foreign, after_foreign;

static void suspend_from_ucontext(void)
{
    with_live_bytes(8 * KIB, suspend, outer);
}

static void enter_ucontext(clf_coro *unused)
{
    (void)unused;
    REQUIRE(swapcontext(&after_foreign, &foreign) == 0);
}

static void *run_a_ucontext(clf_coro *self, void *stack)
{
    outer = self;
    go_deep(DEEP);
    REQUIRE(getcontext(&foreign) == 0);
    foreign.uc_stack.ss_sp = stack ? stack : BORROW_A_STACK();
    foreign.uc_stack.ss_size = INNER_SIZE;
    foreign.uc_link = &after_foreign;
    makecontext(&foreign, suspend_from_ucontext, 0);
    with_live_bytes(8 * KIB, enter_ucontext, NULL);
    return NULL;
}

TEST(a_stack_suspended_from_a_ucontext_is_left_alone)
{
    static char elsewhere[INNER_SIZE];
    for (int is_borrowed = 0; is_borrowed < 2; is_borrowed++) {
        started(run_a_ucontext, is_borrowed ? NULL : elsewhere, 0);
        shrink(outer);
        assert_true(is_deep(outer));
        finish(outer);
    }
}

#ifdef WITH_BOOST
/* Boost.Context's entry points, which leave no mark that the library knows. */
struct transfer {
    void *context, *data;
};
struct transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *top, size_t size, void (*fn)(struct transfer));

static void *boost_context;

static void suspend_from_boost(struct transfer from)
{
    with_live_bytes(8 * KIB, suspend, outer);
    jump_fcontext(from.context, NULL);
}

static void enter_boost(clf_coro *unused)
{
    (void)unused;
    jump_fcontext(boost_context, NULL);
}

static void *run_a_boost_context(clf_coro *self, void *arg)
{
    outer = self;
    char *stack = memset(BORROW_A_STACK(), 0, INNER_SIZE);
    boost_context = make_fcontext(stack + INNER_SIZE, INNER_SIZE, suspend_from_boost);
    with_live_bytes(8 * KIB, enter_boost, NULL);
    return arg;
}

TEST(the_frames_under_another_librarys_borrowed_stack_stay)
{
    started(run_a_boost_context, NULL, 0);
    shrink(outer);
    finish(outer);
}
#else
TEST(the_frames_under_another_librarys_borrowed_stack_stay)
{
    skip();
}
#endif

/* Frames of the shapes that unwind tables describe in different ways. */

static int compare_and_suspend(const void *left, const void *right)
{
    (void)left, (void)right;
    suspend(outer);
    return 0;
}

__attribute__((noinline)) static void with_realigned_stack(size_t size)
{
    _Alignas(128) char aligned[2] = {0};
    char *variable = __builtin_alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
    qsort(aligned, 2, 1, compare_and_suspend); /* libc has no frame pointers */
}

static void *suspend_in_odd_frames(clf_coro *self, void *size)
{
    outer = self;
    go_deep(DEEP);
    with_realigned_stack((size_t)size);
    return NULL;
}

TEST(realigned_frames_and_those_of_libc_are_no_obstacle)
{
    started(suspend_in_odd_frames, (void *)KIB, 0);
    assert_true(is_deep(outer));
    shrink(outer);
    assert_true(is_shrunk_to(outer, 4 * KIB));
    finish(outer);
}

static void *shrink_self(clf_coro *self, void *arg)
{
    suspend(self);
    go_deep(DEEP);
    shrink(self);
    REQUIRE(is_deep(self));
    return arg;
}

TEST(a_stack_that_is_running_is_left_alone)
{
    finish(started(shrink_self, NULL, 0));
}

TEST(so_is_one_that_is_locked)
{
    clf_coro *coro = started(deep_then_suspended, (void *)KIB, 0);
    if (syscall(SYS_mlock, coro->stack, (char *)coro - coro->stack) != 0)
        skip();
    size_t mark = clf_coro_stack_high_water(coro);
    shrink(coro);
    assert_true(is_deep(coro) && coro->pooled->is_locked);
    assert_int_equal(clf_coro_stack_high_water(coro), mark);
    syscall(SYS_munlock, coro->stack, (char *)coro - coro->stack);
    finish(coro);
    clf_stack_trim();
}

/* As systemd's @system-service does. */
static void shrink_where_mincore_kills(void)
{
    kernel_filter_call(SYS_mincore, SECCOMP_RET_KILL_PROCESS);
    require_shrinking();
    require_no_faults();
}

static void shrink_where_nothing_tells(void)
{
    kernel_filter_call(SYS_mincore, SECCOMP_RET_KILL_PROCESS);
    kernel_filter_call(SYS_openat, SECCOMP_RET_ERRNO | EACCES);
    require_shrinking();
    require_no_faults();
}

TEST(a_seccomp_filter_need_not_allow_mincore)
{
    child_must_succeed(shrink_where_mincore_kills);
    child_must_succeed(shrink_where_nothing_tells);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_frames_and_the_red_zone_stay_wherever_the_page_ends),
        cmocka_unit_test(the_high_water_mark_stays_until_the_stack_is_cleared),
        cmocka_unit_test(a_large_stack_takes_steps),
        cmocka_unit_test(no_page_is_faulted_in),
        cmocka_unit_test(each_pooled_stack_of_a_nest_is_shrunk),
        cmocka_unit_test(a_borrowed_stack_that_is_not_running_is_only_live_data),
        cmocka_unit_test(a_stack_suspended_from_a_ucontext_is_left_alone),
        cmocka_unit_test(the_frames_under_another_librarys_borrowed_stack_stay),
        cmocka_unit_test(realigned_frames_and_those_of_libc_are_no_obstacle),
        cmocka_unit_test(a_stack_that_is_running_is_left_alone),
        cmocka_unit_test(so_is_one_that_is_locked),
        cmocka_unit_test(a_seccomp_filter_need_not_allow_mincore),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
