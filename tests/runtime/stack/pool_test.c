/* The pool: guards, reuse, limits, and giving memory back. Each test has its own process. */
#include "stack/pool.h"
#include "support/child.h"
#include "support/process.h"
#include "support/random.h"
#include "support/test.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define IN_CHILD(name)                 \
    static void do_##name(void);       \
    TEST(name)                         \
    {                                  \
        child_must_succeed(do_##name); \
    }                                  \
    static void do_##name(void)

enum {
    MANY = 3000
}; /* enough to pass from mprotect to guard regions */
static struct clf_pooled_stack *stacks[MANY];

/* Returns how many were taken before `*error`. */
static size_t take_many(size_t size, bool guarded, int *error)
{
    size_t count = 0;
    while (count < MANY &&
           !(*error = clf__pool_take(clf__size_class(size, guarded), &stacks[count])))
        count++;
    return count;
}

static void take_all(size_t size, bool guarded)
{
    int error;
    REQUIRE(take_many(size, guarded, &error) == MANY);
}

static void give_many(size_t count)
{
    while (count > 0)
        clf__pool_give(stacks[--count]);
}

static void require_guards(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        REQUIRE(process_can_read(stacks[i]->low));
        REQUIRE(!process_can_read(stacks[i]->low - 1));
        REQUIRE(!process_can_read(stacks[i]->low - CLF_STACK_GUARD_SIZE));
    }
}

static void require_guards_fresh_and_reused(void)
{
    take_all(CLF_STACK_SIZE_DEFAULT, true);
    require_guards(MANY);
    for (size_t i = 0; i < MANY; i += 2)
        clf__pool_give(stacks[i]);
    clf_stack_trim();
    for (size_t i = 0; i < MANY; i += 2)
        REQUIRE(clf__pool_take(clf__size_class(CLF_STACK_SIZE_DEFAULT, true), &stacks[i]) == 0);
    require_guards(MANY);
}

IN_CHILD(every_stack_is_guarded)
{
    require_guards_fresh_and_reused();
    REQUIRE((process_mapping_count() < MANY) == kernel_has_guard_regions());
}

IN_CHILD(every_stack_is_guarded_on_an_old_kernel)
{
    kernel_hide_guard_regions();
    require_guards_fresh_and_reused();
}

IN_CHILD(guards_hold_when_guard_regions_stop_working)
{
    /* As they do once a running server calls mlockall. */
    unsigned size_class = clf__size_class(CLF_STACK_SIZE_MIN, true);
    for (size_t i = 0; i < MANY; i++) {
        if (i == MANY / 2)
            kernel_hide_guard_regions();
        REQUIRE(clf__pool_take(size_class, &stacks[i]) == 0);
    }
    require_guards(MANY);
}

IN_CHILD(the_mapping_limit_is_named_and_no_guard_is_dropped)
{
    kernel_hide_guard_regions();
    REQUIRE(process_use_up_mappings(200));
    size_t mappings = process_mapping_count();
    int error;
    size_t count = take_many(CLF_STACK_SIZE_DEFAULT, true, &error);
    REQUIRE(count > 50 && count <= 110 && error == -CLF_EMAPLIMIT);
    REQUIRE(strstr(clf_strerror(error), "vm.max_map_count"));
    require_guards(count);
    give_many(count);
    clf_stack_trim();
    REQUIRE(process_mapping_count() <= mappings + 1); /* malloc may have made its heap */
    take_all(CLF_STACK_SIZE_DEFAULT, false);
}

static void fill_limit(bool of_data, const char *field)
{
    size_t before = process_bytes(field);
    struct rlimit limit = {before + (64 << 20), RLIM_INFINITY};
    REQUIRE(setrlimit(of_data ? RLIMIT_DATA : RLIMIT_AS, &limit) == 0);
    for (size_t size = CLF_STACK_SIZE_DEFAULT; size <= 2 * CLF_STACK_SIZE_DEFAULT; size *= 2) {
        int error;
        size_t count = take_many(size, true, &error);
        /* The second size fits only if the first one's idle stacks make way. */
        REQUIRE(error == -ENOMEM && count * size > (40 << 20));
        give_many(count);
    }
    clf_stack_trim();
    REQUIRE(process_bytes(field) < before + (256 << 10));
}

