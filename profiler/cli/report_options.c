#include "cli/report_options.h"

#include "base/memory.h"
#include "output/output_file.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char clf_shared_options_help[] =
    "Choosing samples (each of the lists may be repeated):\n"
    "  --event NAME          default: the first that has samples; events are never added up\n"
    "  --weight period|samples\n"
    "                        weigh each sample by its period (the default), or count it as 1\n"
    "  --pid PID, --thread TID|NAME, --label TEXT\n"
    "  --time FROM,UNTIL     seconds after the first sample; either may be left out\n"
    "  --focus REGEX         keep only samples with such a function on their stack\n"
    "  --ignore REGEX        drop those samples\n"
    "\n"
    "Shaping stacks:\n"
    "  --by WHAT             function (the default), line, file, object, thread or label\n"
    "  --threads             put each stack under its thread\n"
    "  --hide OBJECT         leave out the frames of objects whose file name contains this, up to\n"
    "                        the end of a word: libc names libc.so.6, but not libcrypto.so\n"
    "  --collapse OBJECT     show each run of such frames as one\n"
    "  --no-kernel           leave out kernel frames; their samples go to the user's code\n"
    "  --no-inline           leave out inlined functions\n"
    "\n"
    "Finding symbols:\n"
    "  --sysroot DIR         look for the recorded paths under DIR\n"
    "  --debug-dir DIR       also look there for objects and debug files; may be repeated\n"
    "  --kallsyms FILE       the recorded kernel's symbols\n"
    "  --debuginfod          ask $DEBUGINFOD_URLS; nothing else uses the network\n";

enum {
    POSITIONAL = 1,
    FORMAT = 256,
    EVENT,
    WEIGHT,
    PID,
    THREAD,
    LABEL,
    TIME,
    FOCUS,
    IGNORE,
    BY,
    THREADS,
    HIDE,
    COLLAPSE,
    NO_KERNEL,
    NO_INLINE,
    SYSROOT,
    DEBUG_DIR,
    KALLSYMS,
    DEBUGINFOD,
    LIMIT,
    TITLE,
    TREE,
    CALLS,
    NODE_THRESHOLD,
    EDGE_THRESHOLD,
    FAIL_ABOVE,
};

#define VALUE(name, code)                   \
    {                                       \
        name, required_argument, NULL, code \
    }
#define FLAG(name, code)              \
    {                                 \
        name, no_argument, NULL, code \
    }

static const struct option long_options[] = {
    FLAG("help", 'h'),
    VALUE("output", 'o'),
    VALUE("format", FORMAT),
    VALUE("event", EVENT),
    VALUE("weight", WEIGHT),
    VALUE("pid", PID),
    VALUE("thread", THREAD),
    VALUE("label", LABEL),
    VALUE("time", TIME),
    VALUE("focus", FOCUS),
    VALUE("ignore", IGNORE),
    VALUE("by", BY),
    FLAG("threads", THREADS),
    VALUE("hide", HIDE),
    VALUE("collapse", COLLAPSE),
    FLAG("no-kernel", NO_KERNEL),
    FLAG("no-inline", NO_INLINE),
    VALUE("sysroot", SYSROOT),
    VALUE("debug-dir", DEBUG_DIR),
    VALUE("kallsyms", KALLSYMS),
    FLAG("debuginfod", DEBUGINFOD),
    VALUE("limit", LIMIT),
    VALUE("title", TITLE),
    FLAG("tree", TREE),
    VALUE("calls", CALLS),
    VALUE("node-threshold", NODE_THRESHOLD),
    VALUE("edge-threshold", EDGE_THRESHOLD),
    VALUE("fail-above", FAIL_ABOVE),
    {0},
};

/* One option as it was given. */
struct given {
    const char *name, *value;
    struct clf_error *error;
};

