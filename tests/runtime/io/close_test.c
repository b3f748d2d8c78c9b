/* Closing, and the reuse of a number. waits_test.c closes a descriptor under each call. */
#include "runtime/io/io.h"

#include <pthread.h>

static void *write_soon(void *fd)
{
    EQUAL(clf_sleep(SOON), 0);
    return write_a_byte(fd);
}

static void wait_for_a_byte(struct ends ends)
{
    clf_fiber *writer = spawn(write_soon, RESULT(ends.out));
    EQUAL(clf_read(ends.in, (char[8]){0}, 8, CLF_FOREVER), 1);
    EQUAL(join(writer), 1);
}

/* dup2 is a plain close, and a reuse of the number. */
static struct ends reopen_as(int number, enum channel channel)
{
    struct ends ends = open_ends(channel);
    REQUIRE(dup2(ends.in, number) == number && close(ends.in) == 0);
    return (struct ends){number, ends.out};
}

IO_TEST(a_fiber_can_wait_on_a_number_that_it_closed_plainly)
{
    int number = open_scratch();
    for (unsigned i = 0; i < 16; i++) {
        wait_for_a_byte(reopen_as(number, (enum channel)(i / 4)));
        wait_for_a_byte(reopen_as(number, (enum channel)(i % 4)));
        EQUAL(dup2(open_scratch(), number), number);
        EQUAL(read_a_byte(RESULT(number)), 0);
    }
}

IO_TEST(another_fiber_can_wait_on_a_reused_number)
{
    int number = open_scratch();
    for (unsigned i = 0; i < 16; i++) {
        struct ends ends = reopen_as(number, (enum channel)(i % 4));
        clf_fiber *reader = once_parked(spawn(read_a_byte, RESULT(number)));
        EQUAL(write_a_byte(RESULT(ends.out)), 1);
        EQUAL(join(reader), 1);
    }
}

IO_TEST(a_duplicate_outlives_a_close_and_disturbs_nobody)
{
    struct ends old = open_ends(UNIX);
    wait_for_a_byte(old);
    int duplicate = dup(old.in);
    EQUAL(clf_close(old.in), 0);
    struct ends ends = open_ends(UNIX);
    EQUAL(ends.in, old.in);
    EQUAL(write_soon(RESULT(old.out)), 1);
    EQUAL(clf_read(ends.in, &(char){0}, 1, SOON), -ETIMEDOUT);
    wait_for_a_byte(ends);
    EQUAL(read_a_byte(RESULT(duplicate)), 1);
}

IO_TEST_ON(a_plain_close_wakes_nobody, 1)
{
    struct ends ends = open_ends(UNIX);
    clf_fiber *reader = once_parked(spawn(read_a_byte, RESULT(ends.in)));
    EQUAL(close(ends.in), 0);
    EQUAL(clf_join(reader, NULL, SOON), -ETIMEDOUT);
    EQUAL(clf_cancel(reader), 0);
    EQUAL(join(reader), -ECANCELED);
}

IO_TEST(a_cancelled_fiber_can_close)
{
    struct ends ends = open_ends(UNIX);
    int file = open_scratch();
    clf_fiber *reader = once_parked(spawn(read_a_byte, RESULT(ends.in)));
    EQUAL(clf_cancel(clf_self()), 0);
    REQUIRE(clf_close(ends.in) == 0 && clf_close(file) == 0);
    REQUIRE(clf_close(ends.in) == -EBADF && clf_close(file) == -EBADF);
    clf_shield_begin();
    EQUAL(join(reader), -EBADF);
    EQUAL(read_a_byte(RESULT(ends.out)), 0);
    clf_shield_end();
}

static void *receive_two(void *fd)
{
    EQUAL(clf_recv(FD(fd), (char[2]){0}, 2, MSG_WAITALL, CLF_FOREVER), 1);
    return NULL;
}

