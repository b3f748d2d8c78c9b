/* The tracer's command line and verdict. */
#include "coverage.h"
#include "proof.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXAMPLES 3

struct settings settings = {.frame_pointers = true, .max_steps = 200000, .max_cpu_seconds = 60};
struct counts counts;

static struct {
    const char *name, *meaning;
    unsigned long seen;
    bool expected, allowed;
} faults[] = {
#define X(id, text, description) {.name = (text), .meaning = (description)},
    FAULTS(X)
#undef X
};

static const char usage[] =
    "usage: proof_tracer OPTION... SUBJECT...\n"
    "  --switch NAME        the function in which stacks change; there may be two\n"
    "  --called             it is called, not jumped to\n"
    "  --saver NAME         a function that, like getcontext, may return more than once\n"
    "  --root NAME          a frame of every new stack; repeat, outermost first\n"
    "  --listing FILE       objdump -d of the assembly, which the subjects must cover\n"
    "  --no-frame-pointers  walk by CFI alone\n"
    "  --signals            deliver a signal at each instruction of the assembly\n"
    "  --max-steps N        a thread that takes more steps in one scene is stuck\n"
    "  --max-cpu SECONDS    so is one that uses more CPU time at full speed\n"
    "  --expect FAULT       pass only if this fault is found\n"
    "  --allow FAULT        pass whether or not it is";

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments); /* NOLINT(clang-analyzer-valist.*): va_start is just above */
    va_end(arguments);
    putchar('\n');
    exit(2);
}

void *resize(void *memory, size_t count, size_t size)
{
    void *resized = reallocarray(memory, count, size);
    if (!resized)
        die("out of memory");
    return resized;
}

bool names_a_switch(const char *name)
{
    for (size_t i = 0; i < settings.switch_count; i++)
        if (strcmp(name, settings.switches[i]) == 0)
            return true;
    return false;
}

bool fault_report(enum fault fault, const char *where)
{
    if (faults[fault].seen++ >= EXAMPLES)
        return false;
    printf("%s at %s: %s\n", faults[fault].name, where, faults[fault].meaning);
    return true;
}

static size_t fault_named(const char *name)
{
    for (size_t i = 0; i < FAULT_NONE; i++)
        if (strcmp(faults[i].name, name) == 0)
            return i;
    die("no fault is called %s", name);
}

static unsigned long positive_number(const char *text)
{
    char *rest;
    long number = strtol(text, &rest, 10);
    if (number <= 0 || *rest)
        die("%s is not a positive number", text);
    return (unsigned long)number;
}

static void read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"switch", required_argument, NULL, 's'},  {"called", no_argument, NULL, 'c'},
        {"saver", required_argument, NULL, 'v'},   {"root", required_argument, NULL, 'r'},
        {"listing", required_argument, NULL, 'l'}, {"no-frame-pointers", no_argument, NULL, 'n'},
        {"signals", no_argument, NULL, 'g'},       {"max-steps", required_argument, NULL, 'm'},
        {"max-cpu", required_argument, NULL, 'u'}, {"expect", required_argument, NULL, 'e'},
        {"allow", required_argument, NULL, 'a'},   {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's' && settings.switch_count < SWITCHES_MAX)
            settings.switches[settings.switch_count++] = optarg;
        else if (option == 'v')
            settings.saver = optarg;
        else if (option == 'c')
            settings.switch_is_called = true;
        else if (option == 'r' && settings.root_count < ROOTS_MAX)
            settings.roots[settings.root_count++] = optarg;
        else if (option == 'l')
            coverage_load(optarg);
        else if (option == 'n')
            settings.frame_pointers = false;
        else if (option == 'g')
            settings.signals = true;
        else if (option == 'm')
            settings.max_steps = positive_number(optarg);
        else if (option == 'u')
            settings.max_cpu_seconds = positive_number(optarg);
        else if (option == 'e')
            faults[fault_named(optarg)].expected = true;
        else if (option == 'a')
            faults[fault_named(optarg)].allowed = true;
        else
            die("%s", usage);
    }
    if (!settings.switch_count || !settings.root_count || optind == argc)
        die("%s", usage);
}

static bool faults_are_as_expected(void)
{
    bool passed = true;
    for (size_t i = 0; i < FAULT_NONE; i++) {
        bool right = faults[i].allowed || faults[i].expected == (faults[i].seen > 0);
        if (faults[i].seen || !right)
            printf("%s: %s found %lu times\n", right ? "as planned" : "FAILED", faults[i].name,
                   faults[i].seen);
        passed &= right;
    }
    return passed;
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    for (int i = optind; i < argc; i++)
        trace(argv[i]);
    coverage_finish();

    printf("%lu instructions checked by %s, of %lu stepped\n", counts.checked,
           settings.frame_pointers ? "frame pointers and CFI" : "CFI", counts.stepped);
    printf("%lu in the assembly; %lu exempt as compiler epilogues\n", counts.in_assembly,
           counts.exempt);
    printf("%lu switches, %lu new stacks, %lu named checkpoints, %lu signals\n", counts.switches,
           counts.stacks, counts.checkpoints, counts.signals);
    printf("%lu steps in the longest scene, of %lu allowed\n", counts.longest_scene,
           settings.max_steps);
    if (!counts.in_assembly || !counts.switches || !counts.checkpoints)
        die("the subjects did too little to prove anything");
    return faults_are_as_expected() ? 0 : 1;
}