static double number(struct given given, double most)
{
    char *end;
    double value = strtod(given.value, &end);
    if (end != given.value && (!*end || (most == 100 && strcmp(end, "%") == 0)) && value >= 0 &&
        value <= most)
        return value;
    clf_fail(given.error, "bad_usage", "--%s takes a number from 0 to %.0f, not '%.100s'",
             given.name, most, given.value);
    return 0;
}

static uint32_t whole_number(struct given given, uint32_t most)
{
    char *end;
    unsigned long long value = strtoull(given.value, &end, 10);
    if (*given.value >= '0' && *given.value <= '9' && !*end && value <= most)
        return (uint32_t)value;
    clf_fail(given.error, "bad_usage", "--%s takes a whole number from 0 to %u, not '%.100s'",
             given.name, most, given.value);
    return 0;
}

/* Whether `word` is among the words of `list`, or with `as_ending`, ends with a dot and one of
 * them. */
static int word_index(const char *list, const char *word, bool as_ending)
{
    for (int index = 0; *list; index++) {
        size_t length = strcspn(list, " "), before = strlen(word) - length;
        if (strlen(word) >= length && strncmp(word + before, list, length) == 0 &&
            (as_ending ? before > 0 && word[before - 1] == '.' : before == 0))
            return index;
        list += length + (list[length] == ' ');
    }
    return -1;
}

static int choice(struct given given, const char *choices)
{
    int index = word_index(choices, given.value, false);
    if (index < 0)
        clf_fail(given.error, "bad_usage", "--%s takes one of: %s; not '%.100s'", given.name,
                 choices, given.value);
    return index < 0 ? 0 : index;
}

static const char *existing(struct given given, bool is_directory)
{
    struct stat status;
    if (stat(given.value, &status) != 0 || S_ISDIR(status.st_mode) != is_directory)
        clf_fail(given.error, "bad_usage", "--%s takes a %s, and '%.500s' is not one", given.name,
                 is_directory ? "directory" : "file", given.value);
    return given.value;
}

static void read_time_range(struct given given, struct clf_reading *reading)
{
    char *from = clf_format("%s", given.value), *until = strchr(from, ',');
    if (until)
        *until++ = '\0';
    reading->by_time = true;
    reading->from =
        *from ? (uint64_t)(1e9 * number((struct given){given.name, from, given.error}, 1e9) + 0.5)
              : 0;
    reading->until =
        until && *until
            ? (uint64_t)(1e9 * number((struct given){given.name, until, given.error}, 1e9) + 0.5)
            : UINT64_MAX;
    if (!until || reading->until <= reading->from)
        clf_fail(given.error, "bad_usage",
                 "--time takes FROM,UNTIL in seconds, such as 2,5.5; not '%.100s'", given.value);
    free(from);
}

static bool apply_to_view(struct clf_view_options *view, int code, struct given given)
{
    struct clf_filter *filter = &view->filter;
    struct clf_texts *list = code == PID        ? &filter->pids
                             : code == THREAD   ? &filter->threads
                             : code == LABEL    ? &filter->labels
                             : code == HIDE     ? &filter->hidden
                             : code == COLLAPSE ? &filter->collapsed
                                                : NULL;
    if (code == PID)
        whole_number(given, INT32_MAX);
    if (list)
        clf_texts_add(list, given.value);
    else if (code == FOCUS || code == IGNORE)
        clf_patterns_add(code == FOCUS ? &filter->focus : &filter->ignore, given.value,
                         given.error);
    else if (code == WEIGHT)
        view->counts_samples = choice(given, "period samples");
    else if (code == BY)
        view->by = (enum clf_grouping)choice(given, "function line file object thread label");
    else if (code == THREADS)
        view->threads_are_roots = true;
    else if (code == NO_KERNEL)
        filter->without_kernel = true;
    else if (code == NO_INLINE)
        filter->without_inlines = true;
    else
        return false;
    return true;
}