ANYWHERE_TEST(a_plain_thread_notices_a_close)
{
    struct ends ends = open_ends(UNIX);
    pthread_t thread;
    EQUAL(write_a_byte(RESULT(ends.out)), 1);
    EQUAL(pthread_create(&thread, NULL, receive_two, RESULT(ends.in)), 0);
    while (poll(&(struct pollfd){ends.in, POLLIN, 0}, 1, 0) != 0) /* until it is in the call */
        clf_yield();
    REQUIRE(clf_close(ends.in) == 0 && pthread_join(thread, NULL) == 0);
}

THREAD_TEST(a_plain_threads_close_wakes_a_fiber)
{
    clf_runtime *runtime = start(2);
    struct ends ends = open_ends(TCP);
    clf_fiber *reader = once_parked(spawn(read_a_byte, RESULT(ends.in)));
    EQUAL(clf_close(ends.in), 0);
    EQUAL(join(reader), -EBADF);
    stop(runtime);
}

static void *write_much(void *fd)
{
    static char big[1 << 20];
    return NUMBER(clf_pwrite(FD(fd), big, sizeof big, 0, CLF_FOREVER) == sizeof big);
}

IO_TEST_ON(a_close_lets_a_file_operation_finish, 1)
{
    int file = open_scratch(), duplicate = dup(file);
    clf_fiber *writer = spawn(write_much, RESULT(file));
    clf_yield();
    EQUAL(clf_close(file), 0);
    EQUAL(lseek(duplicate, 0, SEEK_END), 1 << 20);
    REQUIRE(join(writer));
}

static void set_linger(int fd, int seconds)
{
    struct linger linger = {.l_onoff = 1, .l_linger = seconds};
    EQUAL(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof linger), 0);
}

static void *close_it(void *fd)
{
    return RESULT(clf_close(FD(fd)));
}

IO_TEST_ON(a_lingering_close_suspends_only_its_fiber, 1)
{
    struct ends ends = open_ends(TCP);
    size_t sent = fill(ends.out);
    set_linger(ends.out, 3600); /* a close that blocked the worker would hang the test */
    clf_fiber *closer = spawn(close_it, RESULT(ends.out));
    EQUAL(clf_join(closer, NULL, SOON), -ETIMEDOUT);
    EQUAL(read_pattern_to_end(RESULT(ends.in)), sent);
    EQUAL(join(closer), 0);
}

ANYWHERE_TEST(every_write_after_a_reset_gives_epipe)
{
    struct ends ends = open_ends(TCP);
    set_linger(ends.in, 0);
    EQUAL(clf_close(ends.in), 0);
    EQUAL(clf_poll(&(struct pollfd){ends.out, POLLIN, 0}, 1, CLF_FOREVER), 1);
    EQUAL(write_a_byte(RESULT(ends.out)), -EPIPE);
    EQUAL(write_a_byte(RESULT(ends.out)), -EPIPE);
}

static void *read_until_closed(void *fd)
{
    ssize_t result;
    while ((result = clf_read(FD(fd), &(char){0}, 1, CLF_FOREVER)) > 0)
        continue;
    return RESULT(result);
}

IO_TEST_ON(a_read_that_begins_during_a_close_does_not_hang, 2)
{
    /* Both workers take their own descriptors first, so that none gets the closed number. */
    wait_for_a_byte(open_ends(UNIX));
    struct ends first = open_ends(UNIX);
    EQUAL(clf_close(first.out), 0);
    EQUAL(join(spawn_on(1, read_until_closed, RESULT(first.in))), 0);
    for (unsigned i = 0; i < 300; i++) {
        struct ends ends = open_ends(UNIX);
        clf_fiber *reader = spawn_on(1, read_until_closed, RESULT(ends.in));
        for (volatile unsigned delay = 0; delay < i * 4; delay++)
            continue;
        EQUAL(clf_close(ends.in), 0);
        EQUAL(join(reader), -EBADF);
        EQUAL(clf_close(ends.out), 0);
    }
}
