#include "harness.h"

#include <jansson.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    TURNS_MAX = 101
};

struct summary {
    double median;
    double spread; /* half the interquartile range, in percent of the median */
    double best;   /* the turn that other tenants of the core disturbed least */
};

static long parameter;
static bool quick;

long bench_parameter(void)
{
    return parameter;
}

bool bench_is_quick(void)
{
    return quick;
}

double bench_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

void bench_require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "benchmark failed: %s\n", what);
        exit(1);
    }
}

static int compare_costs(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static struct summary summarise(double *costs, int count)
{
    qsort(costs, (size_t)count, sizeof *costs, compare_costs);
    double median = costs[count / 2];
    double spread = 50 * (costs[count * 3 / 4] - costs[count / 4]) / median;
    return (struct summary){median, spread, costs[0]};
}

static void pin_to_this_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    bench_require(sched_setaffinity(0, sizeof one, &one) == 0, "pinning to one CPU");
}

/* Boost loads a context's whole MXCSR at each switch, which on Intel takes 18 times as long if its
 * sticky flags differ. Any inexact result, such as a timer's, sets one. So it is set beforehand,
 * and every context inherits it. */
static void level_fp_flags(void)
{
    volatile double third = 1;
    third = third / 3;
}

static void measure(const struct bench_case *bench, int turns, struct summary summaries[2])
{
    bench_fn *sides[2] = {bench->ours, bench->peer};
    double costs[2][TURNS_MAX];
    bench_require(turns <= TURNS_MAX, "a case has at most 101 turns");
    parameter = bench->parameter;
    level_fp_flags();
    cpu_set_t allowed;
    bench_require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "reading the affinity");
    if (!bench->unpinned)
        pin_to_this_cpu();
    for (int turn = turns > 1 ? -1 : 0; turn < turns; turn++) /* turn -1 warms up */
        for (int i = 0; i < 2; i++) {
            int side = (turn + 2 + i) % 2; /* neither always goes first */
            double cost = sides[side] ? sides[side](bench->operations) : 1;
            costs[side][turn < 0 ? 0 : turn] = cost / (double)bench->operations;
        }
    sched_setaffinity(0, sizeof allowed, &allowed);
    for (int side = 0; side < 2; side++)
        summaries[side] = summarise(costs[side], turns);
}

static json_t *summary_json(struct summary summary)
{
    return json_pack("{s:f, s:f, s:f}", "median", summary.median, "spread_percent", summary.spread,
                     "best", summary.best);
}

/* For an emulator whose clock gains a nanosecond per instruction. Turns hardly differ there,
 * and the targets, which are for time, do not apply. */
static struct bench_case counting_instructions(struct bench_case bench)
{
    bench.unit = "instr";
    bench.turns = 3;
    bench.target = 0;
    return bench;
}

static json_t *run_case(const struct bench_case *bench)
{
    struct summary sides[2];
    measure(bench, quick ? 1 : bench->turns ? bench->turns : TURNS_MAX, sides);
    const char *unit = bench->unit ? bench->unit : "ns";
    json_t *row = json_pack("{s:s, s:s, s:o}", "name", bench->name, "unit", unit, "ours",
                            summary_json(sides[0]));
    printf("%-48s %-5s %9.2f %5.1f%%", bench->name, unit, sides[0].median, sides[0].spread);
    if (bench->peer) {
        double ratio = sides[1].median / sides[0].median;
        double best_ratio = sides[1].best / sides[0].best;
        printf("  %-14s %9.2f %5.1f%% %7.2f %6.2f", bench->peer_name, sides[1].median,
               sides[1].spread, best_ratio, ratio);
        json_object_set_new(row, "peer_name", json_string(bench->peer_name));
        json_object_set_new(row, "peer", summary_json(sides[1]));
        json_object_set_new(row, "ratio", json_real(ratio));
        json_object_set_new(row, "ratio_of_bests", json_real(best_ratio));
        if (bench->target > 0) {
            printf(" %6.2f %s", bench->target, ratio >= bench->target ? "met" : "MISSED");
            json_object_set_new(row, "target", json_real(bench->target));
            json_object_set_new(row, "met", json_boolean(ratio >= bench->target));
        }
    }
    putchar('\n');
    fflush(stdout);
    return row;
}

/* Ratios differ between CPUs, so every table names its own. */
static void describe_cpu(char *text, size_t size)
{
    char line[256], name[128] = "an unnamed CPU";
    unsigned family = 0, model = 0;
    FILE *info = fopen("/proc/cpuinfo", "r");
    bench_require(info, "reading /proc/cpuinfo");
    /* NOLINTBEGIN(cert-err34-c): the kernel wrote these numbers */
    while (fgets(line, sizeof line, info) && *line != '\n') {
        sscanf(line, "model name : %127[^\n]", name);
        sscanf(line, "cpu family : %u", &family);
        sscanf(line, "model : %u", &model);
    }
    /* NOLINTEND(cert-err34-c) */
    fclose(info);
    snprintf(text, size, family ? "%s, family %u, model %u" : "%s", name, family, model);
}

int bench_main(int argc, char **argv, const char *title, const struct bench_case *cases,
               size_t count)
{
    const char *json_path = NULL, *wanted = "";
    bool instructions = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--json") == 0 && i + 1 < argc) {
            json_path = argv[++i];
        } else if (strcmp(argv[i], "--quick") == 0) {
            quick = true;
        } else if (strcmp(argv[i], "--instructions") == 0) {
            instructions = true;
        } else if (argv[i][0] != '-') {
            wanted = argv[i];
        } else {
            fprintf(stderr, "usage: %s [--json FILE] [--quick] [--instructions] [TEXT]\n", argv[0]);
            return 2;
        }
    }

    char cpu[192];
    describe_cpu(cpu, sizeof cpu);
    printf("\n%s\nOn %s.\n", title, cpu);
    printf("%-48s %-5s %9s %6s  %-14s %9s %6s %7s %6s %6s\n", "", "unit", "ours", "+-", "peer",
           "peer's", "+-", "at best", "ratio", "target");
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++) {
        struct bench_case bench = instructions ? counting_instructions(cases[i]) : cases[i];
        if (!strstr(bench.name, wanted) || (quick && bench.heavy))
            continue;
        if (bench.peer_name && !bench.peer)
            printf("%-48s not run: %s is not installed\n", bench.name, bench.peer_name);
        else
            json_array_append_new(rows, run_case(&bench));
    }
    bench_require(json_array_size(rows) > 0, "no case has that name");

    json_t *report = json_pack("{s:s, s:s, s:o}", "title", title, "cpu", cpu, "cases", rows);
    size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(5);
    bench_require(!json_path || json_dump_file(report, json_path, flags) == 0, "writing the JSON");
    json_decref(report);
    return 0;
}
