#include "cli/check_options.h"

#include "base/memory.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define ATTACH_SECONDS 5.0

const char clf_check_help[] =
    "Usage: clearfiber check [OPTIONS] (FILE | -p PID | -- COMMAND...)\n"
    "\n"
    "Tells whether stock perf can read a program's stacks, and if not, why and what to do.\n"
    "FILE is a recording: perf.data by default, or - for standard input.\n"
    "\n"
    "Judging:\n"
    "  --tolerance PERCENT   share of broken stacks that still passes (default 1)\n"
    "  --strict              also count losses in system libraries and compiler epilogues\n"
    "  --root NAME           accept this function as a stack's start; may be repeated\n"
    "  --min-samples N       fewest samples to judge by (default 50)\n"
    "  --max-lost PERCENT    share of lost samples that still passes (default 100)\n"
    "  --json                print the result as JSON\n"
    "\n"
    "Recording:\n"
    "  --call-graph MODE     fp, dwarf or both (the default, which runs COMMAND twice)\n"
    "  -p, --pid PID         attach to a running process\n"
    "  --duration SECONDS    end each recording after this long (default with -p: 5)\n"
    "  --frequency HZ        samples a second (default 997)\n"
    "  --stack-size BYTES    stack that each DWARF sample copies (default 8192)\n"
    "  --keep DIR            keep the recordings as DIR/fp.data and DIR/dwarf.data\n"
    "\n"
    "Ctrl-C ends a recording and still gives its result.\n"
    "Exit status: 0 sound, 1 broken, 2 could not be judged.\n"
    "\n"
    "Examples:\n"
    "  clearfiber check -- ./server --requests 100000\n"
    "  clearfiber check --duration 10 -p 4242\n"
    "  clearfiber check --strict --json perf.data\n";

enum {
    POSITIONAL = 1,
    TOLERANCE = 256,
    STRICT,
    ROOT,
    MIN_SAMPLES,
    MAX_LOST,
    JSON,
    CALL_GRAPH,
    /* From here on, options make sense only when recording. */
    DURATION,
    FREQUENCY,
    STACK_SIZE,
    KEEP,
};

