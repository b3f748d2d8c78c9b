/* Every option of every command, in the order of their help. A new option is one row here, and
 * an entry in its man page and in completion.bash, which tests/install/options_test.sh demands.
 * An option whose meaning, range or default differs between commands has a row for each.
 *
 * A name may be abbreviated. Give a new row its `since`, so that it takes no abbreviation from an
 * older one: `--f` then still means --frequency after a --fast is added. For the same reason, a new
 * name must not be the beginning of an older one. */
#include "cli/option_table.h"

#include "base/memory.h"

#include <limits.h>

#define MEMBER(path) (((struct clf_options *)NULL)->path)
#define FIELD(path)                                                            \
    .offset = offsetof(struct clf_options, path), .size = sizeof MEMBER(path), \
    .is_list = _Generic(MEMBER(path), struct clf_texts                         \
                        : true, default                                        \
                        : false)
#define RANGE(from, to) .least = (from), .most = (to)

#define FLAG(path) .kind = CLF_VALUE_NONE, FIELD(path)
#define TEXT(path) .kind = CLF_VALUE_TEXT, FIELD(path)
#define EXISTING_FILE(path) .kind = CLF_VALUE_FILE, FIELD(path)
#define DIRECTORY(path) .kind = CLF_VALUE_DIRECTORY, FIELD(path)
#define DIGITS(path, from, to) .kind = CLF_VALUE_DIGITS, FIELD(path), RANGE(from, to)
#define WHOLE(path, from, to) .kind = CLF_VALUE_WHOLE, FIELD(path), RANGE(from, to)
#define PIDS(path) .kind = CLF_VALUE_PIDS, FIELD(path), RANGE(1, INT_MAX)
#define NUMBER(path, from, to) .kind = CLF_VALUE_NUMBER, FIELD(path), RANGE(from, to)
#define PERCENT(path) NUMBER(path, 0, 100), .unit = "%"
#define CHOICE(path, words) .kind = CLF_VALUE_CHOICE, FIELD(path), .choices = (words)
#define PATTERN(path) .kind = CLF_VALUE_PATTERN, FIELD(path)
#define TIME_RANGE(path) .kind = CLF_VALUE_TIME_RANGE, FIELD(path), RANGE(0, 1e9)

#define VIEWS (CLF_REPORT | CLF_DIFF)
#define LARGEST_STACK_COPY 65528 /* the kernel's limit */

_Static_assert(CLF_MODE_FP == 0 && CLF_MODE_DWARF == 1 && CLF_MODE_ANY == 2,
               "--call-graph lists the modes in this order");