static bool apply_to_layout(struct clf_layout *layout, int code, struct given given)
{
    if (code == LIMIT)
        layout->limit = whole_number(given, UINT32_MAX);
    else if (code == TITLE)
        layout->title = given.value;
    else if (code == TREE)
        layout->as_tree = true;
    else if (code == CALLS)
        layout->function = given.value;
    else if (code == NODE_THRESHOLD)
        layout->node_threshold = number(given, 100);
    else if (code == EDGE_THRESHOLD)
        layout->edge_threshold = number(given, 100);
    else
        return false;
    return true;
}

static void apply(struct clf_report_options *options, int code, struct given given)
{
    if (apply_to_view(&options->view, code, given) ||
        apply_to_layout(&options->layout, code, given))
        return;
    if (code == POSITIONAL)
        clf_texts_add(&options->files, given.value);
    else if (code == 'h')
        options->help = true;
    else if (code == 'o')
        options->output = given.value;
    else if (code == FORMAT)
        options->format = given.value;
    else if (code == EVENT)
        options->event = given.value;
    else if (code == TIME)
        read_time_range(given, &options->reading);
    else if (code == SYSROOT)
        options->search.sysroot = existing(given, true);
    else if (code == DEBUG_DIR)
        clf_texts_add(&options->debug_directories, existing(given, true));
    else if (code == KALLSYMS)
        options->search.kallsyms = existing(given, false);
    else if (code == DEBUGINFOD)
        options->search.debuginfod = true;
    else if (code == FAIL_ABOVE)
        options->fail_above = number(given, 100);
}

bool clf_report_options_init(struct clf_report_options *options, int argc, char **argv,
                             struct clf_error *error)
{
    *options = (struct clf_report_options){
        .layout = {.limit = 50, .node_threshold = 0.5, .edge_threshold = 0.1}, .fail_above = -1};
    for (int code, index = 0;
         !error->code && (code = getopt_long(argc, argv, "-:ho:", long_options, &index)) != -1;) {
        /* In a cluster of short options, optind has not moved on yet. */
        if (code == '?' && optopt > 0 && optopt < FORMAT && optopt != 'h')
            return clf_fail(error, "bad_usage", "unknown option '-%c'; see `clearfiber %s --help`",
                            optopt, argv[0]);
        if (code == '?' || code == ':')
            return clf_fail(error, "bad_usage", "%s '%.100s'; see `clearfiber %s --help`",
                            code == '?' ? "unknown option" : "a value must follow",
                            argv[optind - 1], argv[0]);
        apply(options, code, (struct given){long_options[index].name, optarg ? optarg : "", error});
    }
    while (optind < argc)
        clf_texts_add(&options->files, argv[optind++]);
    options->search.debug_directories = options->debug_directories.items;
    options->search.debug_directory_count = options->debug_directories.count;
    return !error->code;
}

void clf_report_options_deinit(struct clf_report_options *options)
{
    free(options->files.items);
    free(options->debug_directories.items);
    clf_filter_deinit(&options->view.filter);
}

static bool is_special_file(const char *path)
{
    struct stat status;
    return clf_is_standard_output(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

int clf_choose_format(const struct clf_report_options *options, const char *const *formats,
                      size_t count, struct clf_error *error)
{
    const char *output = options->output;
    if (!options->format && !output)
        return 0;
    /* KCachegrind lists only the files that are named so. */
    if (!options->format &&
        strncmp(basename(output), "callgrind.out", strlen("callgrind.out")) == 0)
        output = ".callgrind";
    char names[128] = "";
    for (size_t i = 0; i < count; i++) {
        if (options->format ? word_index(formats[i], options->format, false) == 0
                            : word_index(formats[i], output, true) >= 0)
            return (int)i;
        snprintf(names + strlen(names), sizeof names - strlen(names), " %.*s",
                 (int)strcspn(formats[i], " "), formats[i]);
    }
    if (!options->format && is_special_file(options->output))
        return 0;
    if (options->format)
        clf_fail(error, "bad_usage", "--format takes one of:%s; not '%.100s'", names,
                 options->format);
    else
        clf_fail(error, "bad_usage",
                 "the name '%.500s' tells no format; add --format, with one of:%s", options->output,
                 names);
    return -1;
}
