/* Reads one file three times: its header with our reader; its stacks with `perf script`, and these
 * are what is judged; and its stacks again with our unwinder, to say how many of them
 * `clearfiber report` would recover. */
#include "check/load.h"

#include "base/memory.h"
#include "check/perf_script.h"
#include "input/perf/header.h"
#include "record/perf_process.h"
#include "record/scratch.h"
#include "record/stop_signals.h"
#include "symbols/machine.h"
#include "symbols/replaced.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    DEFAULT_MAX_DEPTH = 127,
};

struct recording {
    const char *path; /* of a regular file */
    const char *name; /* for messages */
    bool is_fresh;
    const struct clf_search *search;
    struct clf_perf_header header;
};

/* The recording is read more than once, so a pipe is copied to a file first. */
static char *spool(const char *name, struct clf_error *error)
{
    char *path = clf_scratch_path("input.data", error);
    if (!path)
        return NULL;
    FILE *in = strcmp(name, "-") == 0 ? stdin : fopen(name, "re");
    FILE *out = in ? fopen(path, "we") : NULL;
    bool copied = out != NULL;
    char buffer[1 << 16];
    for (size_t got; copied && (got = fread(buffer, 1, sizeof buffer, in)) > 0;)
        copied = fwrite(buffer, 1, got, out) == got && !ferror(in);
    copied = copied && !ferror(in) && fflush(out) == 0;
    if (!copied)
        clf_fail(error, "bad_input", "cannot copy %s to %s: %s", name, path, strerror(errno));
    if (out)
        fclose(out);
    if (in && in != stdin)
        fclose(in);
    if (copied)
        return path;
    free(path);
    return NULL;
}

static char *seekable_path(const char *name, struct clf_error *error)
{
    struct stat status;
    if (strcmp(name, "-") == 0) {
        if (!isatty(STDIN_FILENO))
            return spool(name, error);
        clf_fail(error, "bad_input", "standard input is a terminal, not a recording");
    } else if (stat(name, &status) != 0) {
        clf_fail(error, "bad_input", "cannot read %s: %s", name, strerror(errno));
    } else if (S_ISREG(status.st_mode)) {
        return clf_format("%s", name);
    } else if (S_ISFIFO(status.st_mode)) {
        return spool(name, error);
    } else {
        clf_fail(error, "bad_input", "%s is %s, not a recording", name,
                 S_ISDIR(status.st_mode) ? "a directory" : "a special file");
    }
    return NULL;
}

/* perf reads a cut or unfinished file as far as it can, and may not say so. */
static bool read_header(struct recording *recording, struct clf_error *error)
{
    const char *name = recording->name;
    if (clf_perf_header_read(recording->path, name, &recording->header, error))
        return true;
    if (recording->header.state == CLF_PERF_FILE_OTHER_FORMAT)
        clf_fail(error, "bad_input",
                 "%s is not a perf.data file; the check needs what `perf record` wrote, "
                 "not text or an archive made from it. To run a program, put -- before it",
                 name);
    else if (recording->header.state == CLF_PERF_FILE_UNFINISHED)
        clf_fail(error, "bad_input", "%s is unfinished: perf was killed, or is still recording",
                 name);
    return false;
}

/* The kernel's limit on a call chain. `perf script` applies it to DWARF stacks too. */
static uint32_t system_max_depth(void)
{
    char line[32];
    unsigned long depth = 0;
    FILE *file = fopen("/proc/sys/kernel/perf_event_max_stack", "re");
    if (file) {
        if (fgets(line, sizeof line, file))
            depth = strtoul(line, NULL, 10);
        fclose(file);
    }
    return depth ? (uint32_t)depth : DEFAULT_MAX_DEPTH;
}

static bool has_call_graphs(const struct clf_perf_header_event *event)
{
    return !event->is_dummy && event->call_graph != CLF_PERF_CALL_GRAPH_NONE;
}

/* The first event with stacks that perf can unwind sets the mode. Returns NULL if there is none. */
static const struct clf_perf_header_event *leading_event(const struct clf_perf_header *header,
                                                         struct clf_error *error)
{
    bool has_lbr = false;
    for (size_t i = 0; i < header->event_count; i++) {
        const struct clf_perf_header_event *event = &header->events[i];
        if (!has_call_graphs(event))
            continue;
        if (event->call_graph != CLF_PERF_CALL_GRAPH_LBR)
            return event;
        has_lbr = true;
    }
    clf_fail(error, "bad_input",
             "the recording has %s; record with `perf record -g` or `--call-graph dwarf`",
             has_lbr ? "only LBR call graphs" : "no call graphs");
    return NULL;
}

