/* Reading recordings, with inline frames on. Costs are CPU time, children included. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum recording {
    TINY,
    TENTH,
    MILLION,
    DOCUMENTS,
    DOCUMENTS_DWARF,
    PYTHON,
    PYTHON_SHORT,
    HUGE_DEBUG_INFO
};
static const char *const names[] = {
    "tiny", "tenth", "million", "documents", "documents_dwarf", "python", "python_short", "huge"};

static double children_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* Runs a script on the recording, which is $1. Returns its milliseconds, and any number it prints.
 */
static double run(const char *script, long recording, double *printed)
{
    char line[64] = "", file[32];
    bench_require(bench_finish(bench_start((const char *[]){RECORD, names[recording], NULL})) == 0,
                  "recording");
    snprintf(file, sizeof file, "%s.data", names[recording]);
    /* A recording that was kept from another day may have left the page cache. */
    bench_require(bench_finish(bench_start(
                      (const char *[]){"sh", "-c", "cat \"$0\" >/dev/null", file, NULL})) == 0,
                  "reading the recording");
    double before = children_seconds();
    struct bench_child child =
        bench_start((const char *[]){"sh", "-c", script, CLEARFIBER, file, NULL});
    while (fgets(line, sizeof line, child.output) && printed)
        *printed = strtod(line, NULL);
    bench_require(bench_finish(child) == 0, script);
    return (children_seconds() - before) * 1e3;
}

#define SIDE(name, script)                           \
    static double name(long operations)              \
    {                                                \
        (void)operations;                            \
        return run(script, bench_parameter(), NULL); \
    }
#define OURS(format) "\"$0\" report --format " format " \"$1\" >/dev/null 2>&1"

SIDE(folded, OURS("folded"))
SIDE(perf_script, "perf script --inline -i \"$1\" >/dev/null 2>&1")
#ifdef PERFPARSER
/* Left to itself it stops at 64 frames, and so would do less than we do. */
SIDE(perfparser, PERFPARSER " --max-frames 1024 --input \"$1\" --output /dev/null 2>/dev/null")
#else
static bench_fn *const perfparser = NULL;
#endif

static double ten_tenths(long operations)
{
    (void)operations;
    return 10 * run(OURS("folded"), TENTH, NULL);
}

static double peak_memory(long operations)
{
    double kib = 0;
    (void)operations;
    run("/usr/bin/time -f %M -o /dev/fd/3 3>&1 " OURS("folded"), bench_parameter(), &kib);
    return kib / 1024;
}

#define CASE(title, recording, our_side, peer_title, peer_side, least_ratio, turn_count)     \
    {                                                                                        \
        .name = (title), .ours = (our_side), .peer_name = (peer_title), .peer = (peer_side), \
        .operations = 1, .unit = "ms", .parameter = (recording), .target = (least_ratio),    \
        .turns = (turn_count), .unpinned = true, .heavy = (recording) != TINY                \
    }

int main(int argc, char **argv)
{
    const struct bench_case cases[] = {
        CASE("Templates, -g, a million samples", MILLION, folded, "perfparser", perfparser, 10, 1),
        CASE("Documents, -g, a million samples", DOCUMENTS, folded, "perfparser", perfparser, 10,
             3),
        CASE("Documents, DWARF, 50,000 samples", DOCUMENTS_DWARF, folded, "perfparser", perfparser,
             10, 5),
        CASE("Python, DWARF, 50,000 samples", PYTHON, folded, "perfparser", perfparser, 10, 3),
        CASE("Python, DWARF, 10,000 samples", PYTHON_SHORT, folded, "perfparser", perfparser, 10,
             5),
        CASE("Templates, -g, 200 samples", TINY, folded, "perf script", perf_script, 0, 5),
        CASE("Templates, -g, a million samples", MILLION, folded, "perf script", perf_script, 50,
             1),
        CASE("Python, DWARF, 50,000 samples", PYTHON, folded, "perf script", perf_script, 50, 1),
        CASE("Templates, -g, a million samples", MILLION, folded, "10 x 100,000", ten_tenths, 1, 3),
        {.name = "Python, DWARF: peak memory",
         .ours = peak_memory,
         .operations = 1,
         .unit = "MiB",
         .parameter = PYTHON,
         .turns = 1,
         .unpinned = true,
         .heavy = true},
        /* perfparser would take two minutes over this one. */
        CASE("Templates, -g, huge debug information", HUGE_DEBUG_INFO, folded, NULL, NULL, 0, 3),
    };
    bench_require(chdir(RECORDINGS) == 0, "finding the programs");
    return bench_main(argc, argv,
                      "Reading recordings to folded stacks with inline frames, in CPU time.", cases,
                      sizeof cases / sizeof *cases);
}
