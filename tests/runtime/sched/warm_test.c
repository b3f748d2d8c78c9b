/* A warm spawn, yield or wake neither allocates nor makes a system call. */
#include "runtime/sched/fibers.h"
#include "sched/wait.h"
#include "support/wrap.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_uint allocations;

/* The linker sends the library's calls here. */
#define COUNT_CALLS(name, arguments, ...) \
    WRAP(void *, name, __VA_ARGS__)       \
    {                                     \
        allocations++;                    \
        return __real_##name arguments;   \
    }

COUNT_CALLS(malloc, (size), size_t size)
COUNT_CALLS(calloc, (count, size), size_t count, size_t size)
COUNT_CALLS(realloc, (memory, size), void *memory, size_t size)
COUNT_CALLS(aligned_alloc, (alignment, size), size_t alignment, size_t size)

/* On this thread, all but what a verdict needs. */
static void forbid_system_calls(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, STDERR_FILENO, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {COUNT_OF(filter), filter};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void spawn_yield_and_wake(void)
{
    clf_group group = {0};
    clf_future gate = {0};
    for (unsigned i = 0; i < 16; i++)
        spawn_into(&group, await_future, &gate, i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
    clf_fiber *sleeper = spawn_with(await_cancel, NULL, (clf_spawn_options){.label = "known"});
    clf_yield();
    clf_future_set(&gate, NULL);
    cancel_and_join(sleeper);
    join_group(&group);
}

static atomic_uint busy_workers;
static bool misbehave;

static void *keep_worker_busy(void *arg)
{
    for (busy_workers++; busy_workers;)
        continue;
    return arg;
}

static void *warm_up_and_measure(void *arg)
{
    (void)arg;
    /* Waking a worker that sleeps does take a system call. */
    for (unsigned i = 1; i < clf_worker_count(NULL); i++)
        clf_detach(spawn_on(i, keep_worker_busy, NULL));
    while (busy_workers + 1 < clf_worker_count(NULL))
        clf_sleep(SOON);
    for (int round = 0; round < 3; round++)
        spawn_yield_and_wake();
    unsigned cold = allocations;
    REQUIRE(cold > 0);
    /* The sweep makes system calls, a second or more from now. A loaded machine may be that slow.
     */
    clf__here()->sweep.look_at = CLF_NEVER;
    forbid_system_calls();
    for (int round = 0; round < 200; round++)
        spawn_yield_and_wake();
    if (misbehave)
        getppid();
    REQUIRE(allocations == cold);
    _exit(0);
}

static unsigned workers;

static void measure(void)
{
    run_on(workers, warm_up_and_measure, NULL);
}

TEST(warm_paths_stay_out_of_malloc_and_the_kernel)
{
    for (workers = 1; workers <= 2; workers++)
        child_must_succeed(measure);
}

TEST(a_system_call_would_be_noticed)
{
    workers = 1;
    misbehave = true;
    assert_int_equal(child_run(measure).signal, SIGSYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warm_paths_stay_out_of_malloc_and_the_kernel),
        cmocka_unit_test(a_system_call_would_be_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
