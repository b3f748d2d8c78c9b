/* Reads and writes on streams: TCP, Unix sockets and pipes. */
#include "runtime/io/io.h"

#include <sys/syscall.h>

#include <limits.h>
#include <pthread.h>
#include <sys/eventfd.h>

static unsigned char big[1 << 20]; /* more than any channel holds */

ANYWHERE_TEST(a_read_returns_what_there_is_and_then_the_end)
{
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        char text[16] = "";
        EQUAL(clf_read(ends.in, text, 0, CLF_FOREVER), 0);
        EQUAL(clf_write(ends.out, text, 0, CLF_FOREVER), 0);
        EQUAL(clf_write(ends.out, "hello", 5, CLF_NO_WAIT), 5);
        EQUAL(clf_read(ends.in, text, 2, CLF_FOREVER), 2);
        EQUAL(clf_read(ends.in, text + 2, 10, CLF_NO_WAIT), 3);
        EQUAL(strcmp(text, "hello"), 0);
        EQUAL(clf_close(ends.out), 0);
        EQUAL(clf_read(ends.in, text, sizeof text, CLF_FOREVER), 0);
    }
}

ANYWHERE_TEST(data_that_is_there_beats_a_past_deadline)
{
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        char text[16];
        EQUAL(clf_read(ends.in, text, sizeof text, SOON), -ETIMEDOUT);
        for (int i = 0; i < 4; i++) {
            EQUAL(clf_write(ends.out, "ab", 2, clf_after(-1)), 2);
            EQUAL(poll(&(struct pollfd){ends.in, POLLIN, 0}, 1, -1), 1);
            EQUAL(clf_read(ends.in, text, sizeof text, i % 2 ? CLF_NO_WAIT : clf_after(-1)), 2);
        }
    }
}

IO_TEST(a_write_is_whole_whatever_the_flag)
{
    write_pattern(big, sizeof big, 0);
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        for (int flag = 0; flag <= O_NONBLOCK; flag += O_NONBLOCK) {
            struct ends ends = open_ends(channel);
            REQUIRE(fcntl(ends.in, F_SETFL, flag) == 0 && fcntl(ends.out, F_SETFL, flag) == 0);
            clf_fiber *reader = once_parked(spawn(read_pattern_to_end, RESULT(ends.in)));
            EQUAL(clf_write(ends.out, big, sizeof big, CLF_FOREVER), sizeof big);
            bool may_be_set = channel == PIPE && !flag;
            REQUIRE(may_be_set || is_nonblocking(ends.out) == (flag != 0));
            EQUAL(clf_close(ends.out), 0);
            EQUAL(join(reader), sizeof big);
            REQUIRE(may_be_set || is_nonblocking(ends.in) == (flag != 0));
        }
    }
}

ANYWHERE_TEST(a_pipe_gets_the_flag_only_if_the_kernel_needs_it)
{
    struct ends ends = open_ends(PIPE);
    char byte;
    const long nowait = 8; /* RWF_NOWAIT, which musl lacks */
    bool takes_nowait =
        syscall(SYS_preadv2, ends.in, &(struct iovec){&byte, 1}, 1L, -1L, 0L, nowait) < 0 &&
        errno == EAGAIN;
    EQUAL(clf_read(ends.in, &byte, 1, SOON), -ETIMEDOUT);
    EQUAL(is_nonblocking(ends.in), !takes_nowait);
}

IO_TEST(a_vector_is_written_whole_and_left_alone)
{
    static struct iovec pieces[IOV_MAX], copy[IOV_MAX];
    size_t total = 0;
    write_pattern(big, sizeof big, 0);
    for (size_t i = 0; i < IOV_MAX; total += pieces[i++].iov_len)
        copy[i] = pieces[i] = (struct iovec){big + total, i % 3 ? i * 37 % 2900 : 0};
    REQUIRE(total <= sizeof big);
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        clf_fiber *reader = spawn(read_pattern_to_end, RESULT(ends.in));
        EQUAL(clf_writev(ends.out, pieces, IOV_MAX, CLF_FOREVER), total);
        EQUAL(clf_close(ends.out), 0);
        EQUAL(join(reader), total);
        EQUAL(memcmp(pieces, copy, sizeof copy), 0);
    }
}

