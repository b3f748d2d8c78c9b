/* A server that has prepared for nothing, and obeys lines on standard input.
 *
 * Usage: subject alone             one worker, on the main thread, which a fiber reads for
 *        subject WORKERS [epoll | io_uring]   the main thread reads; idle workers sleep on a futex,
 *                                             or in that
 *        subject once              takes turns with a lock, and returns from main
 *
 * It prints its pid as it starts. Each order has one line as its answer. */
#include "io/poller.h"
#include "io/ring.h"
#include "sched/fiber.h"

#include <clearfiber.h>

#include <err.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP_FRAME __attribute__((noinline))

static clf_runtime *runtime;
static clf_options options;
static const char *sleeps_in = "";
static clf_group group;
static clf_fiber *_Atomic parked;
static clf_mutex held_for_ever, contended;
static _Atomic bool is_stuck, is_over;
static _Atomic int spinners_depth, interruptions;

static void require(long result)
{
    if (result < 0)
        errx(1, "%s", clf_strerror((int)result));
}

static void spawn(clf_fn *fn, void *arg, const char *label)
{
    require(clf_spawn(NULL, fn, arg,
                      &(clf_spawn_options){.runtime = runtime, .group = &group, .label = label}));
}

static KEEP_FRAME void *wait_for_ever(void *arg)
{
    parked = clf__fiber_self();
    if (clf_mutex_lock(&held_for_ever, CLF_FOREVER) == 0)
        clf_mutex_unlock(&held_for_ever);
    return arg;
}

static KEEP_FRAME void *take_turns(void *rounds)
{
    for (uintptr_t left = (uintptr_t)rounds; left > 0 && !is_over; left--) {
        require(clf_mutex_lock(&contended, CLF_FOREVER));
        clf_sleep(clf_after(2 * CLF_MILLISECOND));
        clf_mutex_unlock(&contended);
    }
    return NULL;
}

/* A label that perf would see is one more frame for backtrace. */
static KEEP_FRAME void *spin(void *arg)
{
    while (!is_over) {
        void *frames[16];
        spinners_depth = backtrace(frames, 16);
        for (volatile int i = 0; i < 400000; i++)
            continue;
        clf_sleep(clf_after(200 * CLF_MICROSECOND));
    }
    return arg;
}

static KEEP_FRAME void *hog(void *arg)
{
    for (is_stuck = true; is_stuck;)
        continue;
    return arg;
}

static KEEP_FRAME void work_for_a(void)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

static KEEP_FRAME void work_for_b(void)
{
    for (volatile int i = 0; i < 101000; i++)
        continue;
}

static void *hog_under_two_labels(void *arg)
{
    for (is_stuck = true; is_stuck;) {
        clf_set_label("a");
        work_for_a();
        clf_set_label("b");
        work_for_b();
    }
    return arg;
}

static void *hog_by_relabelling(void *arg)
{
    for (is_stuck = true; is_stuck;) {
        clf_set_label("a");
        clf_set_label("b");
    }
    return arg;
}

static void *keep_io_pending(void *worker)
{
    int ends[2];
    char byte;
    require(clf_move_to((unsigned)(uintptr_t)worker));
    if (pipe(ends) != 0)
        err(1, "pipe");
    struct clf_ring *ring =
        strcmp(sleeps_in, "io_uring") == 0 ? clf__ring_for_files(clf__task_self()) : NULL;
    /* Only an operation on a file keeps a worker in the ring, and no real file is that slow. */
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
    if (ring)
        clf__ring_perform(
            ring, clf__task_self(), NULL,
            &(struct clf_operation){.kind = CLF_READ_FILE, .fd = ends[0], .message = &message});
    else
        clf_read(ends[0], &byte, 1, CLF_FOREVER);
    return NULL;
}

/* Any stop of this thread makes its call fail. */
static void *count_interruptions(void *arg)
{
    for (int epoll = epoll_create1(EPOLL_CLOEXEC);; interruptions++)
        epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
    return arg;
}

static void populate(void)
{
    is_over = false;
    require(clf_mutex_lock(&held_for_ever, CLF_FOREVER));
    spawn(wait_for_ever, NULL, "for ever");
    for (uintptr_t i = 0; *sleeps_in && i < options.workers; i++)
        spawn(keep_io_pending, (void *)i, NULL);
}

static void start_runtime(void)
{
    require(clf_runtime_start(&runtime, &options));
    populate();
}

