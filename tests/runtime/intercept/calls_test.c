/* Each family of intercepted calls, what ends its waits, and who is not intercepted. It is built
 * with _FORTIFY_SOURCE too. */
#include "runtime/intercept/intercept.h"

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

static void *write_line(void *fd)
{
    clf_sleep(SOON);
    REQUIRE(syscall(SYS_write, *(int *)fd, "1234567\n", 8) == 8);
    return NULL;
}

static void *count_turns(void *turns)
{
    for (; !clf_cancelled(); clf_yield())
        ++*(unsigned *)turns;
    return NULL;
}

/* Requires that `condition` holds, and that another fiber runs while it is evaluated, or none. */
#define REQUIRE_PARKING(parks, condition)                \
    do {                                                 \
        unsigned turns = 0;                              \
        clf_fiber *counter = spawn(count_turns, &turns); \
        REQUIRE(condition);                              \
        REQUIRE((turns > 0) == (parks));                 \
        cancel_and_join(counter);                        \
    } while (0)

static volatile size_t eight = 8; /* unknown to the compiler, so that fortified calls stay so */

static void read_line_from(int in, int out)
{
    char line[16];
    int flags = fcntl(in, F_GETFL);
    clf_fiber *writer = spawn(write_line, &out);
    REQUIRE(read(in, line, eight) == 8 && fcntl(in, F_GETFL) == flags);
    join(writer);
}

SCOPE_TEST(terminals_fifos_and_eventfds_get_no_flag)
{
    int master, slave, counter = eventfd(0, 0);
    REQUIRE(openpty(&master, &slave, NULL, NULL, NULL) == 0);
    read_line_from(slave, master);
    read_line_from(counter, counter);
    char path[] = "/tmp/clearfiber-fifo-XXXXXX";
    REQUIRE(close(mkstemp(path)) == 0 && unlink(path) == 0 && mknod(path, S_IFIFO | 0600, 0) == 0);
    int fifo = open(path, O_RDWR);
    REQUIRE(unlink(path) == 0);
    read_line_from(fifo, fifo);
    REQUIRE(close(master) == 0 && close(slave) == 0 && close(counter) == 0 && close(fifo) == 0);
}

static void *dial(void *address)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    clf_sleep(SOON);
    clf_intercept_begin();
    REQUIRE(connect(fd, (struct sockaddr *)address, sizeof(struct sockaddr_in)) == 0);
    REQUIRE(!(fcntl(fd, F_GETFL) & O_NONBLOCK) && close(fd) == 0);
    clf_intercept_end();
    return NULL;
}

SCOPE_TEST(accept_and_connect_get_no_flag)
{
    struct sockaddr_in address, peer = {0};
    int listener = listen_on_loopback(&address, 4), fd = socket(AF_INET, SOCK_STREAM, 0);
    clf_fiber *dialler = spawn(dial, &address);
    int accepted = accept(listener, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    REQUIRE(accepted >= 0 && peer.sin_family == AF_INET && fcntl(accepted, F_GETFD) == 0);
    REQUIRE(!(fcntl(listener, F_GETFL) & O_NONBLOCK));
    join(dialler);
    FAILS_WITH(EINVAL, accept(accepted, NULL, NULL));
    struct timeval brief = {.tv_usec = 1000};
    REQUIRE(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief) == 0);
    FAILS_WITH(EAGAIN, accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    REQUIRE(close(accepted) == 0 && close(listener) == 0);
    FAILS_WITH(ECONNREFUSED, connect(fd, (struct sockaddr *)&address, sizeof address));
    REQUIRE(close(fd) == 0);
}

SCOPE_TEST(files_and_their_syncs_park_and_finish_in_a_cancelled_fiber)
{
    FILE *file = tmpfile();
    int fd = fileno(file), ends[2];
    char text[16] = "";
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    REQUIRE(write(fd, "abcdefgh", 8) == 8 && pwrite64(fd, "XY", 2, 1) == 2);
    REQUIRE(sendfile(ends[0], fd, &(off_t){0}, 8) == 8 && recv(ends[1], text, eight, 0) == 8);
    REQUIRE(strcmp(text, "aXYdefgh") == 0 && clf_cancel(clf_self()) == 0);
    REQUIRE(fsync(fd) == 0 && fdatasync(fd) == 0 && flock(fd, LOCK_EX) == 0);
    REQUIRE(pread(fd, text, eight, 6) == 2 && pread64(fd, text, eight, 8) == 0);
    REQUIRE(lseek(fd, 0, SEEK_CUR) == 8);
    FAILS_WITH(ESPIPE, pread(ends[0], text, eight, 0));
    FAILS_WITH(EINVAL, fsync(ends[0]));
    FAILS_WITH(EBADF, read(-1, text, eight));
    FAILS_WITH(EBADF, close(-1));
    REQUIRE(close(ends[0]) == 0 && close(ends[1]) == 0 && fclose(file) == 0);
}

static void *sleep_cancelled(void *arg)
{
    clf_intercept_begin();
    REQUIRE(clf_cancel(clf_self()) == 0 && clf_intercept_deadline(CLF_NO_WAIT) == 0);
    clf_deadline end = clf_after(2 * CLF_MILLISECOND);
    REQUIRE(usleep(2000) == 0 && clf_after(0).nanoseconds >= end.nanoseconds);
    clf_intercept_end();
    return arg;
}

SCOPE_TEST(sleeps_park_and_finish)
{
    struct timespec brief = {.tv_nsec = 1000000}, now;
    REQUIRE_PARKING(true, usleep(1000) == 0);
    REQUIRE_PARKING(true, sleep(0) == 0);
    REQUIRE_PARKING(true, nanosleep(&brief, NULL) == 0);
    REQUIRE_PARKING(true, clock_nanosleep(CLOCK_BOOTTIME, 0, &brief, NULL) == 0);
    REQUIRE(clock_gettime(CLOCK_REALTIME, &now) == 0);
    REQUIRE_PARKING(true, clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &now, NULL) == 0);
    REQUIRE_PARKING(true, sched_yield() == 0);
    FAILS_WITH(EINVAL, nanosleep(&(struct timespec){.tv_nsec = -1}, NULL));
    join(spawn(sleep_cancelled, NULL));
}

