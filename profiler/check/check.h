/* Totals a profile's diagnoses and gives the verdict. Writers only format what is here. */
#ifndef CLF_CHECK_CHECK_H
#define CLF_CHECK_CHECK_H

#include "base/error.h"
#include "check/recovery.h"
#include "check/remedy.h"

/* The values are the command's exit statuses. */
enum clf_verdict {
    CLF_SOUND = 0,
    CLF_BROKEN = 1,
    CLF_UNJUDGED = 2,
};

struct clf_policy {
    double tolerance;    /* percent of the samples */
    double max_lost;     /* percent of the samples taken */
    double min_complete; /* percent of the samples, whatever broke the rest */
    bool strict;
    uint64_t min_samples;
    const struct clf_search *search; /* for objects, and with the roots that the user names */
};

struct clf_tally {
    const char *name;
    uint64_t samples;
    const char *remedy; /* only for an object that lacks names */
    enum clf_root root; /* only for a root */
};

/* The broken samples that share a finding and a last good frame. */
struct clf_breakage {
    struct clf_cause cause;
    uint64_t samples;
    bool counts; /* towards the verdict */
    bool system;
    const char *last_good_frame;
    const char *object;
    const char **example; /* leaf first */
    size_t example_depth;
    enum clf_runtime runtime; /* that made the object at fault */
    const char *remedy;
};

struct clf_mode_result {
    enum clf_mode mode;
    enum clf_verdict verdict;
    struct clf_error why;   /* unless sound */
    bool blind;             /* unjudged, since system libraries cut nearly every stack short */
    bool useless;           /* most of its stacks are incomplete, through no fault of the program */
    bool foiled_by_runtime; /* broken only as perf's DWARF mode cannot follow Go, Java or V8 */

    uint64_t samples; /* those judged: `complete` plus every breakage */
    uint64_t complete, counted;
    uint64_t unknown, stacked_unknown, truncated, missing_symbols, kernel;
    uint64_t nameless_generated;               /* with a frame of generated code that has no name */
    uint64_t lost, exec, exiting, kernel_only; /* outside `samples` */

    struct clf_recovery recovery; /* without its `jits` */

    /* Each list has the most samples first. */
    struct clf_tally *roots;
    size_t root_count;
    struct clf_tally *nameless_objects;
    size_t nameless_object_count;
    struct clf_breakage *broken;
    size_t broken_count;

    struct clf_intern strings; /* owns the text above */
};

struct clf_result {
    struct clf_mode_result modes[CLF_MODE_COUNT];
    size_t mode_count;
    bool interrupted;
    struct clf_error error; /* what stopped the check, if anything did */
};

/* Fails if an object changes meanwhile. `result` is filled either way. */
bool clf_check(const struct clf_profile *profile, const struct clf_recovery *recovery,
               const struct clf_policy *policy, struct clf_mode_result *result,
               struct clf_error *error);
void clf_mode_result_deinit(struct clf_mode_result *mode);

/* Gives the verdict over all modes, and its reason unless that is sound. */
enum clf_verdict clf_result_verdict(const struct clf_result *result, const struct clf_error **why);
void clf_result_deinit(struct clf_result *result);

const char *clf_verdict_name(enum clf_verdict verdict);
const char *clf_mode_command(const struct clf_mode_result *result);
double clf_percent(uint64_t part, uint64_t whole);

#endif