static const struct option long_options[] = {
    {"tolerance", required_argument, NULL, TOLERANCE},
    {"strict", no_argument, NULL, STRICT},
    {"root", required_argument, NULL, ROOT},
    {"min-samples", required_argument, NULL, MIN_SAMPLES},
    {"max-lost", required_argument, NULL, MAX_LOST},
    {"json", no_argument, NULL, JSON},
    {"call-graph", required_argument, NULL, CALL_GRAPH},
    {"duration", required_argument, NULL, DURATION},
    {"frequency", required_argument, NULL, FREQUENCY},
    {"stack-size", required_argument, NULL, STACK_SIZE},
    {"keep", required_argument, NULL, KEEP},
    {"pid", required_argument, NULL, 'p'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const char *option_name(int code)
{
    const struct option *option = long_options;
    while (option->name && option->val != code)
        option++;
    return option->name;
}

/* Reads a number from `least` to `most`, which `unit` may follow. */
static double number(int code, const char *text, const char *unit, double least, double most,
                     struct clf_error *error)
{
    char *end;
    double value = strtod(text, &end);
    if (end != text && (!*end || strcmp(end, unit) == 0) && value >= least && value <= most)
        return value;
    clf_fail(error, "bad_usage", "--%s takes a number from %.10g to %.10g, not '%s'",
             option_name(code), least, most, text);
    return least;
}

static unsigned whole_number(int code, const char *text, unsigned least, unsigned most,
                             struct clf_error *error)
{
    unsigned long value = strtoul(text, NULL, 10);
    if (*text && !text[strspn(text, "0123456789")] && value >= least && value <= most)
        return (unsigned)value;
    clf_fail(error, "bad_usage", "--%s takes a whole number from %u to %u, not '%s'",
             option_name(code), least, most, text);
    return least;
}

static void apply(struct clf_check_options *options, int code, const char *value,
                  struct clf_error *error)
{
    struct clf_policy *policy = &options->policy;
    struct clf_record_options *record = &options->record;
    switch (code) {
    case POSITIONAL:
        if (options->file)
            clf_fail(error, "bad_usage", "one FILE at a time; to run a program, put -- before it");
        options->file = value;
        break;
    case TOLERANCE:
        policy->tolerance = number(code, value, "%", 0, 100, error);
        break;
    case MAX_LOST:
        policy->max_lost = number(code, value, "%", 0, 100, error);
        break;
    case MIN_SAMPLES:
        policy->min_samples = whole_number(code, value, 1, INT_MAX, error);
        break;
    case STRICT:
        policy->strict = true;
        break;
    case ROOT:
        policy->roots = clf_grow(policy->roots, policy->root_count, sizeof *policy->roots);
        policy->roots[policy->root_count++] = value;
        break;
    case JSON:
        options->json = true;
        break;
    case CALL_GRAPH:
        for (enum clf_mode mode = 0; mode < CLF_MODE_COUNT; mode++)
            options->modes[mode] =
                strcmp(value, "both") == 0 || strcmp(value, clf_mode_name(mode)) == 0;
        if (!options->modes[CLF_MODE_FP] && !options->modes[CLF_MODE_DWARF])
            clf_fail(error, "bad_usage", "--call-graph takes fp, dwarf or both, not '%s'", value);
        break;
    case DURATION:
        record->duration = number(code, value, "s", 0.001, 1e6, error);
        break;
    case FREQUENCY:
        record->frequency = whole_number(code, value, 1, 100000, error);
        break;
    case STACK_SIZE:
        record->stack_size = whole_number(code, value, 8, 65528, error);
        break;
    case KEEP:
        record->keep = value;
        break;
    case 'p':
        record->pid = (pid_t)whole_number(code, value, 1, INT_MAX, error);
        break;
    default:
        options->help = true;
    }
}

static bool choose_target(struct clf_check_options *options, const char *recording_option,
                          struct clf_error *error)
{
    struct clf_record_options *record = &options->record;
    int targets = (options->file != NULL) + (record->pid != 0) + (record->command != NULL);
    if (targets > 1)
        return clf_fail(error, "bad_usage", "give only one of FILE, -p PID and -- COMMAND");
    if (record->command && !record->command[0])
        return clf_fail(error, "bad_usage", "a command must follow --");
    if (targets == 0)
        options->file = "perf.data";
    if (options->file && recording_option)
        return clf_fail(error, "bad_usage", "--%s needs -p PID or -- COMMAND, not a recording",
                        recording_option);
    if (record->pid && record->duration == 0)
        record->duration = ATTACH_SECONDS;
    return true;
}

bool clf_check_options_init(struct clf_check_options *options, int argc, char **argv,
                            struct clf_error *error)
{
    *options = (struct clf_check_options){
        .modes = {true, true},
        .record = {.frequency = 997, .stack_size = 8192},
        .policy = {.tolerance = 1, .max_lost = 100, .min_samples = 50},
    };
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            options->record.command = argv + i + 1;
            argc = i;
        }
    }

    const char *recording_option = NULL;
    struct clf_error later; /* the first mistake is the one reported */
    opterr = 0;
    for (int code, at = 1; (code = getopt_long(argc, argv, "-:hp:", long_options, NULL)) != -1;
         at = optind) {
        struct clf_error *sink = error->code ? &later : error;
        if (code == '?')
            clf_fail(sink, "bad_usage", "unknown option '%s'; see `clearfiber check --help`",
                     argv[at]);
        else if (code == ':')
            clf_fail(sink, "bad_usage", "%s needs a value", argv[at]);
        else
            apply(options, code, optarg, sink);
        if (code >= DURATION)
            recording_option = option_name(code);
    }
    return !error->code && (options->help || choose_target(options, recording_option, error));
}

void clf_check_options_deinit(struct clf_check_options *options)
{
    free(options->policy.roots);
}
