/* `clearfiber dump`. The work is in dump/dump.c. */
#include "base/escape.h"
#include "base/say.h"
#include "cli/subject.h"
#include "output/dump_json.h"

/* Our own root speaks for itself, as the last frame of nearly every stack. */
static void write_other_roots(const struct clf_dump *dump)
{
    struct clf_intern told = {0};
    for (size_t i = 0; i < dump->census.group_count; i++) {
        struct clf_dump_root root = clf_dump_root_of(dump, dump->census.groups[i].members[0]);
        uint32_t known = told.count;
        if (root.kind == CLF_ROOT_NONE || root.kind == CLF_ROOT_FIBER ||
            clf_intern(&told, &root.name, sizeof(uintptr_t)) < known)
            continue;
        fputs("\nA stack starts in another library's root, ", stdout);
        clf_put_escaped(root.name->function ? root.name->function : "?", stdout);
        printf(": %s.\nThe fiber's own frames beyond it cannot be found.\n",
               clf_root_reason(root.kind));
    }
    clf_intern_deinit(&told);
}

static void write_dump(const struct clf_dump *dump, bool as_json)
{
    if (as_json) {
        clf_dump_write_json(dump, stdout);
    } else {
        clf__census_write_text(&dump->census, stdout);
        write_other_roots(dump);
    }
    fflush(stdout);
    for (uint32_t i = 0; i < dump->profile.warnings.count; i++)
        clf_say("warning: %s", (const char *)dump->profile.warnings.entries[i].key);
    if (dump->census.damage)
        clf_say("the dump is incomplete: %s", dump->census.damage);
}

static void write_failure(const struct clf_options *options, const struct clf_error *error)
{
    if (options->json)
        clf_dump_write_json_failure(error, stdout);
}

static int run(struct clf_options *options, struct clf_error *error)
{
    struct clf_subject target;
    if (!clf_choose_subject(&options->operands, "dump takes a process id or a core file", &target,
                            error))
        return CLF_EXIT_FAILED;
    struct clf_dump dump;
    bool is_made = clf_dump_init(&dump, target.pid, target.file, target.executable,
                                 options->analysis.search, options->by_worker, error);
    if (is_made && !options->json && !options->analysis.view.full_names)
        clf_dump_shorten_names(&dump);
    if (is_made)
        write_dump(&dump, options->json);
    int status = is_made && !dump.census.damage ? 0 : CLF_EXIT_FAILED;
    clf_dump_deinit(&dump);
    return status;
}

const struct clf_command clf_dump_command = {
    .id = CLF_DUMP,
    .name = "dump",
    .summary = "show every fiber of a process or a core file",
    .help_before_options =
        "Usage: clearfiber dump [OPTION...] (PID | CORE [EXECUTABLE])\n"
        "\n"
        "Shows every fiber: what it waits for and since when, who spawned it, and its stack.\n"
        "Identical stacks are grouped, lock holders are named, and deadlocks are reported.\n"
        "A live process is paused while its stacks are copied. Nothing is written to it.\n"
        "\n",
    .help_after_options =
        "  EXECUTABLE            the core's program, if it is no longer where it ran\n"
        "\n"
        "Exit status: 0 done, deadlock or not; 2 could not be done, or only in part.\n"
        "\n"
        "Examples:\n"
        "  clearfiber dump $(pidof server) | less\n"
        "  clearfiber dump --by-worker 1234     which worker is overloaded, or held\n"
        "  clearfiber dump core.1234 ./server\n"
        "  clearfiber dump ./1234               a core whose name is a number\n"
        "  clearfiber dump --json 1234 | jq '.fibers[] | select(.waited_ns > 5e9)'\n",
    .operands = CLF_FILES,
    .admit_operand = clf_admit_subject,
    .run = run,
    .write_failure = write_failure,
};