static void *look_up_own(void *name)
{
    clf_intercept_begin();
    const struct hostent *entry = gethostbyname(name);
    clf_sleep(SOON);
    REQUIRE(entry && strcmp(entry->h_name, name) == 0);
    clf_intercept_end();
    return NULL;
}

/* Numeric names only, so that nothing leaves the machine. */
SCOPE_TEST(lookups_park_and_do_not_share_results)
{
    struct addrinfo *results, hints = {.ai_flags = AI_NUMERICHOST};
    REQUIRE_PARKING(true, getaddrinfo("127.0.0.1", "80", &hints, &results) == 0);
    freeaddrinfo(results);
    REQUIRE(getaddrinfo("no number", NULL, &hints, &results) == EAI_NONAME);
    static char names[][16] = {"127.0.0.1", "127.0.0.2"};
    clf_fiber *first = spawn(look_up_own, names[0]), *second = spawn(look_up_own, names[1]);
    join(first);
    join(second);
}

static void *post(void *semaphore)
{
    clf_sleep(SOON);
    REQUIRE(sem_post(semaphore) == 0);
    return NULL;
}

static void *take(void *semaphore)
{
    REQUIRE(sem_wait(semaphore) == 0);
    return semaphore;
}

SCOPE_TEST(waits_for_children_threads_and_semaphores_park)
{
    int ends[2], status;
    REQUIRE(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit((int)read(ends[0], (char[8]){0}, 8));
    clf_fiber *other = spawn(write_line, &ends[1]);
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 8);
    join(other);
    FAILS_WITH(ECHILD, wait(NULL));
    REQUIRE(close(ends[0]) == 0 && close(ends[1]) == 0);

    sem_t semaphore;
    pthread_t thread;
    void *result;
    REQUIRE(sem_init(&semaphore, 0, 0) == 0);
    other = spawn(post, &semaphore);
    take(&semaphore);
    join(other);
    REQUIRE(pthread_create(&thread, NULL, take, &semaphore) == 0);
    other = spawn(post, &semaphore);
    REQUIRE(pthread_join(thread, &result) == 0 && result == &semaphore);
    join(other);
}

struct stuck {
    int ends[2], pipe[2], terminal[2], listener, epoll;
    struct sockaddr_un full;
    bool by_deadline;
    unsigned which;
};

enum {
    STUCK_CALLS = 10
};

