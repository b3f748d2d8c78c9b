#include "base/escape.h"
#include "check/load.h"
#include "cli/check_options.h"
#include "cli/commands.h"
#include "output/check_output.h"
#include "record/process.h"

#include <stdlib.h>

static void judge_file(const char *name, const struct clf_check_options *options,
                       struct clf_result *result)
{
    struct clf_profile profile = {0};
    struct clf_recovery recovery;
    if (clf_load_recording(name, &profile, &recovery, &result->error)) {
        if (options->modes[profile.mode]) {
            struct clf_mode_result *mode = &result->modes[result->mode_count++];
            clf_check(&profile, &options->policy, mode);
            mode->recovery = recovery;
        } else {
            clf_fail(&result->error, "bad_input",
                     "%s was recorded with --call-graph %s, which is not the mode asked for", name,
                     clf_mode_name(profile.mode));
        }
    }
    clf_profile_deinit(&profile);
}

static void record_and_judge(const struct clf_check_options *options, struct clf_result *result)
{
    for (enum clf_mode mode = 0; mode < CLF_MODE_COUNT && !result->error.code; mode++) {
        if (!options->modes[mode])
            continue;
        if (result->interrupted) {
            fprintf(stderr, "clearfiber: interrupted, so %s mode was not checked\n",
                    clf_mode_name(mode));
            break;
        }
        char *path = clf_record(&options->record, mode, &result->interrupted, &result->error);
        if (path)
            judge_file(path, options, result);
        free(path);
    }
}

static enum clf_verdict report(const struct clf_result *result, bool json)
{
    if (json)
        clf_write_check_json(result, stdout);
    else
        clf_write_check_text(result, stdout);
    fflush(stdout);

    const struct clf_error *why;
    enum clf_verdict verdict = clf_result_verdict(result, &why);
    if (verdict == CLF_UNJUDGED) {
        fputs("clearfiber: ", stderr);
        clf_put_escaped(why->message, stderr);
        fputc('\n', stderr);
    }
    return verdict;
}

int clf_check_command(int argc, char **argv)
{
    struct clf_check_options options;
    struct clf_result result = {0};
    bool valid = clf_check_options_init(&options, argc, argv, &result.error);
    int status = 0;
    if (valid && options.help) {
        fputs(clf_check_help, stdout);
    } else {
        clf_catch_signals();
        if (valid && options.file)
            judge_file(options.file, &options, &result);
        else if (valid)
            record_and_judge(&options, &result);
        status = (int)report(&result, options.json);
    }
    clf_result_deinit(&result);
    clf_check_options_deinit(&options);
    return status;
}
