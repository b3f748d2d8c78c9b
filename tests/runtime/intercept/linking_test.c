/* Calls before any constructor, an allocator that must not be parked, and, where it is linked
 * behind libc, hooks that are unbound. */
#include "runtime/intercept/intercept.h"

#include <stdlib.h>
#include <string.h>

static void *volatile block;

static void allocate_early(void)
{
    free(block = malloc(1));
}

static __attribute__((used, section(".preinit_array"))) void (*const early)(void) = allocate_early;

static void *allocate(void *arg)
{
    clf_intercept_begin();
    allocate_early();
    clf_intercept_end();
    return arg;
}

static void *allocate_in_two_fibers(void *arg)
{
    clf_fiber *other = spawn(allocate, NULL);
    allocate(NULL);
    join(other);
    return arg;
}

static void run(void)
{
    run_on(1, allocate_in_two_fibers, NULL);
}

TEST(the_allocator_gets_libc_and_only_unbound_hooks_are_reported)
{
    struct child_result result = child_run(run);
    assert_int_equal(result.exit_status, 0);
#ifdef BEHIND_LIBC
    assert_non_null(strstr(result.errors, "ahead of -lc"));
#else
    assert_string_equal(result.errors, "");
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_allocator_gets_libc_and_only_unbound_hooks_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
