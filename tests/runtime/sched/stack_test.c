/* A fiber's stack: its size, its high-water mark and its overflow. */
#include "runtime/coro/frame.h"
#include "runtime/sched/fibers.h"

#include <signal.h>
#include <string.h>

enum {
    KIB = 1024,
    SLACK = 16 * KIB /* the frames above and below the array, lazy binding's among them */
};

NAMED_FRAME static void use_stack(size_t bytes)
{
    volatile char *frame = __builtin_alloca(bytes);
    for (size_t i = bytes; i > 0; i -= KIB)
        frame[i - KIB] = 1;
}

static void *use_and_measure(void *bytes)
{
    use_stack((uintptr_t)bytes);
    clf_yield();
    return NUMBER(clf_stack_high_water());
}

static bool is_about(size_t mark, size_t bytes)
{
    return bytes <= mark && mark < bytes + SLACK;
}

static const size_t depths[] = {200 * KIB, KIB, 64 * KIB};

FIBER_TEST(a_measured_fibers_mark_is_its_own)
{
    clf_spawn_options options = {.flags = CLF_SPAWN_MEASURE_STACK | CLF_SPAWN_ON_WORKER};
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        void *mark = join(spawn_with(use_and_measure, NUMBER(depths[i]), options));
        REQUIRE(is_about((uintptr_t)mark, depths[i]));
    }
    REQUIRE((uintptr_t)join(spawn(use_and_measure, NUMBER(32 * KIB))) >= 32 * KIB);
}

static void *use_and_suspend(clf_coro *self, void *bytes)
{
    use_stack((uintptr_t)bytes);
    return clf_coro_suspend(self, NULL);
}

TEST(so_is_a_coroutines_in_pooled_memory_or_its_own)
{
    static _Alignas(16) char memory[CLF_STACK_SIZE_DEFAULT];
    clf_coro_options options = {.flags = CLF_CORO_MEASURE_STACK, .stack_size = sizeof memory};
    for (size_t i = 0; i < 2 * COUNT_OF(depths); i++) {
        clf_coro *coro;
        options.stack = i % 2 ? memory : NULL;
        assert_int_equal(clf_coro_create(&coro, use_and_suspend, &options), 0);
        assert_true(clf_coro_stack_high_water(coro) < KIB);
        clf_coro_resume(coro, NUMBER(depths[i / 2]));
        assert_true(is_about(clf_coro_stack_high_water(coro), depths[i / 2]));
        clf_coro_destroy(coro);
    }
    assert_int_equal(clf_stack_high_water(), 0);
}

static void *use_large_stacks(void *arg)
{
    join(spawn(use_and_measure, NUMBER(900 * KIB)));
    join(spawn_with(use_and_measure, NUMBER(1900 * KIB),
                    (clf_spawn_options){.stack_size = 2048 * KIB}));
    join(spawn_with(use_and_measure, NUMBER(900 * KIB),
                    (clf_spawn_options){.flags = CLF_SPAWN_NO_GUARD}));
    return arg;
}

TEST(the_size_is_the_spawns_or_else_the_runtimes)
{
    clf_options options = {.workers = 1, .stack_size = 1024 * KIB};
    assert_int_equal(clf_run(use_large_stacks, NULL, NULL, &options), 0);
}

static unsigned victim_worker;

static void *run_away(void *relabel)
{
    if (relabel)
        clf_set_label("set later");
    use_stack(96 * KIB);
    return NULL;
}

static void *spawn_runaway(void *arg)
{
    (void)arg;
    return join(spawn_with(run_away, NUMBER(victim_worker),
                           (clf_spawn_options){.stack_size = 64 * KIB,
                                               .label = "given at spawn",
                                               .flags = CLF_SPAWN_ON_WORKER,
                                               .worker = victim_worker}));
}

static void overflow(void)
{
    run_on(2, spawn_runaway, NULL);
}

/* First, so that each child installs the library's handler afresh. */
TEST(an_overflow_names_the_fibers_label)
{
    for (victim_worker = 0; victim_worker < 2; victim_worker++) {
        struct child_result result = child_run(overflow);
        assert_int_equal(result.signal, SIGSEGV);
        assert_non_null(strstr(result.errors, "stack overflow in fiber \""));
        assert_non_null(strstr(result.errors, victim_worker ? "set later" : "given at spawn"));
        assert_non_null(strstr(result.errors, "64 KiB"));
    }
}

static const char *runaways_label;

static void *relabel_and_run_away(void *arg)
{
    REQUIRE(clf_set_label(runaways_label) == 0);
    use_stack(CLF_STACK_SIZE_DEFAULT + 32 * KIB);
    return arg;
}

static void overflow_after_relabelling(void)
{
    run_on(1, relabel_and_run_away, NULL);
}

TEST(an_overflow_says_when_the_fiber_has_no_label)
{
    runaways_label = NULL;
    struct child_result result = child_run(overflow_after_relabelling);
    assert_int_equal(result.signal, SIGSEGV);
    assert_non_null(strstr(result.errors, "stack overflow in an unlabelled fiber (0x"));
    assert_non_null(strstr(result.errors, "256 KiB"));

    runaways_label = "fiber";
    result = child_run(overflow_after_relabelling);
    assert_non_null(strstr(result.errors, "stack overflow in fiber \"fiber\""));
}

static void *run_away_as_coroutine(clf_coro *self, void *arg)
{
    (void)self;
    use_stack(96 * KIB);
    return arg;
}

static void *resume_runaway(void *arg)
{
    clf_coro *coro;
    clf_coro_options options = {.name = "inner", .stack_size = 64 * KIB};
    REQUIRE(clf_coro_create(&coro, run_away_as_coroutine, &options) == 0);
    return clf_coro_resume(coro, arg);
}

static void overflow_inside_a_fiber(void)
{
    run_on(1, resume_runaway, NULL);
}

static void overflow_beside_a_runtime(void)
{
    start(1);
    resume_runaway(NULL);
}

TEST(an_overflow_calls_a_coroutine_a_coroutine)
{
    void (*const runs[])(void) = {overflow_inside_a_fiber, overflow_beside_a_runtime};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        struct child_result result = child_run(runs[i]);
        assert_int_equal(result.signal, SIGSEGV);
        assert_non_null(strstr(result.errors, "stack overflow in coroutine \"inner\""));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_overflow_names_the_fibers_label),
        cmocka_unit_test(an_overflow_says_when_the_fiber_has_no_label),
        cmocka_unit_test(an_overflow_calls_a_coroutine_a_coroutine),
        cmocka_unit_test(a_measured_fibers_mark_is_its_own),
        cmocka_unit_test(so_is_a_coroutines_in_pooled_memory_or_its_own),
        cmocka_unit_test(the_size_is_the_spawns_or_else_the_runtimes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
