#include "check/run.h"

#include "base/say.h"
#include "check/load.h"
#include "record/stop_signals.h"

#include <stdlib.h>

static bool is_asked_for(const struct clf_check_request *request, enum clf_mode mode)
{
    return request->mode == CLF_MODE_ANY || request->mode == mode;
}

static void judge_profile(const struct clf_profile *profile, const struct clf_recovery *recovery,
                          const struct clf_watch *watch, const struct clf_policy *policy,
                          struct clf_result *result)
{
    struct clf_mode_result *mode = &result->modes[result->mode_count];
    bool is_intact = clf_check(profile, recovery, policy, mode, &result->error);
    /* The watch is asked either way, since it can name the file. */
    if (clf_watch_is_undisturbed(watch, &result->error) && is_intact)
        result->mode_count++;
    else
        clf_mode_result_deinit(mode);
}

static void judge_file(const char *name, const struct clf_check_request *request,
                       struct clf_result *result)
{
    struct clf_profile profile = {0};
    struct clf_recovery recovery = {0};
    struct clf_watch watch = {0};
    if (clf_load_recording(name, !request->file, request->policy.search, &profile, &recovery,
                           &watch, &result->error)) {
        if (is_asked_for(request, profile.mode)) {
            judge_profile(&profile, &recovery, &watch, &request->policy, result);
        } else {
            clf_fail(&result->error, "bad_input",
                     "%s was recorded with --call-graph %s, which is not the mode asked for", name,
                     clf_mode_name(profile.mode));
        }
    }
    clf_watch_deinit(&watch);
    free(recovery.jits.items);
    clf_profile_deinit(&profile);
}

static void record_and_judge(const struct clf_check_request *request, struct clf_result *result)
{
    for (enum clf_mode mode = 0; mode < CLF_MODE_COUNT && !result->error.code; mode++) {
        if (!is_asked_for(request, mode))
            continue;
        if (result->interrupted) {
            clf_say("interrupted, so %s mode was not checked", clf_mode_name(mode));
            break;
        }
        char *path = clf_record_for_check(request->keep, &request->record, mode,
                                          &result->interrupted, &result->error);
        if (path)
            judge_file(path, request, result);
        free(path);
    }
}

void clf_run_check(const struct clf_check_request *request, struct clf_result *result)
{
    clf_catch_signals();
    if (request->file)
        judge_file(request->file, request, result);
    else
        record_and_judge(request, result);
}
