/* `clearfiber record`. The work is in record/record.c. */
#include "base/memory.h"
#include "base/say.h"
#include "cli/options.h"
#include "record/fix_stacks.h"
#include "record/follow.h"

#include <stdlib.h>
#include <string.h>

static void say_what_next(const char *path)
{
    bool is_default = strcmp(path, "perf.data") == 0;
    char *argument = is_default ? clf_format("%s", "")
                                : clf_format(strpbrk(path, " \"$&();<>|") ? " '%s'" : " %s", path);
    clf_say("wrote %s. Next, `clearfiber report%s` lists the hottest functions, and "
            "`clearfiber report%s -o flame.html` draws them",
            path, argument, argument);
    free(argument);
}

static bool is_usage_good(const struct clf_options *options, struct clf_error *error)
{
    const struct clf_record_options *record = &options->record;
    if ((record->command || record->all_cpus) == (record->pids.count > 0))
        return clf_fail(error, "bad_usage",
                        "give either -p PID or -- COMMAND, or -a with or without a command; see "
                        "`clearfiber record --help`");
    if (record->waits && (record->all_cpus || record->off_cpu || record->events.count > 0 ||
                          options->mode != CLF_MODE_ANY))
        return clf_fail(error, "bad_usage",
                        "--waits takes no samples, so it cannot go with -a, --off-cpu, --event or "
                        "--call-graph; run a second `clearfiber record` for those");
    return strcmp(options->output, "-") != 0 ||
           clf_fail(error, "bad_usage",
                    "the recording must go to a file, since standard output is the command's");
}

/* A command gets its labels from the environment. A running process has to be asked. */
static bool record_with_labels(const struct clf_options *options, struct clf_record_result *result,
                               struct clf_error *error)
{
    const struct clf_record_options *record = &options->record;
    const struct clf_follow_options labels = {
        .observer = CLF_CONTROL_LABELS,
        .argument = clf_suits_own_recorder(record, options->mode) ? CLF_MAP_MAY_BE_MEMFD : 0,
        .patience = 1,
        .consequence = "labels may be missing"};
    struct clf_follower *follower = NULL;
    if (record->pids.count > 0 && !record->waits &&
        !(follower = clf_follow(&record->pids, &labels, error)))
        return false;
    bool is_recorded = clf_record_for_user(options->output, record, options->mode, result, error);
    clf_follower_destroy(follower, NULL);
    return is_recorded;
}

static int run(struct clf_options *options, struct clf_error *error)
{
    struct clf_record_result result;
    if (!is_usage_good(options, error) ||
        (options->fixes_stacks && !clf_fix_stacks(options->record.command, error)) ||
        !record_with_labels(options, &result, error))
        return CLF_EXIT_FAILED;
    if (result.why_empty)
        clf_say("%s has no samples: %s", options->output, result.why_empty);
    else
        say_what_next(options->output);
    return result.status;
}

const struct clf_command clf_record_command = {
    .id = CLF_RECORD,
    .name = "record",
    .summary = "record exact stacks of any program",
    .help_before_options =
        "Usage: clearfiber record [OPTIONS] (-p PID[,PID...] | -a | -- COMMAND...)\n"
        "\n"
        "Samples stacks, unwinds each as it comes, and writes only the call chains, as a "
        "perf.data.\n"
        "It needs no perf. Where sampling is forbidden, it preloads the in-process sampler "
        "instead.\n"
        "It shows fibers' labels: a command gets CLEARFIBER_PERF_MAP=1 unless that is set, and a\n"
        "running process has them turned on for as long as it is recorded.\n"
        "\n",
    .help_after_options =
        "\n"
        "Signals are passed on to COMMAND, and its exit status is ours: 128 plus the signal's "
        "number\n"
        "if one ended it, 0 if --duration or Ctrl-C did, and 2 if nothing could be recorded.\n"
        "\n"
        "Examples:\n"
        "  clearfiber record -- ./server --requests 100000\n"
        "  clearfiber record --duration 10 -p 4242 && clearfiber report -o flame.html\n"
        "  clearfiber record --off-cpu -- ./server && clearfiber report --event off-cpu\n"
        "  clearfiber record --waits --duration 10 -p 4242 && clearfiber report --by label\n",
    .operands = CLF_PROGRAM,
    .run = run,
};
