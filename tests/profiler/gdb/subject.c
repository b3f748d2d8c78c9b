/* Usage: gdb_subject FIBERS
 * Has that many fibers, two of them deadlocked, and says "ready". Then it obeys one letter on
 * standard input: 'a' aborts, and with any other it wakes each fiber, which checks its own state.
 * It is built without optimisation, so that every local is there to be printed. */
#include "runtime/sched/fibers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    SPECIAL_FIBERS = 7
};

static clf_mutex mutexes[2];
static clf_rwlock rwlock, being_read;
static clf_barrier both_hold_one;

static void take_the_other(clf_mutex *other)
{
    REQUIRE(clf_mutex_lock(other, CLF_FOREVER) == -ECANCELED);
}

static void *transfer(void *index)
{
    long amount = 4200 + (long)index;
    clf_mutex *own = &mutexes[(long)index];
    REQUIRE(clf_mutex_lock(own, CLF_FOREVER) == 0);
    REQUIRE(clf_barrier_wait(&both_hold_one, CLF_FOREVER) >= 0);
    take_the_other(&mutexes[!index]);
    REQUIRE(amount == 4200 + (long)index);
    return NULL;
}

static void *idler(void *number)
{
    long ticket = (long)number;
    if (ticket == 0)
        REQUIRE(clf_rwlock_write(&being_read, CLF_FOREVER) == -ECANCELED);
    else
        await_cancel(NULL);
    REQUIRE(ticket == (long)number);
    return NULL;
}

static void *generator(clf_coro *self, void *arg)
{
    (void)self;
    int inner_local = 17;
    await_cancel(arg);
    return NUMBER(inner_local);
}

static void *consumer(void *arg)
{
    int outer_local = 71;
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, generator, NULL) == 0);
    REQUIRE(clf_coro_resume(coro, arg) == NUMBER(17));
    clf_coro_destroy(coro);
    return NUMBER(outer_local);
}

static void *reader(void *arg)
{
    REQUIRE(clf_set_priority(CLF_PRIORITY_LOW) == 0);
    REQUIRE(clf_rwlock_read(&rwlock, CLF_FOREVER) == -ECANCELED);
    return arg;
}

static void *yielder(void *arg)
{
    while (!clf_cancelled())
        clf_yield();
    return arg;
}

static void await_order(void)
{
    char order = 0;
    REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6);
    REQUIRE(read(STDIN_FILENO, &order, 1) >= 0);
    if (order == 'a')
        abort();
}

static clf_group group;

static clf_fiber *add(clf_fn *fn, void *arg, const char *label)
{
    return spawn_with(
        fn, arg,
        (clf_spawn_options){.group = &group, .label = label, .stack_size = CLF_STACK_SIZE_MIN});
}

static void *direct(void *count)
{
    REQUIRE(clf_barrier_init(&both_hold_one, 2) == 0 &&
            clf_rwlock_write(&rwlock, CLF_FOREVER) == 0);
    REQUIRE(clf_rwlock_read(&being_read, CLF_FOREVER) == 0);
    clf_fiber *left = add(transfer, NUMBER(0), "left"), *right = add(transfer, NUMBER(1), "right");
    once_parked(add(consumer, NULL, "nested"));
    once_parked(add(reader, NULL, "caf\xc3\xa9\n\033[2J\"\xff"));
    add(yielder, NULL, NULL);
    clf_fiber *ended = spawn(identity, NULL);
    for (long i = 0; i < (long)count - SPECIAL_FIBERS; i++)
        once_parked(add(idler, NUMBER(i), NULL));
    while (strcmp(clf_wait_reason(once_parked(left)), "mutex") != 0 ||
           strcmp(clf_wait_reason(once_parked(right)), "mutex") != 0)
        clf_yield();
    add(identity, NULL, "late");

    REQUIRE(clf_set_label("director") == 0);
    REQUIRE(clf_set_priority(CLF_PRIORITY_HIGH) == 0);
    await_order();
    clf_group_cancel(&group);
    join_group(&group);
    return join(ended);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    prctl(PR_SET_PTRACER, getppid()); /* for Yama: gdb is our sibling */
    run_on(1, direct, NUMBER(strtol(argv[1], NULL, 10)));
    return 0;
}
