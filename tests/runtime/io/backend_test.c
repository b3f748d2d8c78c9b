/* Choosing a back end, and the descriptors that a worker needs for it. */
#include "runtime/io/io.h"

#include <sys/resource.h>
#include <sys/syscall.h>

IO_TEST(the_query_checks_its_arguments)
{
    EQUAL(clf_io_backend(CLF_IO_FILES, NULL), mode->files);
    EQUAL(clf_io_backend((enum clf_io_kind)7, NULL), -EINVAL);
}

static void *ask(void *kind)
{
    return RESULT(clf_io_backend((enum clf_io_kind)FD(kind), NULL));
}

THREAD_TEST(options_override_the_environment)
{
    void *backend;
    EQUAL(clf_io_backend(CLF_IO_SOCKETS, NULL), -EPERM);
    EQUAL(clf_run(ask, NUMBER(CLF_IO_FILES), &backend, &(clf_options){.io = CLF_IO_EPOLL}), 0);
    EQUAL(backend, CLF_IO_EPOLL);
    EQUAL(clf_run(ask, NULL, NULL, &(clf_options){.io = 3}), -EINVAL);
    EQUAL(clf_run(ask, NULL, NULL, &(clf_options){.io_queue_depth = 4097}), -EINVAL);
    if (mode->files == CLF_IO_URING) {
        setenv("CLEARFIBER_IO", "epoll", 1);
        clf_options options = {.io = CLF_IO_URING, .io_queue_depth = 4096};
        EQUAL(clf_run(ask, NUMBER(CLF_IO_SOCKETS), &backend, &options), 0);
        EQUAL(backend, CLF_IO_URING);
    }
}

static void *count_workers_descriptors(void *arg)
{
    int before = count_descriptors(false), inheritable = count_descriptors(true);
    EQUAL(before, FD(arg));
    EQUAL(clf_io_backend(CLF_IO_FILES, NULL), mode->files);
    EQUAL(count_descriptors(false) - before, mode->files == CLF_IO_URING ? 3 : 2);
    EQUAL(count_descriptors(true), inheritable);
    return NULL;
}

THREAD_TEST(a_worker_holds_three_descriptors_from_first_io_to_the_end)
{
    int before = count_descriptors(false);
    run_on(2, count_workers_descriptors, RESULT(before));
    EQUAL(count_descriptors(false), before);
}

/* Returns the last one taken. */
static int use_up_descriptors(void)
{
    int last = -1;
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
    for (int fd; (fd = dup(STDERR_FILENO)) >= 0;)
        last = fd;
    return last;
}

IO_TEST_ON(running_out_of_descriptors_is_an_error, 1)
{
    struct listener listener = open_listener(AF_INET, 4);
    sigset_t none;
    sigemptyset(&none);
    connect_to(listener);
    int last = use_up_descriptors();
    EQUAL(clf_accept(listener.fd, NULL, NULL, CLF_FOREVER), -EMFILE);
    EQUAL(clf_open("/dev/null", O_RDONLY, 0, CLF_FOREVER), -EMFILE);
    EQUAL(clf_wait_signal(&none, CLF_FOREVER), -EMFILE);
    EQUAL(clf_close(last), 0);
    EQUAL(clf_accept(listener.fd, NULL, NULL, CLF_FOREVER), last);
}

static void *start_without_descriptors(void *arg)
{
    struct ends ends = open_ends(UNIX);
    int file = open_scratch(), last = use_up_descriptors();
    for (int spare = 0; spare < 2; spare++) {
        EQUAL(clf_io_backend(CLF_IO_SOCKETS, NULL), -EMFILE);
        EQUAL(read_a_byte(RESULT(ends.in)), -EMFILE);
        EQUAL(clf_poll(&(struct pollfd){ends.in, POLLIN, 0}, 1, CLF_FOREVER), -EMFILE);
        EQUAL(clf_pwrite(file, "x", 1, 0, CLF_FOREVER), 1);
        EQUAL(close(last - spare), 0);
    }
    /* That is enough for epoll, but not for a ring. */
    EQUAL(clf_io_backend(CLF_IO_FILES, NULL), CLF_IO_EPOLL);
    clf_fiber *reader = once_parked(spawn(read_a_byte, RESULT(ends.in)));
    EQUAL(write_a_byte(RESULT(ends.out)), 1);
    EQUAL(result_of(reader), 1);
    return arg;
}

THREAD_TEST(a_worker_without_descriptors_fails_and_recovers)
{
    run_on(1, start_without_descriptors, NULL);
}

static void time_out(void)
{
    EQUAL(clf_read(open_ends(PIPE).in, &(char){0}, 1, SOON), -ETIMEDOUT);
    EQUAL(clf_sleep(SOON), 0);
}

THREAD_TEST(deadlines_work_without_epoll_pwait2)
{
    refuse_system_call(SYS_epoll_pwait2, ENOSYS);
    run_body(1, time_out);
}
