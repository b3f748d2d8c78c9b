#include "recording.h"
#include "command.h"
#include "support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUOTE(number) #number
#define TEXT_OF(macro) QUOTE(macro)

/* A prime, so that sampling does not fall into step with a loop or the kernel's tick. */
#define FREQUENCY "3989"

long field_count(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_integer(value))
        fail_msg("the report has no integer \"%s\"", key);
    return (long)json_integer_value(value);
}

const char *field_text(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_string(value))
        fail_msg("the report has no string \"%s\"", key);
    return json_string_value(value);
}

static bool field_is(const json_t *object, const char *key, const char *text)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value && strcmp(value, text) == 0;
}

static char *run_check(struct request request, const char *directory, int *exit_status)
{
    const char *argv[20] = {request.clearfiber,   "check",       "--json",  "--call-graph",
                            request.mode,         "--keep",      directory, "--min-samples",
                            TEXT_OF(MIN_SAMPLES), "--frequency", FREQUENCY};
    const char **next = argv;
    while (*next)
        next++;
    if (request.option) {
        *next++ = request.option;
        *next++ = request.value;
    }
    *next++ = "--";
    *next++ = request.program;
    *next = request.argument;
    return command_output(argv, exit_status);
}

static void print_summary(const struct recording *recording)
{
    const json_t *mode = recording->mode, *group;
    long samples = field_count(mode, "samples");
    print_message("%s: %s, %.2f%% of %ld samples complete, %ld with stacked unknown frames\n",
                  recording->file, field_text(mode, "verdict"),
                  json_number_value(json_object_get(mode, "complete_percent")), samples,
                  field_count(mode, "stacked_unknown"));
    for (size_t i = 0; (group = json_array_get(recording->broken, i)); i++) {
        print_message("%8ld %s, at %s\n", field_count(group, "samples"), field_text(group, "cause"),
                      field_text(group, "last_good_frame"));
    }
}

struct recording recording_make(struct request request)
{
    struct recording made = {0};
    const char *temporary = getenv("TMPDIR");
    assert_true(asprintf(&made.directory, "%s/clf-perf-XXXXXX", temporary ? temporary : "/tmp") >
                0);
    assert_non_null(mkdtemp(made.directory));
    /* Or perf would obey the user's ~/.perfconfig, and copy our programs into ~/.debug. */
    assert_int_equal(setenv("HOME", made.directory, 1), 0);
    assert_true(asprintf(&made.file, "%s/%s.data", made.directory, request.mode) > 0);

    char *output = run_check(request, made.directory, &made.exit_status);
    json_error_t error;
    made.report = json_loads(output, 0, &error);
    if (!made.report)
        fail_msg("the check's output is not JSON (%s):\n%s", error.text, output);
    free(output);

    if (field_is(made.report, "reason_code", "no_perf") ||
        field_is(made.report, "reason_code", "no_permission")) {
        print_message("Skipped: %s\n", field_text(made.report, "reason"));
        recording_discard(&made);
        exit(TEST_SKIPPED);
    }
    if (field_is(made.report, "verdict", "unjudged"))
        fail_msg("the check gave no verdict: %s", field_text(made.report, "reason"));

    const json_t *modes = json_object_get(made.report, "modes");
    assert_int_equal(json_array_size(modes), 1);
    made.mode = json_array_get(modes, 0);
    assert_string_equal(field_text(made.mode, "mode"), request.mode);
    made.broken = json_object_get(made.mode, "broken");
    assert_true(json_is_array(made.broken));
    print_summary(&made);
    return made;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void recording_discard(struct recording *recording)
{
    assert_int_equal(nftw(recording->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
    free(recording->file);
    free(recording->directory);
    json_decref(recording->report);
}

long recording_blamed(const struct recording *recording, const char *cause,
                      const char *last_good_frame)
{
    long samples = 0;
    const json_t *group;
    for (size_t i = 0; (group = json_array_get(recording->broken, i)); i++) {
        if (field_is(group, "cause", cause) &&
            (!last_good_frame || field_is(group, "last_good_frame", last_good_frame)))
            samples += field_count(group, "samples");
    }
    return samples;
}

void assert_verdict(const struct recording *recording, bool sound)
{
    assert_string_equal(field_text(recording->mode, "verdict"), sound ? "sound" : "broken");
    assert_string_equal(field_text(recording->report, "verdict"), sound ? "sound" : "broken");
    assert_int_equal(recording->exit_status, sound ? 0 : 1);
}

static bool ends_in_one_of(const json_t *group, const char *const *functions)
{
    while (*functions && !field_is(group, "last_good_frame", *functions))
        functions++;
    return *functions != NULL;
}

bool is_beyond_our_reach(const json_t *group)
{
    /* Linked into every program, without CFI, and run once as it starts or exits. */
    static const char *const start_files[] = {"_init",
                                              "_fini",
                                              "_start",
                                              "frame_dummy",
                                              "register_tm_clones",
                                              "deregister_tm_clones",
                                              "__do_global_dtors_aux",
                                              "call_weak_fn",
                                              NULL};
    static const char *const assembly[] = {"clf_switch",
                                           "clf_coro_start",
                                           "clf_fiber_root",
                                           "clf_context_start",
                                           "clf_context_call",
                                           "jump_fcontext",
                                           "ontop_fcontext",
                                           "swapcontext",
                                           "setcontext",
                                           "control_switch",
                                           "control_start",
                                           "control_root",
                                           NULL};

    if (field_is(group, "cause", "unterminated_fiber_stack") || ends_in_one_of(group, assembly))
        return false;
    return json_is_true(json_object_get(group, "system")) ||
           field_is(group, "cause", "compiler_epilogue") || ends_in_one_of(group, start_files);
}

bool is_stackless_at_start_up(const json_t *group, const struct script *script,
                              const struct sample *first)
{
    enum {
        STACKLESS_MAX = 2 /* each window is a few instructions wide, so more is no coincidence */
    };
    return field_is(group, "cause", "unexplained") && field_is(group, "object", "") &&
           field_count(group, "samples") <= STACKLESS_MAX &&
           script->samples + script->before_last_stackless <= first;
}