IN_CHILD(running_out_of_address_space_leaks_nothing)
{
    fill_limit(false, "VmSize");
}

IN_CHILD(running_out_of_writable_memory_leaks_nothing)
{
    fill_limit(true, "VmData");
}

IN_CHILD(idle_memory_goes_back)
{
    size_t before = process_bytes("RssAnon"), address_space = process_bytes("VmSize");
    take_all(CLF_STACK_SIZE_DEFAULT, true);
    for (size_t i = 0; i < MANY; i++)
        memset(stacks[i]->low, 1, 16384);
    size_t used = process_bytes("RssAnon") - before;
    give_many(MANY);
    REQUIRE(process_bytes("RssAnon") < before + used / 2);
    clf_stack_trim();
    REQUIRE(process_bytes("RssAnon") < before + (1 << 20));
    REQUIRE(process_bytes("VmSize") < address_space + (1 << 20));
}

enum {
    ONE_IN = 100
};

/* Gives back all but one stack in ONE_IN, which must keep its contents and its guard. */
static void thin_out_and_refill(size_t size, bool guarded, void (*check)(void))
{
    for (size_t i = 0; i < MANY; i++) {
        stacks[i]->low[0] = 1;
        if (i % ONE_IN != 0)
            clf__pool_give(stacks[i]);
    }
    clf_stack_trim();
    check();
    for (size_t i = 0; i < MANY; i++) {
        if (i % ONE_IN != 0)
            REQUIRE(clf__pool_take(clf__size_class(size, guarded), &stacks[i]) == 0);
        REQUIRE(stacks[i]->low[0] == (i % ONE_IN == 0));
        stacks[i]->low[0] = 1;
    }
    if (guarded)
        require_guards(MANY);
}

static size_t tables_before, mappings_before, resident_before;

static void note_usage(void)
{
    tables_before = process_bytes("VmPTE");
    resident_before = process_bytes("RssAnon");
    mappings_before = process_mapping_count();
}

static void require_little_usage(void)
{
    size_t survivors = MANY / ONE_IN, page = (size_t)getpagesize();
    REQUIRE(process_bytes("VmPTE") <= tables_before + (2 * survivors + 30) * page);
    REQUIRE(process_bytes("RssAnon") <= resident_before + (2 * survivors + 100) * page);
    REQUIRE(process_mapping_count() <= mappings_before + 2 * survivors + 30);
}

/* Large enough for the stacks between two survivors to span several page tables. */
static size_t sparse_size(void)
{
    return CLF_STACK_SIZE_DEFAULT * (size_t)(getpagesize() / 4096) * (size_t)(getpagesize() / 4096);
}

static void require_survivors_pin_little(void)
{
    for (int guarded = 0; guarded < 2; guarded++) {
        note_usage();
        take_all(sparse_size(), guarded);
        size_t address_space = process_bytes("VmSize");
        for (int round = 0; round < 2; round++)
            thin_out_and_refill(sparse_size(), guarded, require_little_usage);
        REQUIRE(process_bytes("VmSize") < address_space + address_space / 2);
        give_many(MANY);
        clf_stack_trim();
        REQUIRE(process_mapping_count() <= mappings_before + 1);
    }
}

IN_CHILD(survivors_pin_no_page_tables_or_mappings)
{
    require_survivors_pin_little();
}

IN_CHILD(nor_do_they_on_an_old_kernel)
{
    kernel_hide_guard_regions();
    require_survivors_pin_little();
}

IN_CHILD(locking_future_mappings_fills_no_free_slot)
{
    note_usage();
    take_all(sparse_size(), true);
    /* Without the privilege, the limit on locked memory refuses to renew any slot. */
    REQUIRE(mlockall(MCL_FUTURE) == 0);
    for (size_t i = 0; i < MANY; i++)
        if (i % ONE_IN != 0)
            clf__pool_give(stacks[i]);
    clf_stack_trim();
    REQUIRE(process_bytes("RssAnon") < resident_before + MANY / 10 * (size_t)getpagesize());
}

static void lift_data_limit(void)
{
    REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0);
}