static void describe_profile(const struct clf_perf_header *header,
                             const struct clf_perf_header_event *leader,
                             struct clf_profile *profile)
{
    profile->mode = leader->call_graph == CLF_PERF_CALL_GRAPH_FP ? CLF_MODE_FP : CLF_MODE_DWARF;
    profile->copy_size = leader->copy_size;
    profile->max_depth = system_max_depth();
    /* An event's own limit applies only to the kernel's walk of frame pointers. */
    if (profile->mode == CLF_MODE_FP && leader->max_depth && leader->max_depth < profile->max_depth)
        profile->max_depth = leader->max_depth;
    snprintf(profile->architecture, sizeof profile->architecture, "%s", header->architecture);
    for (size_t i = 0; i < header->build_id_count; i++)
        clf_profile_add_build_id(profile, header->build_ids[i].object, header->build_ids[i].hex);
}

/* Adds the names of the events with a call graph: those in the leader's mode, or the others.
 * Returns false if the name of one is unknown. */
static bool list_events(const struct clf_perf_header *header,
                        const struct clf_perf_header_event *leader, bool in_its_mode,
                        struct clf_event_filter *filter)
{
    bool knows_all = true;
    for (size_t i = 0; i < header->event_count; i++) {
        const struct clf_perf_header_event *event = &header->events[i];
        if (!has_call_graphs(event) || (event->call_graph == leader->call_graph) != in_its_mode)
            continue;
        if (event->name)
            clf_event_filter_add(filter, event->name);
        else
            knows_all = false;
    }
    return knows_all;
}

/* Only the events in the leader's mode are judged. The filter names those to drop, usually none,
 * or if it cannot, those to keep. */
static bool choose_events(const struct clf_perf_header *header,
                          const struct clf_perf_header_event *leader,
                          struct clf_event_filter *filter, struct clf_error *error)
{
    if (list_events(header, leader, false, filter))
        return true;
    clf_intern_deinit(&filter->names);
    *filter = (struct clf_event_filter){.keeps_named = true};
    return list_events(header, leader, true, filter) ||
           clf_fail(error, "bad_input",
                    "the recording mixes call-graph modes, and does not name its events, so their "
                    "samples cannot be told apart; record one mode at a time");
}

static bool check_architecture(const struct clf_profile *profile, struct clf_error *error)
{
    struct utsname host;
    const char *recorded = profile->architecture;
    if (!*recorded || uname(&host) != 0)
        return true;
    if (!clf_machine_named(recorded))
        return clf_fail(error, "bad_input",
                        "the recording is from %s; only x86_64 and aarch64 are supported",
                        recorded);
    /* perf would print empty stacks, and report success. */
    return profile->mode != CLF_MODE_DWARF || strcmp(recorded, host.machine) == 0 ||
           clf_fail(error, "bad_input",
                    "perf on %s cannot unwind a DWARF recording from %s; check it there",
                    host.machine, recorded);
}

static bool unreadable(const char *name, const char *complaint, struct clf_error *error)
{
    bool unknown_format = strstr(complaint, "incompatible file format") ||
                          strstr(complaint, "failed to process type");
    return clf_fail(error, "bad_input", "perf cannot read %s: %s%s", name, complaint,
                    unknown_format ? "; the file is damaged, or needs a newer perf" : "");
}

/* Newer perfs give a frame's offset in its file only in the field `dsoff`. Older ones always give
 * it, and refuse that field before they open the recording. So we ask for it, and after a refusal
 * do without: asking perf what it supports would cost every perf a further launch. */
static bool run_perf_script(const struct recording *recording,
                            const struct clf_event_filter *events, struct clf_profile *profile,
                            struct clf_error *error)
{
    static bool lacks_dsoff;
    for (;;) {
        struct clf_arguments arguments = {0};
        clf_arguments_add_words(&arguments, CLF_PERF_SCRIPT_ARGUMENTS);
        clf_arguments_add(&arguments, "--force"); /* the file may be another user's */
        clf_arguments_add(&arguments, "--input=%s", recording->path);
        if (recording->search->sysroot)
            clf_arguments_add(&arguments, "--symfs=%s", recording->search->sysroot);
        clf_arguments_add(&arguments, "--fields=%s%s", CLF_PERF_SCRIPT_FIELDS,
                          lacks_dsoff ? "" : ",dsoff");
        pid_t pid;
        FILE *stream = clf_perf_open(&arguments, &pid, error);
        if (!stream)
            return false;
        char *complaint = clf_read_perf_script(stream, events, profile);
        int status = clf_perf_close(stream, pid);
        bool is_final = lacks_dsoff || status != CLF_PERF_BAD_USAGE;
        if (is_final && status != 0)
            unreadable(recording->name, complaint, error);
        free(complaint);
        if (is_final)
            return status == 0;
        lacks_dsoff = true;
    }
}