static long make_stuck_call(struct stuck *stuck)
{
    static char much[1 << 20];
    struct pollfd entries[1] = {{stuck->ends[0], POLLIN, 0}};
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(stuck->ends[0], &readable);
    switch (stuck->which) {
    case 0:
        return recv(stuck->ends[0], much, 1, 0);
    case 1:
        return read(stuck->pipe[0], much, 1);
    case 2:
        return read(stuck->terminal[1], much, 1);
    case 3:
        return poll(entries, eight / 8, -1);
    case 4:
        return select(stuck->ends[0] + 1, &readable, NULL, NULL, NULL);
    case 5:
        return epoll_wait(stuck->epoll, &(struct epoll_event){0}, 1, -1);
    case 6:
        return accept(stuck->listener, NULL, NULL);
    case 7:
        REQUIRE(write(stuck->pipe[1], much, sizeof much) > 0);
        return write(stuck->pipe[1], much, sizeof much);
    case 8:
        REQUIRE(send(stuck->ends[0], much, sizeof much, 0) > 0);
        return send(stuck->ends[0], much, sizeof much, 0);
    default:
        for (;;) { /* until the backlog is full */
            int fd = socket(AF_UNIX, SOCK_STREAM, 0);
            long result = connect(fd, (struct sockaddr *)&stuck->full, sizeof stuck->full);
            REQUIRE(close(fd) == 0);
            if (result != 0)
                return result;
        }
    }
}

static void *get_stuck(void *opaque)
{
    struct stuck *stuck = opaque;
    clf_intercept_begin();
    REQUIRE(!stuck->by_deadline || clf_intercept_deadline(SOON) == 0);
    FAILS_WITH(stuck->by_deadline ? ETIMEDOUT : ECANCELED, make_stuck_call(stuck));
    /* What need not wait still works, so that the library can say goodbye. */
    REQUIRE(write(stuck->ends[1], "x", 1) == 1 &&
            poll(&(struct pollfd){stuck->ends[0], POLLIN, 0}, 1, -1) == 1);
    REQUIRE(read(stuck->ends[0], &(char){0}, 1) == 1);
    clf_intercept_end();
    return NULL;
}

SCOPE_TEST(a_cancel_or_the_scopes_deadline_fails_each_wait)
{
    for (unsigned i = 0; i < 2 * STUCK_CALLS; i++) {
        struct stuck stuck = {.by_deadline = i % 2, .which = i / 2, .epoll = epoll_create1(0)};
        stuck.full.sun_family = AF_UNIX;
        snprintf(stuck.full.sun_path + 1, sizeof stuck.full.sun_path - 1, "clf-%d-%u", getpid(), i);
        int full = socket(AF_UNIX, SOCK_STREAM, 0);
        REQUIRE(bind(full, (struct sockaddr *)&stuck.full, sizeof stuck.full) == 0);
        REQUIRE(listen(full, 0) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, stuck.ends) == 0);
        REQUIRE(pipe(stuck.pipe) == 0);
        REQUIRE(openpty(&stuck.terminal[0], &stuck.terminal[1], NULL, NULL, NULL) == 0);
        stuck.listener = listen_on_loopback(&(struct sockaddr_in){0}, 1);
        clf_fiber *fiber = spawn(get_stuck, &stuck);
        /* With a deadline it may end before it is seen to park. */
        REQUIRE(stuck.by_deadline || clf_cancel(once_parked(fiber)) == 0);
        join(fiber);
        int fds[] = {stuck.ends[0],     stuck.ends[1],     stuck.pipe[0],  stuck.pipe[1], full,
                     stuck.terminal[0], stuck.terminal[1], stuck.listener, stuck.epoll};
        for (size_t j = 0; j < COUNT_OF(fds); j++)
            REQUIRE(close(fds[j]) == 0);
    }
}

SCOPE_TEST(deadlines_nest_and_end_with_their_scopes)
{
    REQUIRE(clf_intercept_deadline(clf_after(1000 * CLF_SECOND)) == 0);
    clf_intercept_begin();
    REQUIRE(clf_intercept_deadline(SOON) == 0);
    clf_intercept_begin();
    REQUIRE(clf_intercept_deadline(CLF_FOREVER) == 0);
    FAILS_WITH(ETIMEDOUT, poll(NULL, 0, -1));
    clf_intercept_end();
    FAILS_WITH(ETIMEDOUT, poll(NULL, 0, 1));
    clf_intercept_end();
    REQUIRE(poll(NULL, 0, 1) == 0);
}

static sigjmp_buf escape;

static void sleep_in_handler(int number)
{
    REQUIRE(usleep(100) == 0); /* NOLINT(bugprone-signal-handler,cert-sig30-c): under test */
    if (number == SIGUSR2)
        siglongjmp(escape, 1);
}

static void *sleep_outside_a_scope(void *arg)
{
    REQUIRE(clf_intercept_deadline(SOON) == -EPERM);
    REQUIRE_PARKING(false, usleep(100) == 0);
    return arg;
}

static void raise_and_escape(void)
{
    if (!sigsetjmp(escape, true))
        raise(SIGUSR2);
}