IN_CHILD(slots_that_cannot_be_reopened_are_not_used_or_leaked)
{
    size_t address_space = process_bytes("VmSize");
    take_all(sparse_size(), false);
    REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 20, RLIM_INFINITY}) == 0);
    thin_out_and_refill(sparse_size(), false, lift_data_limit);
    give_many(MANY);
    clf_stack_trim();
    REQUIRE(process_bytes("VmSize") < address_space + (1 << 20));
}

IN_CHILD(a_reservation_outlasts_stripping_and_the_mapping_limit)
{
    unsigned size_class = clf__size_class(sparse_size(), true);
    kernel_hide_guard_regions();
    take_all(sparse_size(), true);
    for (size_t i = 0; i < MANY; i++)
        if (i % ONE_IN != 0)
            clf__pool_give(stacks[i]);
    for (size_t i = 0; i < MANY / 2; i++)
        REQUIRE(clf__pool_reserve(size_class) == 0);
    clf_stack_trim();
    REQUIRE(process_use_up_mappings(2));
    for (size_t i = 0; i < MANY / 2; i++)
        REQUIRE(clf__pool_take_reserved(size_class, &stacks[i]) == 0);
    require_guards(MANY / 2);
}

static void *churn(void *first_seed)
{
    enum {
        HELD = 100
    };
    struct clf_pooled_stack *held[HELD] = {0};
    uint64_t seed = (uintptr_t)first_seed;
    for (int step = 0; step < 20000 + HELD; step++) {
        struct clf_pooled_stack **slot =
            &held[step < 20000 ? (int)random_below(&seed, HELD) : step - 20000];
        if (*slot) {
            REQUIRE(((void **)*slot)[-1] == slot); /* nobody else was given it */
            clf__pool_give(*slot);
            *slot = NULL;
        } else if (step < 20000) {
            size_t size = CLF_STACK_SIZE_MIN + random_below(&seed, 4 << 20);
            REQUIRE(clf__pool_take(clf__size_class(size, random_below(&seed, 2)), slot) == 0);
            REQUIRE((size_t)((char *)*slot - (*slot)->low) >= size + 512);
            ((void **)*slot)[-1] = slot;
        }
        if (step % 3000 == 0)
            clf_stack_trim();
    }
    return NULL;
}

static void churn_on_threads_while_forking(void)
{
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        REQUIRE(pthread_create(&threads[i], NULL, churn, (void *)i) == 0);
    for (int i = 0, status; i < 10; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(clf__pool_take(clf__size_class(CLF_STACK_SIZE_MAX, true), &stacks[0]));
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    for (size_t i = 0; i < 4; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    clf_stack_trim();
}

IN_CHILD(threads_share_the_pool_and_leave_nothing)
{
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, 1);
#endif
    churn_on_threads_while_forking(); /* libc keeps these threads' stacks */
    size_t before = process_bytes("VmSize");
    churn_on_threads_while_forking();
    REQUIRE(process_bytes("VmSize") < before + (1 << 20));
}

TEST(a_released_stack_is_the_next_one_taken)
{
    unsigned size_class = clf__size_class(CLF_STACK_SIZE_DEFAULT, true);
    assert_int_equal(clf__pool_take(size_class, &stacks[0]), 0);
    clf__pool_give(stacks[0]);
    assert_int_equal(clf__pool_take(size_class, &stacks[1]), 0);
    assert_ptr_equal(stacks[0], stacks[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stack_is_guarded),
        cmocka_unit_test(every_stack_is_guarded_on_an_old_kernel),
        cmocka_unit_test(guards_hold_when_guard_regions_stop_working),
        cmocka_unit_test(the_mapping_limit_is_named_and_no_guard_is_dropped),
        cmocka_unit_test(running_out_of_address_space_leaks_nothing),
        cmocka_unit_test(running_out_of_writable_memory_leaks_nothing),
        cmocka_unit_test(idle_memory_goes_back),
        cmocka_unit_test(survivors_pin_no_page_tables_or_mappings),
        cmocka_unit_test(nor_do_they_on_an_old_kernel),
        cmocka_unit_test(locking_future_mappings_fills_no_free_slot),
        cmocka_unit_test(slots_that_cannot_be_reopened_are_not_used_or_leaked),
        cmocka_unit_test(a_reservation_outlasts_stripping_and_the_mapping_limit),
        cmocka_unit_test(threads_share_the_pool_and_leave_nothing),
        cmocka_unit_test(a_released_stack_is_the_next_one_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
