/* A process to read the flight recorder of. It prints its pid, and then answers each letter on its
 * standard input with a number. */
#include <clearfiber.h>

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static clf_runtime *runtime;
static atomic_bool is_stuck;
static int never[2];

static NOINLINE void rest(void)
{
    clf_sleep(clf_after(CLF_MILLISECOND));
}

static void *tick(void *unused)
{
    for (;;)
        rest();
    return unused;
}

/* Each event can be told from its neighbours, so a torn or misplaced one shows. */
static void *count(void *unused)
{
    for (unsigned i = 0;; i++) {
        char label[] = {(char)('0' + i % 7), '\0'};
        clf_set_label(label);
        clf_yield();
    }
    return unused;
}

static NOINLINE void spin_here(void)
{
    for (;;)
        is_stuck = true;
}

static void *compute(void *unused)
{
    spin_here();
    return unused;
}

static NOINLINE void block_here(void)
{
    char byte;
    is_stuck = true;
    if (read(never[0], &byte, 1) != 0)
        abort();
}

static void *block(void *unused)
{
    block_here();
    return unused;
}

static int start(clf_fn *fn, const char *label)
{
    return clf_spawn(NULL, fn, NULL, &(clf_spawn_options){.runtime = runtime, .label = label});
}

static int start_stuck(clf_fn *fn, const char *label)
{
    is_stuck = false;
    int result = start(fn, label);
    while (!is_stuck)
        usleep(1000);
    usleep(30000); /* readers take its stack after 20 ms */
    return result;
}

static int obey(int letter)
{
    switch (letter) {
    case 't':
        return start(tick, "tick");
    case 'n':
        return start(count, NULL);
    case 'c':
        return start_stuck(compute, "computes");
    case 'b':
        return start_stuck(block, "blocks");
    case 's':
        return clf_flight_save("saved", 0);
    case 'f':
        clf_control_set(false);
        return 0;
    default:
        abort();
    }
}

int main(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama, where there is one */
    if (pipe(never) != 0 || clf_runtime_start(&runtime, &(clf_options){.workers = 2}) != 0)
        return 1;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    for (int letter; (letter = getchar()) != EOF;)
        printf("%d\n", obey(letter));
    _exit(0);
}
