/* A user's program, in C that is also C++.
 *     app          walks its own fiber's stack, by frame pointers and by unwind tables
 *     app spin     uses CPU time there instead, for a profiler to sample */
#include <clearfiber.h>

#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define DEPTH 3
#define NOINLINE __attribute__((noinline))

static bool spins;
static void *returns[DEPTH]; /* innermost first */
static volatile unsigned work;

static bool frame_pointers_agree(void *const *record)
{
    uintptr_t start = (uintptr_t)record;
    for (int i = 0; i < DEPTH; i++, record = (void *const *)record[0])
        if ((uintptr_t)record - start > 1024 || record[1] != returns[i])
            return false;
    return true;
}

static NOINLINE const char *inner(void)
{
    while (spins && clock() < CLOCKS_PER_SEC / 2)
        for (int i = 0; i < 1000000; i++)
            work = work + 1;
    if (spins)
        return NULL;

    returns[0] = __builtin_return_address(0);
    if (!frame_pointers_agree((void *const *)__builtin_frame_address(0)))
        return "frame pointers are missing";
    void *frames[1 + DEPTH];
    if (backtrace(frames, 1 + DEPTH) != 1 + DEPTH ||
        memcmp(frames + 1, returns, sizeof returns) != 0)
        return "unwind tables are missing";
    return NULL;
}

/* The store after each call keeps it from becoming a jump. */
static NOINLINE const char *middle(void)
{
    returns[1] = __builtin_return_address(0);
    const char *problem = inner();
    work = 1;
    return problem;
}

static NOINLINE const char *outer(void)
{
    returns[2] = __builtin_return_address(0);
    const char *problem = middle();
    work = 2;
    return problem;
}

static void *run(void *problem)
{
    *(const char **)problem = outer();
    return NULL;
}

int main(int argc, char **argv)
{
    spins = argc > 1 && strcmp(argv[1], "spin") == 0;
    const char *problem = NULL;
    int error = clf_run(run, &problem, NULL, NULL);
    if (error || problem) {
        fprintf(stderr, "app: %s\n", error ? clf_strerror(error) : problem);
        return 1;
    }
    printf("clearfiber %s\n", clf_version());
    return 0;
}