/* clang-format off */
const struct clf_option clf_option_table[] = {
    {0, "help", NULL, NULL, 'h', .unlisted = UINT_MAX, FLAG(help)},

    {CLF_CHECK, .help = "Judging:"},
    {CLF_CHECK, "tolerance", "PERCENT", "share of broken stacks that still passes (default 1)",
     PERCENT(policy.tolerance), .initial = "1"},
    {CLF_CHECK, "strict", NULL, "also count losses in system libraries and compiler epilogues",
     FLAG(policy.strict)},
    {CLF_CHECK, "root", "NAME", "accept this function as a stack's start; may be repeated",
     TEXT(roots)},
    {CLF_CHECK, "min-samples", "N", "fewest samples to judge by (default 50)",
     DIGITS(policy.min_samples, 1, INT_MAX), .initial = "50"},
    {CLF_CHECK, "min-complete", "PERCENT",
     "fail if fewer stacks are complete, whatever broke them (default 0)",
     PERCENT(policy.min_complete), .initial = "0", .since = 1},
    {CLF_CHECK, "max-lost", "PERCENT", "share of lost samples that still passes (default 100)",
     PERCENT(policy.max_lost), .initial = "100"},
    {CLF_CHECK, "json", NULL, "print the result as JSON",
     FLAG(json)},
    {CLF_CHECK, "sysroot", "DIR", "look for the recorded paths under DIR",
     DIRECTORY(analysis.search.sysroot), .since = 1},
    {CLF_CHECK, "debug-dir", "DIR", "also look there for objects and debug files; may be repeated",
     DIRECTORY(debug_directories), .since = 1},

    {CLF_CHECK, .help = "\nRecording:"},
    {CLF_CHECK, "call-graph", "MODE", "fp, dwarf or both (the default, which runs COMMAND twice)",
     CHOICE(mode, "fp dwarf both"), .expected = "fp, dwarf or both"},
    {CLF_CHECK, "pid", "PID", "attach to a running process", 'p',
     DIGITS(pid, 1, INT_MAX)},
    {CLF_CHECK, "duration", "SECONDS", "end each recording after this long (default with -p: 5)",
     NUMBER(record.duration, 0.001, 1e6), .unit = "s", .is_for_recording = true},
    {CLF_CHECK, "frequency", "HZ", "samples a second (default 997)",
     DIGITS(record.frequency, 1, 100000), .initial = "997", .is_for_recording = true},
    {CLF_CHECK, "stack-size", "BYTES", "stack that each DWARF sample copies (default 8192)",
     DIGITS(record.stack_size, 8, LARGEST_STACK_COPY), .initial = "8192", .is_for_recording = true},
    {CLF_CHECK, "keep", "DIR", "keep the recordings as DIR/fp.data and DIR/dwarf.data",
     TEXT(keep), .is_for_recording = true},
    {CLF_CHECK, "fix-stacks", NULL,
     "preload libclearfiber-context, which mends Boost.Context and ucontext",
     FLAG(fixes_stacks), .is_for_recording = true, .since = 1},

    {CLF_RECORD, "output", "FILE", "default: perf.data; an older one becomes FILE.old", 'o',
     TEXT(output), .initial = "perf.data"},
    {CLF_RECORD, "pid", "PID[,PID]",
     "attach to these and their children until they end, or Ctrl-C, and leave\n"
     "them running; may be repeated", 'p',
     PIDS(record.pids)},
    {CLF_RECORD, "all-cpus", NULL, "record every process, until COMMAND ends or Ctrl-C", 'a',
     FLAG(record.all_cpus), .since = 1},
    {CLF_RECORD, "off-cpu", NULL, "also record the time that threads sleep, as the event off-cpu",
     FLAG(record.off_cpu), .since = 1},
    {CLF_RECORD, "waits", NULL, "record what fibers wait for, as pprof, and not what runs",
     FLAG(record.waits), .since = 1},
    {CLF_RECORD, "duration", "SECONDS",
     "end then; a command gets SIGTERM, and SIGKILL 3 seconds later",
     NUMBER(record.duration, 0.001, 1e7)},
    {CLF_RECORD, "event", "NAME", "default: cycles, or cpu-clock without counters; may be repeated",
     TEXT(record.events)},
    {CLF_RECORD, "frequency", "HZ", "samples a second (default 997)",
     WHOLE(record.frequency, 1, 1e6), .initial = "997"},
    {CLF_RECORD, "call-graph", "MODE",
     "fp or dwarf: record with stock perf in that mode instead",
     CHOICE(mode, "fp dwarf"), .expected = "fp or dwarf"},
    {CLF_RECORD, "stack-size", "BYTES", "stack that each sample copies, to unwind it (default 32768)",
     WHOLE(record.stack_size, 8, LARGEST_STACK_COPY), .initial = "32768"},
    {CLF_RECORD, "fix-stacks", NULL,
     "preload libclearfiber-context, which mends Boost.Context and ucontext",
     FLAG(fixes_stacks), .since = 1},

    {VIEWS, .help = "Output:"},
    {VIEWS, "output", "OUT", "replaced only once it is complete; its extension chooses the format",
     'o', TEXT(output)},
    {CLF_REPORT, "format", "FORMAT", "text, json, folded, svg, html, callgrind, dot or pprof",
     TEXT(format)},
    {CLF_DIFF, "format", "FORMAT", "text, json, html, or svg: a red-and-blue flame graph",
     TEXT(format)},
    {CLF_REPORT, "tree", NULL, "text: top-down, in place of the flat table",
     FLAG(layout.as_tree), .unlisted = CLF_DIFF},
    {CLF_REPORT, "calls", "FUNCTION", "text: that function's callers and callees",
     TEXT(layout.function), .unlisted = CLF_DIFF},
    {CLF_REPORT, "source", "FUNCTION", "text: that function's source, with the cost of each line",
     TEXT(layout.source_of), .since = 1},
    {CLF_REPORT, "no-source", NULL, "html: leave the hot functions' source out of the page",
     FLAG(layout.without_source), .since = 1},
    {VIEWS, "limit", "N", "text: rows of the flat table (default 50; 0 is all)",
     DIGITS(layout.limit, 0, UINT32_MAX), .initial = "50"},
    {VIEWS, "full-names", NULL, "do not shorten C++ and Rust names, nor cut any line to fit",
     FLAG(analysis.view.full_names), .since = 1},
    {VIEWS, "notes", NULL, "show every note in full, such as where symbols were sought",
     FLAG(analysis.view.whole_notes), .since = 1},
    {CLF_REPORT, "node-threshold", "PCT", "tree and dot: leave out smaller functions (default 0.5)",
     PERCENT(layout.node_threshold), .initial = "0.5", .unlisted = CLF_DIFF},
    {CLF_REPORT, "edge-threshold", "PCT", "dot: leave out smaller calls (default 0.1)",
     PERCENT(layout.edge_threshold), .initial = "0.1", .unlisted = CLF_DIFF},
    {CLF_REPORT, "title", "TEXT", "default: the file's name",
     TEXT(layout.title), .unlisted = CLF_DIFF},
    {CLF_DIFF, "fail-above", "POINTS",
     "exit with 1 if a share grew by more, and beyond the noise",
     PERCENT(fail_above), .unlisted = CLF_REPORT},

    {VIEWS, .help = "\nChoosing samples (each of the lists may be repeated):"},
    {VIEWS, "event", "NAME", "default: the first that has samples, on every kind of core",
     TEXT(analysis.event)},
    {VIEWS, "weight", "period|samples",
     "weigh each sample by its period (the default), or count it as 1",
     CHOICE(analysis.view.counts_samples, "period samples")},
    {VIEWS, "pid", "PID", "keep only the samples of that process",
     DIGITS(analysis.view.filter.pids, 0, INT32_MAX)},
    {VIEWS, "thread", "TID|NAME", "keep only the samples of that thread",
     TEXT(analysis.view.filter.threads)},
    {VIEWS, "label", "TEXT", "keep only the samples of fibers with that label",
     TEXT(analysis.view.filter.labels)},
    {VIEWS, "time", "FROM,UNTIL", "seconds after the first sample; either may be left out",
     TIME_RANGE(analysis.reading)},
    {VIEWS, "focus", "REGEX", "keep only samples with such a function on their stack",
     PATTERN(analysis.view.filter.focus)},
    {VIEWS, "ignore", "REGEX", "drop those samples",
     PATTERN(analysis.view.filter.ignore)},

    {VIEWS, .help = "\nShaping stacks:"},
    {VIEWS, "by", "WHAT", "function (the default), line, file, object, thread or label",
     CHOICE(analysis.view.by, "function line file object thread label")},
    {VIEWS, "threads", NULL, "put each stack under its thread",
     FLAG(analysis.view.threads_are_roots)},
    {VIEWS, "hide", "OBJECT",
     "leave out the frames of objects whose file name contains this, up to\n"
     "the end of a word: libc names libc.so.6, but not libcrypto.so",
     TEXT(analysis.view.filter.hidden)},
    {VIEWS, "collapse", "OBJECT", "show each run of such frames as one",
     TEXT(analysis.view.filter.collapsed)},
    {VIEWS, "no-kernel", NULL, "leave out kernel frames; their samples go to the user's code",
     FLAG(analysis.view.filter.without_kernel)},
    {VIEWS, "no-inline", NULL, "leave out inlined functions",
     FLAG(analysis.view.filter.without_inlines)},
    {VIEWS, "root", "NAME", "accept this function as a stack's start; may be repeated",
     TEXT(roots), .since = 1},

    {VIEWS, .help = "\nFinding symbols:"},
    {VIEWS, "sysroot", "DIR", "look for the recorded paths under DIR",
     DIRECTORY(analysis.search.sysroot)},
    {VIEWS, "debug-dir", "DIR", "also look there for objects and debug files; may be repeated",
     DIRECTORY(debug_directories)},
    {CLF_REPORT, "source-map", "OLD=NEW",
     "look under NEW for the source that was built under OLD; may be repeated",
     TEXT(source_maps), .since = 1},
    {VIEWS, "kallsyms", "FILE", "the recorded kernel's symbols",
     EXISTING_FILE(analysis.search.kallsyms)},
    {VIEWS, "debuginfod", NULL, "ask $DEBUGINFOD_URLS; nothing else uses the network",
     FLAG(analysis.search.debuginfod)},

    {CLF_DUMP, "json", NULL, "write JSON",
     FLAG(json)},
    {CLF_DUMP, "by-worker", NULL, "group the fibers by worker first",
     FLAG(by_worker), .since = 1},
    {CLF_DUMP, "full-names", NULL, "text: do not shorten C++ and Rust names",
     FLAG(analysis.view.full_names), .since = 1},
    {CLF_DUMP, "sysroot", "DIR", "look for the program and its libraries under DIR",
     DIRECTORY(analysis.search.sysroot)},
    {CLF_DUMP, "debug-dir", "DIR", "also look for debug files there; may be repeated",
     DIRECTORY(debug_directories)},

    {CLF_TRACE, "duration", "SECONDS",
     "watch the process for so long (default: take what its recorder holds,\n"
     "or if that is off, watch for 5)",
     NUMBER(record.duration, 0.001, 1e6), .unit = "s", .since = 1},
    {CLF_TRACE, "slow", "MS", "the shortest delay to explain (default 10)",
     NUMBER(slow, 0.001, 1e9), .unit = "ms", .initial = "10", .since = 1},
    {CLF_TRACE, "output", "OUT", "replaced only once it is complete; OUT.json is a timeline", 'o',
     TEXT(output), .since = 1},
    {CLF_TRACE, "format", "FORMAT", "text, or json: the Trace Event format",
     TEXT(format), .since = 1},
    {CLF_TRACE, "limit", "N", "text: causes, delays and labels to list (default 10; 0 is all)",
     DIGITS(layout.limit, 0, UINT32_MAX), .initial = "10", .since = 1},
    {CLF_TRACE, "full-names", NULL, "do not shorten or cut names and labels",
     FLAG(analysis.view.full_names), .since = 1},
    {CLF_TRACE, "sysroot", "DIR", "look for the program and its libraries under DIR",
     DIRECTORY(analysis.search.sysroot), .since = 1},
    {CLF_TRACE, "debug-dir", "DIR", "also look for debug files there; may be repeated",
     DIRECTORY(debug_directories), .since = 1},
};
/* clang-format on */

const size_t clf_option_count = CLF_COUNT_OF(clf_option_table);