SCOPE_TEST(other_fibers_and_signal_handlers_get_libc)
{
    join(spawn(sleep_outside_a_scope, NULL));
    struct sigaction action = {.sa_handler = sleep_in_handler, .sa_flags = SA_NODEFER}, old;
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && signal(SIGUSR2, sleep_in_handler) == SIG_DFL);
    REQUIRE_PARKING(false, raise(SIGUSR1) == 0);
    REQUIRE_PARKING(false, (raise_and_escape(), true));
    REQUIRE_PARKING(true, usleep(100) == 0);
    action.sa_handler = SIG_DFL;
    REQUIRE(sigaction(SIGUSR1, &action, &old) == 0 && old.sa_handler == sleep_in_handler);
    REQUIRE(signal(SIGUSR2, SIG_DFL) == sleep_in_handler);
}

static void *read_in_scope(void *fd)
{
    clf_intercept_begin();
    REQUIRE(read(*(int *)fd, &(char){0}, 1) == 1);
    clf_intercept_end();
    return NULL;
}

static __attribute__((noinline)) pid_t close_in_vfork_child(int fd)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): as
     * libraries do */
    pid_t child = vfork();
    if (child == 0)
        _exit(close(fd));
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    return child;
}

SCOPE_TEST(a_close_in_the_child_of_vfork_leaves_the_parents_waits)
{
    int ends[2], status;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    clf_fiber *reader = once_parked(spawn(read_in_scope, &ends[0]));
    pid_t child = close_in_vfork_child(ends[0]);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0 && write(ends[1], "x", 1) == 1);
    join(reader);
    REQUIRE(close(ends[0]) == 0 && close(ends[1]) == 0);
}

SCOPE_TEST(the_librarys_own_calls_get_libc)
{
    FILE *file = tmpfile();
    int ends[2];
    REQUIRE_PARKING(false, clf_dump(fileno(file)) == 0);
    REQUIRE(fclose(file) == 0 && pipe(ends) == 0);
    REQUIRE(clf_read(ends[0], &(char){0}, 1, SOON) == -ETIMEDOUT);
    REQUIRE(clf_close(ends[0]) == 0 && clf_close(ends[1]) == 0);
    FAILS_WITH(EBADF, fcntl(ends[0], F_GETFD));
}

static void *stay_put(void *arg)
{
    clf_intercept_begin();
    int worker = clf_worker_index();
    REQUIRE(clf_move_to(0) == -EBUSY);
    for (int i = 0; i < 20; i++) {
        for (clf_deadline end = clf_after(300000); clf_after(0).nanoseconds < end.nanoseconds;)
            continue;
        REQUIRE(usleep(10) == 0 && sched_yield() == 0 && !clf_rebalance());
        REQUIRE(clf_worker_index() == worker);
    }
    clf_intercept_end();
    REQUIRE(clf_sleep(SOON) == 0 && clf_move_to(0) == 0);
    return arg;
}

FIBER_TEST_ON(an_intercepting_fiber_does_not_migrate, 2)
{
    clf_group group = {0};
    for (int i = 0; i < 6; i++)
        spawn_into(&group, stay_put, NULL, CLF_SPAWN_MIGRATABLE | CLF_SPAWN_ON_WORKER);
    join_group(&group);
}

static void *end_scope(void *arg)
{
    clf_intercept_end();
    return arg;
}

static void end_without_beginning(void)
{
    clf_intercept_end(); /* nothing, on a plain thread */
    run_on(1, end_scope, NULL);
}

TEST(an_end_without_a_beginning_aborts)
{
    child_must_abort(end_without_beginning, "there was no clf_intercept_begin");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_end_without_a_beginning_aborts),
        cmocka_unit_test(terminals_fifos_and_eventfds_get_no_flag),
        cmocka_unit_test(accept_and_connect_get_no_flag),
        cmocka_unit_test(files_and_their_syncs_park_and_finish_in_a_cancelled_fiber),
        cmocka_unit_test(sleeps_park_and_finish),
        cmocka_unit_test(lookups_park_and_do_not_share_results),
        cmocka_unit_test(waits_for_children_threads_and_semaphores_park),
        cmocka_unit_test(a_cancel_or_the_scopes_deadline_fails_each_wait),
        cmocka_unit_test(deadlines_nest_and_end_with_their_scopes),
        cmocka_unit_test(other_fibers_and_signal_handlers_get_libc),
        cmocka_unit_test(a_close_in_the_child_of_vfork_leaves_the_parents_waits),
        cmocka_unit_test(the_librarys_own_calls_get_libc),
        cmocka_unit_test(an_intercepting_fiber_does_not_migrate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
