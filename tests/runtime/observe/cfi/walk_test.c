/* The walk of a suspended stack, beside libgcc's walk of the same stack just before it suspended.
 */
#include "runtime/sched/fibers.h"
#include "shapes.h"

#include "coro/coro.h"
#include "observe/walk.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEPTH_MAX = 128,
    CALLS = 8,
};

struct trace {
    uintptr_t frames[DEPTH_MAX];
    size_t depth;
    bool is_whole;
};

static clf_coro *coro;
static struct trace expected;
static uintptr_t innermost_caller;

static __attribute__((noinline)) void suspend(const struct call *next)
{
    (void)next;
    void *frames[DEPTH_MAX];
    size_t depth = (size_t)backtrace(frames, DEPTH_MAX);
    innermost_caller = clf__strip_signature((uintptr_t)__builtin_return_address(0));
    expected.depth = 0;
    for (size_t i = 0; i < depth; i++)
        if (expected.depth > 0 || clf__strip_signature((uintptr_t)frames[i]) == innermost_caller)
            expected.frames[expected.depth++] = clf__strip_signature((uintptr_t)frames[i]);
    clf_coro_suspend(coro, NULL);
    __asm__ volatile("");
}

static void *make_calls(clf_coro *self, void *calls)
{
    (void)self;
    go_on(calls);
    return NULL;
}

/* Gives the frames from the caller of `suspend` outwards. */
static struct trace walk_through(struct call *calls, size_t capacity)
{
    struct trace trace;
    REQUIRE(clf_coro_create(&coro, make_calls, NULL) == 0);
    clf_coro_resume(coro, calls);
    trace.depth = clf__walk_suspended(coro, trace.frames, capacity, &trace.is_whole);
    clf_coro_resume(coro, NULL);
    clf_coro_destroy(coro);
    while (trace.depth > 0 && trace.frames[0] != innermost_caller)
        memmove(trace.frames, trace.frames + 1, --trace.depth * sizeof *trace.frames);
    return trace;
}

static void assert_as_expected(const struct trace *trace)
{
    assert_true(expected.depth > 0);
    assert_int_equal(trace->depth, expected.depth);
    assert_memory_equal(trace->frames, expected.frames, expected.depth * sizeof *expected.frames);
}

TEST(any_nesting_of_frames_is_walked_as_libgcc_walks_it)
{
    for (unsigned round = 0, seed = 1; round < 300; round++) {
        struct call calls[CALLS + 1] = {[CALLS] = {suspend}};
        for (size_t i = 0; i < CALLS; i++)
            calls[i] = shapes[rand_r(&seed) % SHAPE_COUNT];
        struct trace trace = walk_through(calls, DEPTH_MAX);
        assert_true(trace.is_whole && trace.depth > CALLS);
        assert_as_expected(&trace);
        trace = walk_through(calls, CALLS);
        assert_true(!trace.is_whole && trace.depth > 0);
        assert_memory_equal(trace.frames, expected.frames, trace.depth * sizeof *trace.frames);
    }
}

TEST(code_without_cfi_is_passed_only_by_a_chain_that_reaches_the_root)
{
    struct trace whole = walk_through((struct call[]){shapes[0], {suspend}}, DEPTH_MAX);
    struct trace trace =
        walk_through((struct call[]){{without_cfi}, shapes[0], {suspend}}, DEPTH_MAX);
    assert_true(trace.is_whole || !KEEPS_FRAME_POINTERS);
    assert_true(trace.depth == whole.depth + 1 || !KEEPS_FRAME_POINTERS);

    trace = walk_through((struct call[]){{without_anything}, shapes[0], {suspend}, {0}}, DEPTH_MAX);
    assert_false(trace.is_whole);
    assert_int_equal(trace.depth, 2);
    assert_memory_equal(trace.frames, expected.frames, trace.depth * sizeof *trace.frames);
}

TEST(a_library_that_takes_the_place_of_another_has_its_own_rules)
{
    static const char *const paths[] = {SMALL_PLUGIN, LARGE_PLUGIN};
    for (size_t i = 0; i < 4; i++) {
        struct call calls[] = {{0}, {suspend}};
        void *plugin = dlopen(paths[i % 2], RTLD_NOW);
        assert_non_null(plugin);
        calls[0].fn = (void (*)(const struct call *))dlsym(plugin, "in_plugin");
        struct trace trace = walk_through(calls, DEPTH_MAX);
        assert_true(trace.is_whole);
        assert_as_expected(&trace);
        assert_int_equal(dlclose(plugin), 0);
    }
}

static atomic_bool is_done;
static clf_coro *_Atomic changing;

static void suspend_changing(const struct call *next)
{
    (void)next;
    clf_coro_suspend(changing, NULL);
}

static void *change_for_ever(clf_coro *self, void *argument)
{
    (void)self;
    for (unsigned seed = 1; !is_done;) {
        struct call calls[CALLS + 1] = {[CALLS] = {suspend_changing}};
        for (size_t i = 0; i < CALLS; i++)
            calls[i] = shapes[rand_r(&seed) % SHAPE_COUNT];
        go_on(calls);
    }
    return argument;
}

static void *resume_until_done(void *argument)
{
    while (!clf_coro_done(changing)) {
        clf_coro_resume(changing, NULL);
        for (volatile int spins = 0; spins < 1000; spins++) /* so that a walk can begin */
            continue;
    }
    return argument;
}

/* The frames mean nothing, and a caller would discard them. */
TEST(a_stack_that_changes_meanwhile_does_no_harm)
{
    clf_coro *created;
    pthread_t thread;
    struct trace trace;
    assert_int_equal(clf_coro_create(&created, change_for_ever, NULL), 0);
    changing = created;
    assert_int_equal(pthread_create(&thread, NULL, resume_until_done, NULL), 0);
    for (unsigned walks = 0; walks < 10000; walks++) {
        trace.depth = clf__walk_suspended(created, trace.frames, DEPTH_MAX, &trace.is_whole);
        assert_in_range(trace.depth, 0, DEPTH_MAX);
    }
    is_done = true;
    assert_int_equal(pthread_join(thread, NULL), 0);
    clf_coro_destroy(created);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_stack_that_changes_meanwhile_does_no_harm), /* first, to fill the cache */
        cmocka_unit_test(any_nesting_of_frames_is_walked_as_libgcc_walks_it),
        cmocka_unit_test(code_without_cfi_is_passed_only_by_a_chain_that_reaches_the_root),
        cmocka_unit_test(a_library_that_takes_the_place_of_another_has_its_own_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
