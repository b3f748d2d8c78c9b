#include "check/load.h"

#include "base/memory.h"
#include "check/perf_header.h"
#include "check/perf_script.h"
#include "record/perf_process.h"
#include "record/scratch.h"
#include "record/stop_signals.h"
#include "symbols/machine.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    DEFAULT_MAX_DEPTH = 127,
    PIPE_HEADER_SIZE = 16,
};

/* The start of a perf.data file; in pipe mode only the first two fields exist. */
struct file_header {
    char magic[8];
    uint64_t size, attr_size, attrs_offset, attrs_size, data_offset, data_size;
};

/* perf reads a cut or unfinished file as far as it can, and may not say so. */
static bool check_header(const char *path, const char *name, struct clf_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return clf_fail(error, "bad_input", "cannot read %s: %s", name, strerror(errno));
    struct file_header header = {0};
    struct stat status = {0};
    size_t got = fread(&header, 1, sizeof header, file);
    fstat(fileno(file), &status);
    fclose(file);

    uint64_t size = (uint64_t)status.st_size;
    if (got == 0)
        return clf_fail(error, "bad_input", "%s is empty", name);
    if (memcmp(header.magic, "PERFILE2", sizeof header.magic) != 0)
        return clf_fail(error, "bad_input",
                        "%s is not a perf.data file; the check needs what `perf record` wrote, "
                        "not text or an archive made from it. To run a program, put -- before it",
                        name);
    if (header.size == PIPE_HEADER_SIZE)
        return true;
    if (got < sizeof header || header.data_offset > size ||
        header.data_size > size - header.data_offset)
        return clf_fail(error, "bad_input", "%s is cut short", name);
    return header.data_size > 0 ||
           clf_fail(error, "bad_input", "%s is unfinished: perf was killed, or is still recording",
                    name);
}

/* perf reads the recording several times, so a stream is copied to a file first. */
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

/* `perf script` stops at this depth too. */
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

static struct clf_arguments reading(const char *words, const char *path)
{
    struct clf_arguments arguments = {0};
    clf_arguments_add_words(&arguments, words);
    clf_arguments_add(&arguments, "--force"); /* the file may be another user's */
    clf_arguments_add(&arguments, "--input=%s", path);
    return arguments;
}

static bool unreadable(const char *name, const char *complaint, struct clf_error *error)
{
    bool unknown_format = strstr(complaint, "incompatible file format") ||
                          strstr(complaint, "failed to process type");
    return clf_fail(error, "bad_input", "perf cannot read %s: %s%s", name, complaint,
                    unknown_format ? "; the file is damaged, or needs a newer perf" : "");
}

static bool read_events(const char *path, const char *name, struct clf_profile *profile,
                        struct clf_intern *events, struct clf_error *error)
{
    bool ok;
    struct clf_arguments arguments = reading("evlist -v", path);
    char *text = clf_perf_capture(&arguments, &ok, error);
    if (!text)
        return false;
    ok = ok ? clf_read_perf_events(text, profile, events, error) : unreadable(name, text, error);
    free(text);
    return ok;
}

/* For the parts that a recording may lack, so that perf's failure is none of ours. */
static bool read_optional(const char *words, const char *path,
                          void (*reader)(char *, struct clf_profile *), struct clf_profile *profile,
                          struct clf_error *error)
{
    bool succeeded;
    struct clf_arguments arguments = reading(words, path);
    char *text = clf_perf_capture(&arguments, &succeeded, error);
    if (!text)
        return false;
    reader(text, profile);
    free(text);
    return true;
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

static bool perf_has_dsoff(struct clf_error *error)
{
    bool succeeded;
    struct clf_arguments arguments = {0};
    clf_arguments_add_words(&arguments, "script -h");
    char *help = clf_perf_capture(&arguments, &succeeded, error);
    bool found = help && strstr(help, "dsoff");
    free(help);
    return found;
}

static bool read_samples(const char *path, const char *name, const struct clf_intern *events,
                         struct clf_profile *profile, struct clf_error *error)
{
    struct clf_arguments arguments =
        reading("script -v --no-inline --show-lost-events --show-task-events", path);
    clf_arguments_add(&arguments, "--fields=%s%s", CLF_PERF_SCRIPT_FIELDS,
                      perf_has_dsoff(error) ? ",dsoff" : "");
    pid_t pid;
    FILE *stream = clf_perf_open(&arguments, &pid, error);
    if (!stream)
        return false;
    char *complaint = clf_read_perf_script(stream, events, profile);
    bool ok = clf_perf_close(stream, pid) == 0 || unreadable(name, complaint, error);
    free(complaint);
    return ok;
}

static bool read_by_perf(const char *path, const char *name, struct clf_profile *profile,
                         struct clf_error *error)
{
    struct clf_intern events = {0};
    profile->max_depth = system_max_depth();
    bool ok =
        read_events(path, name, profile, &events, error) &&
        read_optional("script --header-only", path, clf_read_perf_architecture, profile, error) &&
        check_architecture(profile, error) &&
        read_optional("buildid-list", path, clf_read_perf_build_ids, profile, error) &&
        read_samples(path, name, &events, profile, error);
    clf_intern_deinit(&events);
    return ok;
}

static bool read_both_ways(const char *path, const char *name, struct clf_profile *profile,
                           struct clf_recovery *recovery, struct clf_error *error)
{
    if (read_by_perf(path, name, profile, error)) {
        struct clf_error ignored = {0}; /* the verdict is perf's, whatever we make of the file */
        clf_recover(path, name, recovery, NULL, &ignored);
        if (profile->lost < recovery->lost)
            profile->lost = recovery->lost;
        return true;
    }
    if (strcmp(error->code, "no_perf") != 0)
        return false;
    *error = (struct clf_error){0};
    return clf_recover(path, name, recovery, profile, error);
}

bool clf_load_recording(const char *name, struct clf_profile *profile,
                        struct clf_recovery *recovery, struct clf_error *error)
{
    char *path = seekable_path(name, error);
    if (strcmp(name, "-") == 0)
        name = "standard input";
    bool ok = path && check_header(path, name, error) &&
              read_both_ways(path, name, profile, recovery, error);
    free(path);
    /* A signal leaves the profile partial, whatever perf made of it. */
    if (clf_take_signal())
        return clf_fail(error, "interrupted", "interrupted while reading the recording");
    return ok;
}