static int stop_runtime(void)
{
    is_over = true;
    clf_mutex_unlock(&held_for_ever);
    return clf_runtime_stop(runtime, CLF_FOREVER);
}

static void print_state(void)
{
    printf("subscribers=%lx labels=%d alone=%d depth=%d interruptions=%d stuck=%d\n",
           (unsigned long)clf__subscriber_counts, clf_perf_labels_get(), CLF_THREAD_IS_ALONE,
           spinners_depth, interruptions, is_stuck);
}

/* The child tells its state, starts afresh, and takes the orders from then on. */
static void fork_and_wait(void)
{
    pid_t child = fork();
    if (child != 0)
        _exit(waitpid(child, NULL, 0) == child ? 0 : 1);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("pid=%d ", getpid());
    print_state();
    group = (clf_group){0};
    held_for_ever = contended = (clf_mutex){0};
    spinners_depth = 0;
    start_runtime();
}

static int obey(const char *order, const char *argument)
{
    if (strcmp(order, "spin") == 0)
        spawn(spin, NULL, argument);
    else if (strcmp(order, "contend") == 0)
        for (int i = 0; i < 3; i++)
            spawn(take_turns, (void *)UINTPTR_MAX, argument);
    else if (strcmp(order, "park") == 0)
        for (long left = strtol(argument, NULL, 10); left > 0; left--)
            spawn(wait_for_ever, NULL, "crowd");
    else if (strcmp(order, "stick") == 0)
        spawn(hog, NULL, *argument ? argument : "hog");
    else if (strcmp(order, "alternate") == 0)
        spawn(hog_under_two_labels, NULL, NULL);
    else if (strcmp(order, "flicker") == 0)
        spawn(hog_by_relabelling, NULL, NULL);
    else if (strcmp(order, "limit") == 0)
        return setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
    else if (strcmp(order, "lock") == 0) /* as the code that a signal interrupts may have */
        clf__lock(&parked->lock);
    else if (strcmp(order, "unstick") == 0)
        is_stuck = false;
    else if (strcmp(order, "labels") == 0)
        return clf_perf_labels_set(*argument == '1');
    else if (strcmp(order, "allow") == 0)
        clf_control_set(*argument == '1');
    else if (strcmp(order, "profile") == 0)
        return *argument ? clf_wait_profile_start(argument, NULL) : clf_wait_profile_stop();
    else if (strcmp(order, "watch") == 0)
        return pthread_create(&(pthread_t){0}, NULL, count_interruptions, NULL);
    else if (strcmp(order, "stop") == 0)
        return stop_runtime();
    else if (strcmp(order, "start") == 0)
        start_runtime();
    else if (strcmp(order, "close") == 0)
        return close((int)strtol(argument, NULL, 10));
    else if (strcmp(order, "exec") == 0)
        return execl("/proc/self/exe", "subject", "1", NULL);
    else if (strcmp(order, "exit") == 0)
        exit(7);
    else
        return -EINVAL;
    return 0;
}

static void *take_orders(void *arg)
{
    if (!runtime)
        populate();
    printf("%d\n", getpid());
    char line[512];
    for (ssize_t size;
         (size = runtime ? read(STDIN_FILENO, line, sizeof line)
                         : clf_read(STDIN_FILENO, line, sizeof line, CLF_FOREVER)) > 0;) {
        line[size - 1] = '\0';
        char *argument = line + strcspn(line, " ");
        if (*argument)
            *argument++ = '\0';
        if (strcmp(line, "state") == 0)
            print_state();
        else if (strcmp(line, "fork") == 0)
            fork_and_wait();
        else
            printf("%d\n", obey(line, argument));
    }
    exit(0);
    return arg;
}

static void *run_once(void *arg)
{
    for (int i = 0; i < 3; i++)
        spawn(take_turns, (void *)3, "once");
    require(clf_group_join(&group, CLF_FOREVER));
    return arg;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "give one of: alone, WORKERS [epoll | io_uring], once");
    setvbuf(stdout, NULL, _IOLBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama: the tracers are our siblings */
    options.workers = (unsigned)strtoul(argv[1], NULL, 10);
    if (options.workers == 0)
        return clf_run(strcmp(argv[1], "once") == 0 ? run_once : take_orders, NULL, NULL,
                       &(clf_options){.workers = 1});
    sleeps_in = argc > 2 ? argv[2] : "";
    options.io = strcmp(sleeps_in, "io_uring") == 0 ? CLF_IO_URING : CLF_IO_EPOLL;
    start_runtime();
    take_orders(NULL);
}
