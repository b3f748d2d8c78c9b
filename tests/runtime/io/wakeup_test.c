/* No wake-up is lost or left to a timer. */
#include "runtime/io/io.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>

/* The worker polls at least this often, in turns: every 50 microseconds, and no turn takes under a
 * nanosecond. A timer of any practical length would need far more. */
#define TURNS_MAX 200000

static atomic_uint steps;

static void yield_until_step(unsigned step)
{
    for (unsigned turns = 0; steps < step; turns++) {
        REQUIRE(turns < TURNS_MAX);
        clf_yield();
    }
}

enum {
    REOPENINGS = 12
};

static struct ends reopened;

static void *read_close_and_reopen(void *arg)
{
    for (unsigned i = 0; i < REOPENINGS; i++) {
        reopened = open_ends((enum channel)(i / 3));
        EQUAL(clf_read(reopened.in, (char[8]){0}, 8, CLF_FOREVER), 1);
        EQUAL(i % 3 == 1 ? clf_close(reopened.in) : close(reopened.in), 0);
        EQUAL(close(reopened.out), 0);
        steps++;
    }
    return arg;
}

IO_TEST_ON(a_wait_after_a_plain_close_ends_at_the_next_poll, 1)
{
    clf_fiber *reader = spawn(read_close_and_reopen, NULL);
    for (unsigned i = 0; i < REOPENINGS; i++) {
        once_parked(reader);
        EQUAL(write(reopened.out, "x", 1), 1);
        EQUAL(poll(&(struct pollfd){reopened.in, POLLIN, 0}, 1, -1), 1);
        yield_until_step(i + 1);
    }
    join(reader);
}

static atomic_bool has_writer;

/* Keeps the writer's worker from polling, which would see the end of the stream too. */
static void *hold_worker(void *arg)
{
    has_writer = true;
    while (steps < 2)
        sched_yield();
    return arg;
}

static void *write_without_room(void *fd)
{
    static char much[8 << 20];
    REQUIRE(clf_io_backend(CLF_IO_SOCKETS, NULL) > 0);
    for (int i = 0; i < 3000; i++) /* after quick turns, a worker polls least often */
        clf_yield();
    clf_release(spawn_on((unsigned)clf_worker_index(), hold_worker, NULL));
    return RESULT(clf_write(FD(fd), much, sizeof much, CLF_FOREVER));
}

static void *read_to_the_end(void *fd)
{
    char text[100];
    EQUAL(clf_read(FD(fd), text, sizeof text, CLF_FOREVER), 100);
    steps++;
    while (!has_writer)
        clf_yield();
    EQUAL(clf_read(FD(fd), text, sizeof text, CLF_FOREVER), 50);
    EQUAL(clf_read(FD(fd), text, sizeof text, CLF_FOREVER), 0);
    steps++;
    return NULL;
}

IO_TEST_ON(another_workers_writer_does_not_hide_the_end_of_a_stream, 2)
{
    struct ends ends = open_ends(TCP);
    unsigned here = (unsigned)clf_worker_index();
    clf_fiber *reader = once_parked(spawn_on(here, read_to_the_end, RESULT(ends.in)));
    EQUAL(write(ends.out, (char[150]){0}, 150), 150);
    EQUAL(shutdown(ends.out, SHUT_WR), 0);
    EQUAL(poll(&(struct pollfd){ends.in, POLLRDHUP, 0}, 1, -1), 1);
    yield_until_step(1);
    clf_fiber *writer = spawn_on(1 - here, write_without_room, RESULT(ends.in));
    while (!has_writer)
        clf_yield();
    yield_until_step(2);
    join(reader);
    cancel_and_join(writer);
}

IO_TEST_ON(a_reader_and_a_writer_on_one_socket_each_get_their_event, 1, 2)
{
    struct ends ends = open_ends(UNIX);
    size_t filled = fill(ends.in);
    clf_fiber *writer = once_parked(spawn_on(0, write_a_byte, RESULT(ends.in)));
    for (int i = 0; i < 3; i++) { /* each watches the socket anew */
        clf_fiber *reader = once_parked(spawn_on(0, read_a_byte, RESULT(ends.in)));
        EQUAL(write_a_byte(RESULT(ends.out)), 1);
        EQUAL(result_of(reader), 1);
    }
    for (char text[4096]; filled > 0;)
        filled -= (size_t)clf_read(ends.out, text, filled < sizeof text ? filled : sizeof text,
                                   CLF_FOREVER);
    EQUAL(result_of(writer), 1);
}

static void *poll_for_a_change(void *fd)
{
    struct pollfd entry = {FD(fd), POLLPRI, 0};
    EQUAL(clf_poll(&entry, 1, CLF_FOREVER), 1);
    EQUAL(entry.revents, POLLPRI | POLLERR);
    steps++;
    return NULL;
}

static void watch_mounts(void)
{
    int mounts = open("/proc/self/mountinfo", O_RDONLY);
    clf_fiber *watcher = once_parked(spawn(poll_for_a_change, RESULT(mounts)));
    EQUAL(mount("none", ".", "tmpfs", 0, NULL), 0);
    yield_until_step(1);
    join(watcher);
    /* A change between two calls is left for the second. */
    EQUAL(mount("none", ".", "tmpfs", 0, NULL), 0);
    EQUAL(clf_sleep(SOON), 0);
    EQUAL(clf_poll(&(struct pollfd){mounts, POLLPRI, 0}, 1, CLF_NO_WAIT), 1);
    EQUAL(clf_poll(&(struct pollfd){mounts, POLLPRI, 0}, 1, SOON), -ETIMEDOUT);
}

static void *mount_soon(void *arg)
{
    usleep(5000);
    EQUAL(mount("none", ".", "tmpfs", 0, NULL), 0);
    return arg;
}

THREAD_TEST(poll_reports_an_event_that_the_kernel_tells_only_once)
{
    if (unshare(geteuid() == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        skip_because("it cannot have a mount namespace of its own");
    run_body(1, watch_mounts);

    pthread_t mounter;
    int mounts = open("/proc/self/mountinfo", O_RDONLY);
    EQUAL(pthread_create(&mounter, NULL, mount_soon, NULL), 0);
    poll_for_a_change(RESULT(mounts));
}
