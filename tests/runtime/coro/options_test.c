/* Options: sizes, the caller's own memory, and structs from other versions. */
#include "support/test.h"

#include <clearfiber.h>
#include <stdlib.h>
#include <string.h>

static void *where_am_i(clf_coro *self, void *arg)
{
    (void)arg;
    return clf_coro_suspend(self, __builtin_frame_address(0));
}

static void *never_allocate(void *context, size_t size)
{
    (void)size;
    return context;
}

static void never_release(void *context, void *memory, size_t size)
{
    (void)context, (void)memory, (void)size;
    fail_msg("nothing was allocated");
}

TEST(bad_options_are_refused)
{
    static char memory[CLF_STACK_SIZE_MIN];
    const clf_stack_allocator failing = {never_allocate, never_release, NULL};
    const clf_stack_allocator half = {.allocate = never_allocate};
    const clf_coro_options bad[] = {
        {.stack_size = 1},
        {.stack_size = CLF_STACK_SIZE_MIN - 1},
        {.stack_size = CLF_STACK_SIZE_MAX + 1},
        {.stack_size = SIZE_MAX},
        {.stack = memory},
        {.stack = memory, .stack_size = sizeof memory, .allocator = &failing},
        {.allocator = &half},
        {.flags = (uint64_t)1 << 40},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        clf_coro *coro = (clf_coro *)memory;
        assert_int_equal(clf_coro_create(&coro, where_am_i, &bad[i]), -EINVAL);
        assert_null(coro);
    }
    clf_coro *coro;
    assert_int_equal(clf_coro_create(&coro, NULL, NULL), -EINVAL);
    assert_int_equal(clf_coro_create(NULL, where_am_i, NULL), -EINVAL);
    assert_int_equal(clf_coro_create(&coro, where_am_i, &(clf_coro_options){.allocator = &failing}),
                     -ENOMEM);
    clf_coro_destroy(NULL);
}

TEST(any_alignment_of_the_callers_stack_works)
{
    enum {
        MARGIN = 128,
        SIZE = CLF_STACK_SIZE_MIN + 3
    };
    static unsigned char memory[SIZE + 2 * MARGIN];
    for (size_t offset = 1; offset < MARGIN; offset += 9) {
        memset(memory, 0xa5, sizeof memory);
        clf_coro *coro;
        clf_coro_options options = {.stack = memory + offset, .stack_size = SIZE};
        assert_int_equal(clf_coro_create(&coro, where_am_i, &options), 0);
        uintptr_t frame = (uintptr_t)clf_coro_resume(coro, NULL);
        uintptr_t top = (uintptr_t)memory + offset + SIZE;
        assert_in_range(frame, top - 1024, top);
        assert_int_equal(frame % 16, 0);
        clf_coro_destroy(coro);
        for (size_t i = 0; i < sizeof memory; i++)
            assert_true(memory[i] == 0xa5 || (i >= offset && i < offset + SIZE));
    }
}

struct ledger {
    void *memory;
    size_t size;
    int releases;
};

static void *allocate(void *context, size_t size)
{
    struct ledger *ledger = context;
    ledger->size = size;
    return ledger->memory = malloc(size);
}

static void release(void *context, void *memory, size_t size)
{
    struct ledger *ledger = context;
    assert_ptr_equal(memory, ledger->memory);
    assert_int_equal(size, ledger->size);
    ledger->releases++;
    free(memory);
}

TEST(an_allocator_gets_back_what_it_gave)
{
    for (int resumes = 0; resumes <= 2; resumes++) {
        struct ledger ledger = {0};
        clf_stack_allocator allocator = {allocate, release, &ledger};
        clf_coro *coro;
        assert_int_equal(
            clf_coro_create(&coro, where_am_i, &(clf_coro_options){.allocator = &allocator}), 0);
        memset(&allocator, 0, sizeof allocator);
        assert_int_equal(ledger.size, CLF_STACK_SIZE_DEFAULT);
        for (int i = 0; i < resumes; i++)
            clf_coro_resume(coro, NULL);
        assert_int_equal(ledger.releases, 0);
        clf_coro_destroy(coro);
        assert_int_equal(ledger.releases, 1);
    }
}

TEST(older_and_newer_structs_are_understood)
{
    struct {
        clf_coro_options known;
        uint64_t later;
    } options = {.known.flags = UINT64_MAX};
    clf_coro *coro;
    size_t older_size = offsetof(clf_coro_options, flags);
    assert_int_equal(clf_coro_create_sized(&coro, where_am_i, &options.known, older_size), 0);
    clf_coro_destroy(coro);
    options.known.flags = 0;
    assert_int_equal(clf_coro_create_sized(&coro, where_am_i, &options.known, sizeof options), 0);
    clf_coro_destroy(coro);
    options.later = 1;
    assert_int_equal(clf_coro_create_sized(&coro, where_am_i, &options.known, sizeof options),
                     -E2BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(any_alignment_of_the_callers_stack_works),
        cmocka_unit_test(an_allocator_gets_back_what_it_gave),
        cmocka_unit_test(older_and_newer_structs_are_understood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
