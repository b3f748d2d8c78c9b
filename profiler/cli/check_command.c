/* `clearfiber check`. The work is in check/run.c. */
#include "base/say.h"
#include "check/context_remedy.h"
#include "check/run.h"
#include "cli/options.h"
#include "output/check_output.h"
#include "record/fix_stacks.h"

#define ATTACH_SECONDS 5.0

static bool admit_operand(const struct clf_options *options, const char *word,
                          struct clf_error *error)
{
    (void)word;
    return options->operands.count == 0 ||
           clf_fail(error, "bad_usage", "one FILE at a time; to run a program, put -- before it");
}

static bool choose_target(const struct clf_options *options, struct clf_check_request *request,
                          struct clf_error *error)
{
    struct clf_record_options *record = &request->record;
    size_t targets = options->operands.count + (options->pid != 0) + (record->command != NULL);
    if (targets > 1)
        return clf_fail(error, "bad_usage", "give only one of FILE, -p PID and -- COMMAND");
    if (record->command && !record->command[0])
        return clf_fail(error, "bad_usage", "a command must follow --");
    if (!options->pid && !record->command)
        request->file = options->operands.count ? options->operands.items[0] : "perf.data";
    if (request->file && options->recording_option)
        return clf_fail(error, "bad_usage", "--%s needs -p PID or -- COMMAND, not a recording",
                        options->recording_option);
    if (options->pid && record->duration == 0)
        record->duration = ATTACH_SECONDS;
    return true;
}

static void write_result(const struct clf_options *options, const struct clf_result *result)
{
    if (options->json)
        clf_write_check_json(result, stdout);
    else
        clf_write_check_text(result, stdout);
    fflush(stdout);
}

static void write_failure(const struct clf_options *options, const struct clf_error *error)
{
    write_result(options, &(struct clf_result){.error = *error});
}

static int run(struct clf_options *options, struct clf_error *error)
{
    if (options->pid)
        clf_pids_add(&options->record.pids, options->pid);
    struct clf_check_request request = {.record = options->record,
                                        .keep = options->keep,
                                        .mode = options->mode,
                                        .policy = options->policy};
    if (!choose_target(options, &request, error))
        return CLF_EXIT_FAILED;
    if (options->fixes_stacks && !clf_fix_stacks(request.record.command, error))
        return CLF_EXIT_FAILED;

    /* A later failure goes into the result, beside any mode that was judged before it. */
    struct clf_result result = {0};
    clf_run_check(&request, &result);
    write_result(options, &result);
    const struct clf_error *why;
    enum clf_verdict verdict = clf_result_verdict(&result, &why);
    if (verdict == CLF_UNJUDGED)
        clf_say("%s", why->message);
    if (options->fixes_stacks && clf_advises_preloading(&result))
        clf_say("--fix-stacks did not reach those stacks. The command may drop LD_PRELOAD, or bind "
                "its calls without the loader; and the library stands aside for a sanitizer or a "
                "shadow stack");
    clf_result_deinit(&result);
    return (int)verdict;
}

const struct clf_command clf_check_command = {
    .id = CLF_CHECK,
    .name = "check",
    .summary = "tell whether stock perf can read a program's stacks",
    .help_before_options =
        "Usage: clearfiber check [OPTIONS] (FILE | -p PID | -- COMMAND...)\n"
        "\n"
        "Tells whether stock perf can read a program's stacks, and if not, why and what to do.\n"
        "FILE is a recording: perf.data by default, or - for standard input.\n"
        "\n",
    .help_after_options = "\n"
                          "Ctrl-C ends a recording and still gives its result.\n"
                          "Exit status: 0 sound, 1 broken, 2 could not be judged.\n"
                          "\n"
                          "Examples:\n"
                          "  clearfiber check -- ./server --requests 100000\n"
                          "  clearfiber check --duration 10 -p 4242\n"
                          "  clearfiber check --strict --json perf.data\n",
    .operands = CLF_FILE_OR_PROGRAM,
    .reads_standard_input = true,
    .admit_operand = admit_operand,
    .run = run,
    .write_failure = write_failure,
};
