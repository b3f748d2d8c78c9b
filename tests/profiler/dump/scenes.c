/* Programs to dump: `dump_subject SCENE [COUNT]`. Each prints its pid once its fibers are in place.
 * Its main thread then obeys letters on standard input, answering each with a line. */
#include <clearfiber.h>

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used)) static
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static long count;
static clf_semaphore never;
static _Atomic long arrived, rounds, raised, handled, lost;
static _Atomic bool go;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static clf_fiber *spawn_on(unsigned worker, const char *label, clf_fn *fn, void *arg)
{
    clf_fiber *fiber;
    clf_spawn_options options = {.label = label, .flags = CLF_SPAWN_ON_WORKER, .worker = worker};
    require(clf_spawn(&fiber, fn, arg, &options) == 0);
    return fiber;
}

static void await_count(const _Atomic long *counter, long wanted)
{
    while (*counter < wanted)
        usleep(200);
}

static void await_wait(const clf_fiber *fiber, const char *reason)
{
    for (const char *now; !(now = clf_wait_reason(fiber)) || strcmp(now, reason) != 0;)
        usleep(200);
}

static void *nothing(void *argument)
{
    return argument;
}

/* The fibers that the worker had begun to park are parked afterwards. */
static void flush(unsigned worker)
{
    require(clf_join(spawn_on(worker, NULL, nothing, NULL), NULL, CLF_FOREVER) == 0);
}

static inline __attribute__((always_inline)) void idle_inline(void)
{
    arrived++;
    clf_semaphore_acquire(&never, CLF_FOREVER);
}

FRAME void idle_inner(void)
{
    idle_inline();
    NO_TAIL_CALL();
}

FRAME void *idler(void *argument)
{
    idle_inner();
    NO_TAIL_CALL();
    return argument;
}

struct pair {
    clf_mutex *first, *second;
    bool has_deadline;
};

FRAME void *lock_both(void *argument)
{
    const struct pair *pair = argument;
    clf_mutex_lock(pair->first, CLF_FOREVER);
    arrived++;
    while (!go)
        clf_sleep(clf_after(CLF_MILLISECOND));
    clf_mutex_lock(pair->second, pair->has_deadline ? clf_after(3600 * CLF_SECOND) : CLF_FOREVER);
    abort();
}

FRAME void *spawn_crowd(void *argument)
{
    for (long i = 2; i < count; i++)
        clf_detach(spawn_on((unsigned)i % 2, "idle", idler, NULL));
    return argument;
}

static void deadlock(void)
{
    static clf_mutex a, b;
    static struct pair pairs[] = {{&a, &b, false}, {&b, &a, false}};
    clf_fiber *left = spawn_on(0, "left", lock_both, &pairs[0]);
    clf_fiber *right = spawn_on(1, "right", lock_both, &pairs[1]);
    clf_join(spawn_on(0, "spawner", spawn_crowd, NULL), NULL, CLF_FOREVER);
    await_count(&arrived, count);
    go = true;
    await_wait(left, "mutex");
    await_wait(right, "mutex");
    flush(0);
    flush(1);
}

FRAME void *lock_one(void *mutex)
{
    clf_mutex_lock(mutex, CLF_FOREVER);
    return NULL;
}

FRAME void *join_parent(void *parent)
{
    clf_join(parent, NULL, CLF_FOREVER);
    abort();
}

static clf_fiber *_Atomic child;

FRAME void *join_child(void *argument)
{
    child = spawn_on(0, "child", join_parent, clf_self());
    clf_join(child, NULL, CLF_FOREVER);
    return argument;
}

FRAME void *write_lock(void *lock)
{
    clf_rwlock_write(lock, CLF_FOREVER);
    abort();
}

FRAME void *spinner(void *argument)
{
    for (arrived++;;)
        NO_TAIL_CALL();
    return argument;
}

struct nest {
    int levels;
    clf_fn *innermost;
};

FRAME void *nested(clf_coro *self, void *argument);

FRAME void *nester(void *argument)
{
    clf_coro *coro;
    require(clf_coro_create(&coro, nested, &(clf_coro_options){.stack_size = 32 << 10}) == 0);
    clf_coro_resume(coro, argument);
    abort();
}

FRAME void *nested(clf_coro *self, void *argument)
{
    struct nest *nest = argument;
    (--nest->levels ? nester : nest->innermost)(nest);
    NO_TAIL_CALL();
    return self;
}

FRAME void *read_silence(void *argument)
{
    int ends[2];
    require(pipe(ends) == 0 && dup2(ends[0], 77) == 77);
    clf_read(77, &argument, 1, CLF_FOREVER);
    abort();
}

