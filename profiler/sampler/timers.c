/* System calls are made directly, since libc's wrappers allocate or are cancellation points. */
#include "timers.h"

#include "base/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define THREADS_MAX 65536
#define SEARCH_PERIOD 20000000 /* ns */
#define SEARCH_BACKOFF 500     /* the next search waits this many times as long as one took */
#define NO_TIMER (-1)

/* In order of tid. */
static struct thread {
    pid_t tid;
    int timer;
    bool is_listed;
} threads[THREADS_MAX];
static size_t thread_count;

static int timer_signal, search_timer = NO_TIMER;
static int64_t timer_period, next_search_at;

/* A timer's signal carries the address of one of these, which says whether to sample or only to
 * search for threads. */
static char samples, prompts;

bool clf__is_timer_signal(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && (info->si_ptr == &samples || info->si_ptr == &prompts);
}

uint64_t clf__periods_in(const siginfo_t *info)
{
    return info->si_ptr == &samples ? 1 + (uint64_t)info->si_overrun : 0;
}

static struct timespec to_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
}

/* Returns the timer or a negative errno value. */
static int make_timer(clockid_t clock, struct sigevent *event, int64_t period)
{
    /* It first fires at a random point of the period, or short threads would never be seen. */
    uint64_t random = (uint64_t)clf__read_clock(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15 >> 16;
    struct itimerspec times = {to_timespec(period),
                               to_timespec(1 + (int64_t)(random % (uint64_t)period))};
    int timer = NO_TIMER;
    event->sigev_signo = timer_signal;
    if (syscall(SYS_timer_create, clock, event, &timer) != 0)
        return -errno;
    if (syscall(SYS_timer_settime, timer, 0, &times, NULL) == 0)
        return timer;
    int error = -errno;
    syscall(SYS_timer_delete, timer);
    return error;
}

/* The thread's index in `threads`, or the index at which it should be inserted. */
static size_t index_of(pid_t tid)
{
    size_t low = 0;
    for (size_t high = thread_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (threads[middle].tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int add_thread(pid_t tid)
{
    size_t index = index_of(tid);
    if (index < thread_count && threads[index].tid == tid) {
        threads[index].is_listed = true;
        return 0;
    }
    if (thread_count == THREADS_MAX)
        return -EAGAIN;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_value.sival_ptr = &samples, ._sigev_un._tid = tid};
    int timer = make_timer(clf__thread_cpu_clock(tid), &event, timer_period);
    if (timer < 0)
        return timer;
    memmove(&threads[index + 1], &threads[index], (thread_count++ - index) * sizeof *threads);
    threads[index] = (struct thread){tid, timer, true};
    return 0;
}

void clf__timers_remove_this_thread(void)
{
    pid_t tid = gettid();
    size_t index = index_of(tid);
    if (index == thread_count || threads[index].tid != tid)
        return;
    syscall(SYS_timer_delete, threads[index].timer);
    memmove(&threads[index], &threads[index + 1], (--thread_count - index) * sizeof *threads);
}

int clf__timers_add_this_thread(void)
{
    clf__timers_remove_this_thread(); /* any such timer is a dead thread's, whose id we now have */
    return add_thread(gettid());
}

/* A listing of /proc can skip a live thread while others end, so the kernel is asked about each
 * thread that was missing. */
static void drop_ended_threads(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < thread_count; i++) {
        if (!threads[i].is_listed && tgkill(getpid(), threads[i].tid, 0) != 0) {
            syscall(SYS_timer_delete, threads[i].timer);
            continue;
        }
        threads[kept] = threads[i];
        threads[kept++].is_listed = false;
    }
    thread_count = kept;
}

static int search(void)
{
    static _Alignas(struct dirent64) char listing[16384];
    int64_t began = clf__read_clock(CLOCK_THREAD_CPUTIME_ID);
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    for (long size; (size = syscall(SYS_getdents64, fd, listing, sizeof listing)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(listing + at);
            pid_t tid = 0;
            for (const char *digit = entry->d_name; *digit >= '0' && *digit <= '9'; digit++)
                tid = 10 * tid + (*digit - '0');
            if (tid > 0)
                add_thread(tid); /* if that fails, its time is counted as unsampled */
            at += entry->d_reclen;
        }
    }
    syscall(SYS_close, fd);
    drop_ended_threads();
    next_search_at = clf__read_clock(CLOCK_MONOTONIC) +
                     SEARCH_BACKOFF * (clf__read_clock(CLOCK_THREAD_CPUTIME_ID) - began);
    return 0;
}

void clf__timers_search(void)
{
    if (clf__read_clock(CLOCK_MONOTONIC) >= next_search_at)
        search();
}

int clf__timers_start(int signal, int64_t period, bool are_threads_announced)
{
    timer_signal = signal;
    timer_period = period;
    int result = add_thread(gettid());
    if (result == 0)
        result = search();
    if (result == 0 && !are_threads_announced) {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_value.sival_ptr = &prompts};
        result = search_timer = make_timer(CLOCK_PROCESS_CPUTIME_ID, &event, SEARCH_PERIOD);
    }
    if (result >= 0)
        return 0;
    clf__timers_stop();
    return result;
}

void clf__timers_stop(void)
{
    for (size_t i = 0; i < thread_count; i++)
        syscall(SYS_timer_delete, threads[i].timer);
    if (search_timer >= 0)
        syscall(SYS_timer_delete, search_timer);
    clf__timers_forget();
}

void clf__timers_forget(void)
{
    thread_count = 0;
    search_timer = NO_TIMER;
}
