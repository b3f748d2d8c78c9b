/* Runs ours and a peer by turns in one process, and reports the ratio.
 * Turns are short, so that both sides meet the same noise. */
#ifndef CLF_BENCH_HARNESS_H
#define CLF_BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Does `operations` units of work, and returns their cost in the case's unit, in all. */
typedef double bench_fn(long operations);

struct bench_case {
    const char *name;
    const char *peer_name;
    bench_fn *ours, *peer; /* without a peer, ours is shown alone, unless one is named */
    long operations;       /* per turn */
    double target;         /* the least ratio, peer's cost over ours, that we aim for; or 0 */
    const char *unit;      /* NULL: nanoseconds */
    int turns;             /* at most 101, which 0 means too */
    bool unpinned;         /* needs more than one CPU */
    bool heavy;            /* --quick leaves it out */
    long parameter;        /* for the sides, which ask bench_parameter */
};

long bench_parameter(void);

struct bench_child {
    pid_t id;
    int input;
    FILE *output;
};

/* Starts a program with pipes on its standard input and output. */
struct bench_child bench_start(const char *const *argv);

/* Closes them, and returns its wait status. */
int bench_finish(struct bench_child child);

/* A size in /proc/ID/status, such as "VmPTE:". */
double bench_status_bytes(pid_t id, const char *field);

double bench_peak_bytes(pid_t id);

struct bench_process {
    double printed, peak_bytes;
};

/* Runs a program that prints one number, and then waits for the end of its input. */
struct bench_process bench_run_process(const char *const *argv);

double bench_now_ns(void);

/* Exits with a message unless the work came out right. */
void bench_require(bool condition, const char *what);

/* Whether this run only shows that the cases work, so that its figures do not matter. */
bool bench_is_quick(void);

/* Usage: PROGRAM [--json FILE] [--quick] [TEXT]. TEXT selects cases by name;
 * --quick takes one turn, to show that everything runs. Returns the exit status. */
int bench_main(int argc, char **argv, const char *title, const struct bench_case *cases,
               size_t count);

#ifdef __cplusplus
}
#endif
#endif
