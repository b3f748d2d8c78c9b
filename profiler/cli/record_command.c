/* `clearfiber record`. The work is in record/record.c. */
#include "base/memory.h"
#include "base/say.h"
#include "cli/options.h"
#include "record/fix_stacks.h"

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

static int run(struct clf_options *options, struct clf_error *error)
{
    int status = CLF_EXIT_FAILED;
    if (!options->record.command == !options->record.pid)
        clf_fail(error, "bad_usage",
                 "give either -p PID or -- COMMAND; see `clearfiber record --help`");
    else if (strcmp(options->output, "-") == 0)
        clf_fail(error, "bad_usage",
                 "the recording must go to a file, since standard output is the command's");
    else if (options->fixes_stacks && !clf_fix_stacks(options->record.command, error))
        return status;
    else if (clf_record_for_user(options->output, &options->record, options->mode, &status, error))
        say_what_next(options->output);
    return status;
}

const struct clf_command clf_record_command = {
    .id = CLF_RECORD,
    .name = "record",
    .summary = "run perf with good settings",
    .help_before_options =
        "Usage: clearfiber record [OPTIONS] (-p PID | -- COMMAND...)\n"
        "\n"
        "Runs `perf record` with settings that suit this machine and program, and says what they "
        "are.\n"
        "Where perf is missing or forbidden, it preloads the in-process sampler into COMMAND "
        "instead.\n"
        "Sets CLEARFIBER_PERF_MAP=1, which shows fibers' labels, unless that is set already.\n"
        "\n",
    .help_after_options =
        "\n"
        "Signals are passed on to COMMAND, and its exit status is ours: 128 plus the signal's "
        "number\n"
        "if one ended it, 0 if --duration or Ctrl-C did, and 2 if nothing could be recorded.\n"
        "\n"
        "Examples:\n"
        "  clearfiber record -- ./server --requests 100000\n"
        "  clearfiber record --duration 10 -p 4242 && clearfiber report -o flame.html\n",
    .operands = CLF_PROGRAM,
    .run = run,
};