ANYWHERE_TEST(a_vector_is_filled_in_order)
{
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        char first[3] = "", second[9] = "";
        struct iovec pieces[] = {{first, 2}, {NULL, 0}, {second, 8}};
        EQUAL(clf_write(ends.out, "hello", 5, CLF_FOREVER), 5);
        EQUAL(clf_readv(ends.in, pieces, 0, CLF_FOREVER), 0);
        EQUAL(clf_readv(ends.in, pieces, 3, CLF_FOREVER), 5);
        REQUIRE(strcmp(first, "he") == 0 && strcmp(second, "llo") == 0);
    }
}

ANYWHERE_TEST(bad_arguments_are_errors)
{
    char byte;
    struct iovec piece = {&byte, 1};
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        EQUAL(clf_readv(ends.in, &piece, -1, CLF_FOREVER), -EINVAL);
        EQUAL(clf_writev(ends.out, &piece, IOV_MAX + 1, CLF_FOREVER), -EINVAL);
        EQUAL(clf_writev(ends.out, NULL, 1, CLF_FOREVER), -EFAULT);
        EQUAL(clf_write(ends.out, NULL, 1, CLF_FOREVER), -EFAULT);
    }
    struct ends ends = open_ends(PIPE);
    EQUAL(clf_recv(ends.in, &byte, 1, 0, CLF_FOREVER), -ENOTSOCK);
    EQUAL(clf_send(ends.out, "x", 1, 0, CLF_FOREVER), -ENOTSOCK);
    EQUAL(clf_recvmsg(ends.in, NULL, 0, CLF_FOREVER), -EFAULT);
    EQUAL(clf_sendmsg(ends.out, NULL, 0, CLF_FOREVER), -EFAULT);
    EQUAL(read_a_byte(RESULT(ends.out)), -EBADF);
    static const int unused[] = {-1, INT_MIN, 500, 100000, INT_MAX};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        EQUAL(read_a_byte(RESULT(unused[i])), -EBADF);
        EQUAL(write_a_byte(RESULT(unused[i])), -EBADF);
        EQUAL(clf_read(unused[i], &byte, 0, CLF_FOREVER), -EBADF);
        EQUAL(clf_fsync(unused[i], CLF_FOREVER), -EBADF);
        EQUAL(clf_pread(unused[i], &byte, 1, 0, CLF_FOREVER), -EBADF);
        EQUAL(clf_accept(unused[i], NULL, NULL, CLF_FOREVER), -EBADF);
        EQUAL(clf_close(unused[i]), -EBADF);
    }
}

static void *write_big(void *fd)
{
    return RESULT(clf_write(FD(fd), big, sizeof big, CLF_FOREVER));
}

static clf_fiber *once_some_is_written(struct ends ends)
{
    clf_fiber *writer = spawn(write_big, RESULT(ends.out));
    EQUAL(clf_poll(&(struct pollfd){ends.in, POLLIN, 0}, 1, CLF_FOREVER), 1);
    return writer;
}

IO_TEST(a_stopped_write_returns_exactly_what_moved)
{
    write_pattern(big, sizeof big, 0);
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        for (int cancels = 0; cancels < 2; cancels++) {
            struct ends ends = open_ends(channel);
            clf_fiber *writer = cancels ? once_some_is_written(ends) : NULL;
            REQUIRE(!writer || clf_cancel(writer) == 0);
            ssize_t sent = writer ? result_of(writer) : clf_write(ends.out, big, sizeof big, SOON);
            REQUIRE(sent > 0 && (size_t)sent < sizeof big);
            EQUAL(clf_close(ends.out), 0);
            EQUAL(read_pattern_to_end(RESULT(ends.in)), sent);
        }
    }
}

IO_TEST(a_write_that_breaks_returns_its_count_and_the_next_fails)
{
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        clf_fiber *writer = once_some_is_written(ends);
        EQUAL(clf_close(ends.in), 0);
        intptr_t sent = result_of(writer);
        REQUIRE(sent > 0 && (size_t)sent < sizeof big);
        EQUAL(write_a_byte(RESULT(ends.out)), -EPIPE);
    }
}