/* One of everything. Worker 1 ends up held by a spinning fiber. */
static void zoo(void)
{
    static clf_mutex threads, orphaned, a, b;
    static clf_rwlock read, written;
    static struct pair pairs[] = {{&a, &b, true}, {&b, &a, false}};
    static struct nest parked = {2, idler}, spinning = {1, spinner};

    clf_fiber *ended = spawn_on(0, NULL, lock_one, &orphaned);
    clf_join(clf_retain(ended), NULL, CLF_FOREVER); /* so that its record is not reused */
    clf_mutex_lock(&threads, CLF_FOREVER);
    clf_rwlock_read(&read, CLF_FOREVER);
    clf_rwlock_write(&written, CLF_FOREVER);
    await_wait(spawn_on(0, "after thread", lock_one, &threads), "mutex");
    await_wait(spawn_on(0, "after ended", lock_one, &orphaned), "mutex");
    await_wait(spawn_on(0, "after reader", write_lock, &read), "read-write lock");
    await_wait(spawn_on(0, "after writer", write_lock, &written), "read-write lock");
    await_wait(spawn_on(0, "reader", read_silence, NULL), "read");
    await_wait(spawn_on(0, "parent", join_child, NULL), "join");
    await_wait(child, "join");
    await_wait(spawn_on(0, "nested", nester, &parked), "semaphore");
    await_wait(spawn_on(0, "a\"\n\033[2J\xff\xc3\xa9", idler, NULL), "semaphore");
    arrived = 0;
    clf_fiber *patient = spawn_on(0, "patient", lock_both, &pairs[1]);
    clf_fiber *timed = spawn_on(0, "timed", lock_both, &pairs[0]);
    await_count(&arrived, 2);
    go = true;
    await_wait(patient, "mutex");
    await_wait(timed, "mutex");
    flush(0);
    spawn_on(1, "spinning", nester, &spinning);
    await_count(&arrived, 3);
    spawn_on(1, "unborn", idler, NULL);
}

/* Fibers that differ only in priority. */
static void priorities(void)
{
    static const clf_spawn_options kinds[] = {{.label = "plain"},
                                              {.label = "urgent", .priority = CLF_PRIORITY_HIGH},
                                              {.priority = CLF_PRIORITY_LOW},
                                              {.label = "bulk", .priority = CLF_PRIORITY_LOW}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        clf_fiber *fiber;
        require(clf_spawn(&fiber, idler, NULL, &kinds[i]) == 0);
        await_wait(fiber, "semaphore");
    }
    flush(0);
    flush(1);
}

static pthread_mutex_t plain_mutex = PTHREAD_MUTEX_INITIALIZER;

FRAME void *lock_plain_mutex(void *argument)
{
    for (arrived++; !go;)
        clf_yield();
    pthread_mutex_lock(&plain_mutex);
    clf_yield();
    pthread_mutex_unlock(&plain_mutex);
    return argument;
}

static void pthread_mutex(void)
{
    for (unsigned i = 0; i < 100; i++)
        spawn_on(i % 2, NULL, lock_plain_mutex, NULL);
    await_count(&arrived, 100);
    go = true;
}

/* None holds two locks, yet a reader that mixes two instants often sees each of two fibers hold
 * what the other waits for. */
FRAME void *cross_locks(void *argument)
{
    static clf_mutex locks[2];
    for (unsigned long i = (unsigned long)argument;; i++, rounds++) {
        clf_mutex_lock(&locks[i % 2], CLF_FOREVER);
        clf_yield();
        clf_mutex_unlock(&locks[i % 2]);
        clf_yield();
        if (i % 64 == 0)
            clf_join(spawn_on(0, "brief", nothing, NULL), NULL, CLF_FOREVER);
    }
    return NULL;
}

