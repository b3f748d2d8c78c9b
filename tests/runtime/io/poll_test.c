/* clf_poll. */
#include "runtime/io/io.h"

ANYWHERE_TEST(poll_reports_what_the_kernel_does)
{
    struct ends idle = open_ends(TCP), ready = open_ends(UNIX), ended = open_ends(PIPE);
    struct pollfd fds[] = {
        {idle.in, POLLIN, -1}, {idle.out, POLLOUT, 0},      {ready.in, POLLIN, 0},
        {ended.in, 0, 0},      {open_scratch(), POLLIN, 0}, {-1, POLLIN, -1},
        {500, POLLIN, 0}};
    static const short wanted[] = {0, POLLOUT, POLLIN, POLLHUP, POLLIN, 0, POLLNVAL};
    REQUIRE(write(ready.out, "x", 1) == 1 && close(ended.out) == 0);
    EQUAL(clf_poll(fds, COUNT_OF(fds), CLF_NO_WAIT), 5);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        EQUAL(fds[i].revents, wanted[i]);
    EQUAL(clf_poll(NULL, 0, SOON), -ETIMEDOUT);
    EQUAL(clf_poll(NULL, 1, SOON), -EINVAL);
    EQUAL(clf_poll(&(struct pollfd){fds[4].fd, POLLPRI, 0}, 1, SOON), -ETIMEDOUT);
}

static struct pollfd set[20];

static void *poll_set(void *count)
{
    return RESULT(clf_poll(set, (size_t)count, CLF_FOREVER));
}

IO_TEST(any_of_many_descriptors_ends_the_wait)
{
    struct ends ends[COUNT_OF(set)];
    for (size_t i = 0; i < COUNT_OF(set); i++) {
        ends[i] = open_ends((enum channel)(i % 4));
        set[i] = (struct pollfd){ends[i].in, i % 3 ? POLLIN : POLLRDNORM, 0};
        clf_fiber *poller = once_parked(spawn(poll_set, NUMBER(i + 1)));
        size_t chosen = i % 2 ? i : i / 2;
        EQUAL(write_a_byte(RESULT(ends[chosen].out)), 1);
        EQUAL(join(poller), 1);
        EQUAL(set[chosen].revents, set[chosen].events);
        EQUAL(read_a_byte(RESULT(ends[chosen].in)), 1);
    }
}

IO_TEST(a_descriptor_may_be_listed_twice)
{
    struct ends ends = open_ends(UNIX);
    set[0] = set[1] = (struct pollfd){ends.in, POLLIN, 0};
    clf_fiber *poller = once_parked(spawn(poll_set, NUMBER(2)));
    EQUAL(write_a_byte(RESULT(ends.out)), 1);
    EQUAL(join(poller), 2);
    EQUAL(read_a_byte(RESULT(ends.in)), 1);
    poller = once_parked(spawn(poll_set, NUMBER(2)));
    EQUAL(clf_close(ends.in), 0);
    EQUAL(join(poller), 2);
    REQUIRE(set[0].revents == POLLNVAL && set[1].revents == POLLNVAL);
}

static clf_fiber *once_polling(int fd, short events)
{
    set[0] = (struct pollfd){fd, events, 0};
    return once_parked(spawn(poll_set, NUMBER(1)));
}

IO_TEST(room_urgent_data_and_a_shutdown_end_the_wait)
{
    struct ends tcp = open_ends(TCP), full = open_ends(PIPE);
    clf_fiber *poller = once_polling(tcp.in, POLLPRI);
    EQUAL(clf_send(tcp.out, "x", 1, MSG_OOB, CLF_FOREVER), 1);
    REQUIRE(result_of(poller) == 1 && set[0].revents == POLLPRI);
    EQUAL(clf_recv(tcp.in, &(char){0}, 1, MSG_OOB, CLF_FOREVER), 1);
    poller = once_polling(tcp.in, POLLRDHUP);
    EQUAL(shutdown(tcp.out, SHUT_WR), 0);
    REQUIRE(result_of(poller) == 1 && set[0].revents == POLLRDHUP);
    static char taken[1 << 16];
    fill(full.out);
    poller = once_polling(full.out, POLLOUT);
    REQUIRE(clf_read(full.in, taken, sizeof taken, CLF_FOREVER) > 0);
    REQUIRE(result_of(poller) == 1 && set[0].revents == POLLOUT);
}