/* For an event of a PMU that this machine lacks, perf prints each sample without its stack. */
static bool has_printed_stacks(const struct recording *recording, const struct clf_profile *profile,
                               struct clf_error *error)
{
    bool may_be_unknown = false;
    for (size_t i = 0; i < recording->header.event_count; i++)
        may_be_unknown |= recording->header.events[i].has_own_pmu;
    for (uint32_t event = 0; may_be_unknown && event < profile->event_count; event++) {
        bool has_frames = false;
        for (const struct clf_stack *stack = profile->stacks;
             stack < profile->stacks + profile->stack_count && !has_frames; stack++)
            has_frames = stack->event == event && stack->depth + stack->kernel_depth > 0;
        if (!has_frames)
            return clf_fail(error, "bad_input",
                            "perf prints no stacks for the event '%.200s' in %s, whose PMU it does "
                            "not know; check the file where it was recorded, or record cpu-clock. "
                            "`clearfiber report` can read it",
                            profile->events[event].name, recording->name);
    }
    return true;
}

/* perf's text gives only a frame's path, so one with two builds cannot be judged by either. */
static void note_replaced_files(const struct recording *recording, struct clf_profile *profile)
{
    const struct clf_perf_header *header = &recording->header;
    struct clf_period period = clf_period_of_writing(recording->path);
    for (const struct clf_perf_header_file *file = header->files;
         file < header->files + header->file_count; file++) {
        const char *build_id = clf_profile_build_id(profile, file->path);
        struct clf_period unguarded = period;
        /* Without a build-id, nothing would show that it changed while perf was reading. */
        if (recording->is_fresh && !build_id)
            unguarded.until = INT64_MAX;
        if (clf_was_replaced(file->path, file->inode, unguarded) ||
            (file->build_id && build_id && strcmp(file->build_id, build_id) != 0))
            clf_profile_add_gap(profile, &(struct clf_symbol_gap){.object = file->path});
    }
}

static bool read_by_perf(const struct recording *recording, struct clf_profile *profile,
                         struct clf_error *error)
{
    const struct clf_perf_header_event *leader = leading_event(&recording->header, error);
    if (!leader)
        return false;
    describe_profile(&recording->header, leader, profile);
    struct clf_event_filter events = {0};
    bool ok = check_architecture(profile, error) &&
              choose_events(&recording->header, leader, &events, error) &&
              run_perf_script(recording, &events, profile, error) &&
              has_printed_stacks(recording, profile, error);
    if (ok)
        note_replaced_files(recording, profile);
    clf_intern_deinit(&events.names);
    return ok;
}

static bool read_stacks(const struct recording *recording, struct clf_profile *profile,
                        struct clf_recovery *recovery, struct clf_error *error)
{
    if (recording->header.events[0].is_ours || !clf_perf_is_installed())
        return clf_recover(recording->path, recording->name, recording->search, recovery, profile,
                           error);
    if (read_by_perf(recording, profile, error)) {
        struct clf_error ignored = {0}; /* the verdict is perf's, whatever we make of the file */
        clf_recover(recording->path, recording->name, recording->search, recovery, profile,
                    &ignored);
        if (profile->lost < recovery->lost)
            profile->lost = recovery->lost;
        return true;
    }
    /* Ubuntu's perf is a script, which fails if the running kernel's own perf is not installed.
     * That counts as none, as does one that cannot be started. */
    if (strcmp(error->code, "no_perf") != 0 && clf_perf_runs())
        return false;
    *error = (struct clf_error){0};
    clf_profile_deinit(profile);
    *profile = (struct clf_profile){0};
    return clf_recover(recording->path, recording->name, recording->search, recovery, profile,
                       error);
}

bool clf_load_recording(const char *name, bool is_fresh, const struct clf_search *search,
                        struct clf_profile *profile, struct clf_recovery *recovery,
                        struct clf_watch *watch, struct clf_error *error)
{
    char *path = seekable_path(name, error);
    struct recording recording = {.path = path,
                                  .is_fresh = is_fresh,
                                  .search = search,
                                  .name = strcmp(name, "-") == 0 ? "standard input" : name};
    bool ok = path && read_header(&recording, error);
    for (size_t i = 0; ok && i < recording.header.file_count; i++)
        clf_watch_add(watch, search->sysroot, recording.header.files[i].path);
    ok = ok && read_stacks(&recording, profile, recovery, error);
    clf_perf_header_deinit(&recording.header);
    free(path);
    /* A signal leaves the profile partial, whatever perf made of it. */
    if (clf_take_signal())
        return clf_fail(error, "interrupted", "interrupted while reading the recording");
    return ok;
}