/* Each of these passes straight to the next, so a dump often meets a switch in progress. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it defines a function */
#define YIELDER(name)                 \
    FRAME void *name(void *argument)  \
    {                                 \
        for (arrived++; !go;)         \
            clf_yield();              \
        __asm__ volatile("# " #name); \
        return argument;              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
YIELDER(yield_a)
YIELDER(yield_b)
YIELDER(yield_c)

static void yielding(void)
{
    spawn_on(0, "yield_a", yield_a, NULL);
    spawn_on(0, "yield_b", yield_b, NULL);
    spawn_on(0, "yield_c", yield_c, NULL);
    await_count(&arrived, 3);
}

static void busy(void)
{
    for (unsigned long i = 0; i < 8; i++)
        spawn_on(0, "busy", cross_locks, (void *)i);
    await_count(&rounds, 8);
    /* These are read later, so that time passes before the holders are. */
    for (long i = 0; i < count; i++)
        spawn_on(1, "idle", idler, NULL);
    await_count(&arrived, count);
}

static clf_semaphore roamers_turn;

static void *roam(void *argument)
{
    require(clf_semaphore_acquire(&roamers_turn, CLF_FOREVER) == 0);
    return argument;
}

/* The roamer last ran on worker 0, and is now queued here. */
static void *wake_roamer_and_spin(void *argument)
{
    clf_semaphore_release(&roamers_turn);
    return spinner(argument);
}

/* Both workers are held, and worker 1 has most of the fibers. A second runtime has one more. */
static void skewed(void)
{
    clf_fiber *roamer, *other;
    clf_spawn_options options = {.label = "roamer",
                                 .flags = CLF_SPAWN_MIGRATABLE | CLF_SPAWN_ON_WORKER};
    require(clf_spawn(&roamer, roam, NULL, &options) == 0);
    await_wait(roamer, "semaphore");
    for (unsigned i = 0; i < 6; i++)
        await_wait(spawn_on(i > 0, i > 0 ? "many" : "few", idler, NULL), "semaphore");
    flush(0);
    flush(1);
    arrived = 0;
    spawn_on(0, "blocker", spinner, NULL);
    await_count(&arrived, 1);
    spawn_on(1, "hog", wake_roamer_and_spin, NULL);
    await_count(&arrived, 2);
    spawn_on(1, "late", nothing, NULL);
    options = (clf_spawn_options){.label = "other"};
    require(clf_runtime_start(&options.runtime, &(clf_options){.workers = 1}) == 0);
    require(clf_spawn(&other, idler, NULL, &options) == 0);
    await_wait(other, "semaphore");
    usleep(20000);
    require(clf_spawn(&other, nothing, NULL, &options) == 0); /* its worker then notes the time */
    require(clf_join(other, NULL, CLF_FOREVER) == 0);
}

static void count_signal(int number)
{
    (void)number;
    handled++;
}

static void *raise_signals(void *argument)
{
    for (;; raised++) {
        raise(SIGUSR1);
        lost = raised + 1 - handled;
    }
    return argument;
}

static void signalled(void)
{
    pthread_t thread;
    busy();
    signal(SIGUSR1, count_signal);
    require(pthread_create(&thread, NULL, raise_signals, NULL) == 0);
}

static int outlive_parent(void *argument)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    arrived++;
    pause();
    return argument != NULL;
}

/* A parent waits uninterruptibly for the child of a vfork. */
FRAME void *vforker(void *argument)
{
    static _Alignas(16) char stack[64 << 10];
    clone(outlive_parent, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    NO_TAIL_CALL();
    return argument;
}

static void stuck(void)
{
    spawn_on(0, "stuck", vforker, NULL);
    await_count(&arrived, 1);
}

FRAME void linger_in_handler(int number)
{
    for (arrived += number != 0;;)
        NO_TAIL_CALL();
}

FRAME void *trapper(void *argument)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = linger_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    NO_TAIL_CALL();
    return argument;
}

/* As a crash handler is. Each worker has an alternate stack. */
static void in_handler(void)
{
    spawn_on(0, "trapped", trapper, NULL);
    await_count(&arrived, 1);
}

FRAME void *dumper(void *argument)
{
    volatile char most_of_the_stack[12 << 10];
    most_of_the_stack[0] = 0;
    int error = clf_dump((int)(intptr_t)argument);
    return (void *)(intptr_t)(error + most_of_the_stack[0]);
}

static long dump_self(bool from_fiber, const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    void *result = NULL;
    if (from_fiber)
        clf_join(spawn_on(0, "dumper", dumper, (void *)(intptr_t)fd), &result, CLF_FOREVER);
    else
        result = dumper((void *)(intptr_t)fd);
    close(fd);
    return (intptr_t)result;
}

static long obey(int letter)
{
    switch (letter) {
    case 't':
    case 'f':
        return dump_self(letter == 'f', "self.txt");
    case 'w':
        return clf_dump_with(creat("self.txt", 0600), CLF_DUMP_BY_WORKER);
    case '?':
        return clf_dump_with(STDERR_FILENO, ~0U);
    case 'x':
        return dump_self(false, "/dev/full");
    case 'p': /* returns only if the fibers make progress */
        await_count(&rounds, rounds + 16);
        return 0;
    case 's':
        await_count(&raised, raised + 2);
        return lost;
    case 'd':
        return prctl(PR_SET_DUMPABLE, 0);
    default:
        abort();
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*set_up)(void);
    } scenes[] = {{"deadlock", deadlock},           {"zoo", zoo},
                  {"pthread_mutex", pthread_mutex}, {"busy", busy},
                  {"signalled", signalled},         {"stuck", stuck},
                  {"in_handler", in_handler},       {"yielding", yielding},
                  {"priorities", priorities},       {"skewed", skewed}};
    clf_runtime *runtime;
    require(argc > 1);
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama, where there is one */
    clf_options options = {.workers = 2, .stack_size = CLF_STACK_SIZE_MIN};
    require(clf_runtime_start(&runtime, &options) == 0);
    flush(0);
    flush(1);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].set_up();
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    for (int letter; (letter = getchar()) != EOF;)
        printf("%ld\n", obey(letter));
    _exit(0);
}