ANYWHERE_TEST(a_broken_stream_raises_no_sigpipe)
{
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        struct iovec pieces[] = {{big, 1}, {big, 1}};
        intptr_t result;
        sigset_t mask;
        EQUAL(clf_close(ends.in), 0);
        while ((result = (intptr_t)write_a_byte(RESULT(ends.out))) == 1)
            continue; /* TCP has to be told */
        EQUAL(result, -EPIPE);
        EQUAL(clf_writev(ends.out, pieces, 2, CLF_FOREVER), -EPIPE);
        if (channel != PIPE) {
            struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};
            EQUAL(clf_send(ends.out, "x", 1, 0, CLF_FOREVER), -EPIPE);
            EQUAL(clf_sendmsg(ends.out, &message, 0, CLF_FOREVER), -EPIPE);
        }
        REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGPIPE));
    }
}

IO_TEST_ON(a_sigpipe_that_was_pending_stays_pending, 0)
{
    struct ends ends = open_ends(PIPE);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0 && clf_close(ends.in) == 0);
    for (int pending = 0; pending < 2; pending++) {
        EQUAL(write_a_byte(RESULT(ends.out)), -EPIPE);
        REQUIRE(sigpending(&set) == 0 && sigismember(&set, SIGPIPE) == pending);
        EQUAL(raise(SIGPIPE), 0);
    }
}

static void *write_big_and_shut(void *fd)
{
    EQUAL(write_big(fd), sizeof big);
    return RESULT(shutdown(FD(fd), SHUT_WR));
}

IO_TEST_ON(one_worker_reads_a_socket_while_another_writes_it, 2)
{
    write_pattern(big, sizeof big, 0);
    for (enum channel channel = TCP; channel <= UNIX; channel++) {
        struct ends ends = open_ends(channel);
        clf_fiber *peer = spawn(echo, RESULT(ends.in));
        clf_fiber *reader = spawn_on(0, read_pattern_to_end, RESULT(ends.out));
        EQUAL(join(spawn_on(1, write_big_and_shut, RESULT(ends.out))), 0);
        EQUAL(join(reader), sizeof big);
        EQUAL(join(peer), 0);
    }
}

static void *read_on_thread(void *fd)
{
    REQUIRE(!clf_self());
    return read_pattern_to_end(fd);
}

ANYWHERE_TEST(a_plain_thread_blocks)
{
    write_pattern(big, sizeof big, 0);
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        pthread_t thread;
        void *total;
        EQUAL(pthread_create(&thread, NULL, read_on_thread, RESULT(ends.in)), 0);
        EQUAL(write_big(RESULT(ends.out)), sizeof big);
        REQUIRE(clf_close(ends.out) == 0 && pthread_join(thread, &total) == 0);
        EQUAL(total, sizeof big);
    }
}

IO_TEST(each_of_many_readers_gets_a_byte)
{
    for (enum channel channel = TCP; channel <= PIPE; channel++) {
        struct ends ends = open_ends(channel);
        clf_fiber *readers[8];
        for (unsigned i = 0; i < 8; i++)
            readers[i] =
                once_parked(spawn_on(i % clf_worker_count(NULL), read_a_byte, RESULT(ends.in)));
        EQUAL(clf_write(ends.out, "12345678", 8, CLF_FOREVER), 8);
        for (unsigned i = 0; i < 8; i++)
            EQUAL(join(readers[i]), 1);
    }
}

ANYWHERE_TEST(devices_and_event_descriptors_work)
{
    int event = eventfd(0, 0);
    uint64_t value;
    EQUAL(clf_read(event, &value, sizeof value, SOON), -ETIMEDOUT);
    EQUAL(clf_write(event, &(uint64_t){7}, sizeof value, CLF_FOREVER), sizeof value);
    REQUIRE(clf_read(event, &value, sizeof value, CLF_FOREVER) == sizeof value && value == 7);
    EQUAL(read_a_byte(RESULT(open("/dev/null", O_RDONLY))), 0);
    EQUAL(read_a_byte(RESULT(open("/dev/zero", O_RDONLY))), 1);
    EQUAL(write_a_byte(RESULT(open("/dev/full", O_WRONLY))), -ENOSPC);
}

IO_TEST(a_terminal_waits_for_input)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || unlockpt(master) != 0)
        skip_because("there are no pseudo-terminals");
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    EQUAL(clf_read(terminal, &(char){0}, 1, SOON), -ETIMEDOUT);
    clf_fiber *reader = once_parked(spawn(read_a_byte, RESULT(terminal)));
    EQUAL(clf_write(master, "\n", 1, CLF_FOREVER), 1);
    EQUAL(join(reader), 1);
}
