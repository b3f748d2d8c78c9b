/* clf_dump. */
#include "subject.h"

#include <errno.h>
#include <string.h>

/* `letter` says who calls it. Each frame is cut down to a space and its function. */
static const char *dump_self(char letter)
{
    assert_int_equal(tell_subject(letter), 0);
    return shell("awk '/^    #/ { printf \" %s\", $2; next } { print \"|\" $0 }' self.txt").out;
}

#define ROOT " clf_coro_start clf_fiber_root"

TEST(from_a_fiber_with_little_stack_left)
{
    start_subject("exec " SUBJECT " zoo");
    const char *text;
    /* A worker that gets no CPU for long enough gives no stack. */
    while (!strstr(text = dump_self('f'), " spinner nested" ROOT " nester clf_fiber_main" ROOT "|"))
        assert_contains(text, "could not be read");
    assert_contains(text,
                    "14 fibers on 2 workers: 2 running, 0 runnable, 11 parked, 1 not started");
    assert_contains(text, "running:\n clf_dump dumper clf_fiber_main" ROOT "|");
    assert_contains(text,
                    " idler nested" ROOT " nester nested" ROOT " nester clf_fiber_main" ROOT "|");
    assert_contains(text, "|Deadlock:\n");
    assert_contains(text, "|Deadlock, until a deadline passes:\n");
    assert_contains(text, " held by a plain thread;");
    assert_contains(text, " held by one that has ended;");
}

TEST(from_a_thread_during_a_deadlock)
{
    start_subject("exec " SUBJECT " deadlock 10000");
    const char *text = dump_self('t');
    assert_contains(text, "|Deadlock:\n");
    assert_contains(text, "|9998 fibers of idler, parked (semaphore):\n");
    assert_int_equal(tell_subject('x'), -ENOSPC);
}

TEST(a_cxx_group_is_headed_by_the_programs_function)
{
    start_subject("exec " SUBJECT "_cxx");
    const char *text = dump_self('f');
    assert_contains(text, " in doze(), parked (sleep):\n");
    assert_contains(text, "|1 fiber in store<int>::serve(int const&), parked (sleep):\n");
    assert_contains(text, " look_up<int>(int), parked (sleep):\n");
    assert_null(strstr(text, " of void* clf::detail::start<"));
}

TEST(during_a_stall)
{
    start_subject("exec " SUBJECT " pthread_mutex");
    const char *text;
    while (!strstr(text = dump_self('t'), "2 fibers of lock_plain_mutex, running:\n") ||
           !strstr(text, "mutex_lock lock_plain_mutex clf_fiber_main" ROOT "|"))
        assert_contains(text, " on 2 workers");
}

TEST(a_busy_process_shows_no_deadlock)
{
    start_subject("exec " SUBJECT " busy 2000");
    for (int round = 0; round < 30; round++)
        assert_null(strstr(dump_self(round % 2 ? 't' : 'f'), "Deadlock"));
    tell_subject('p');
}

int run_self_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(from_a_fiber_with_little_stack_left, stop_subject),
        cmocka_unit_test_teardown(from_a_thread_during_a_deadlock, stop_subject),
        cmocka_unit_test_teardown(a_cxx_group_is_headed_by_the_programs_function, stop_subject),
        cmocka_unit_test_teardown(during_a_stall, stop_subject),
        cmocka_unit_test_teardown(a_busy_process_shows_no_deadlock, stop_subject),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
