#include "cli/commands.h"

#include "base/memory.h"
#include "output/dump_json.h"
#include "output/json.h"
#include "profile/filter.h"

#include <limits.h>
#include <sys/stat.h>

static const char usage[] =
    "Usage: clearfiber dump [OPTION...] (PID | CORE [EXECUTABLE])\n"
    "\n"
    "Shows every fiber: what it waits for and since when, who spawned it, and its stack.\n"
    "Identical stacks are grouped, lock holders are named, and deadlocks are reported.\n"
    "A live process is paused while its stacks are copied. Nothing is written to it.\n"
    "\n"
    "  --json            write JSON\n"
    "  --sysroot DIR     look for the program and its libraries under DIR\n"
    "  --debug-dir DIR   also look for debug files there; may be repeated\n"
    "  EXECUTABLE        the core's program, if it is no longer where it ran\n"
    "\n"
    "Exit status: 0 done, deadlock or not; 2 could not be done, or only in part.\n"
    "\n"
    "Examples:\n"
    "  clearfiber dump $(pidof server) | less\n"
    "  clearfiber dump core.1234 ./server\n"
    "  clearfiber dump ./1234               a core whose name is a number\n"
    "  clearfiber dump --json 1234 | jq '.fibers[] | select(.waited_ns > 5e9)'\n";

struct options {
    bool json, help;
    pid_t pid;
    const char *core, *executable, *sysroot;
    struct clf_texts debug_directories;
};

/* If argv[*at] is that option, gives its value and moves on to it. */
static const char *take_directory(const char *option, char **argv, int *at, struct clf_error *error)
{
    const char *word = argv[*at], *end = word + strcspn(word, "=");
    struct stat status;
    if ((size_t)(end - word) != strlen(option) || strncmp(word, option, strlen(option)) != 0)
        return NULL;
    const char *value = *end ? end + 1 : argv[*at + 1] ? argv[++*at] : "";
    if (stat(value, &status) != 0 || !S_ISDIR(status.st_mode))
        clf_fail(error, "bad_usage", "%s takes a directory, which '%s' is not", option, value);
    return value;
}

/* Reads on after a mistake, to learn whether that is to be told in JSON. */
static bool parse(struct options *options, int argc, char **argv, struct clf_error *error)
{
    bool takes_options = true;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i], *directory;
        if (!takes_options || word[0] != '-') {
            if (options->executable)
                clf_fail(error, "bad_usage", "'%s' is one argument too many", word);
            *(options->core ? &options->executable : &options->core) = word;
        } else if (strcmp(word, "--") == 0) {
            takes_options = false;
        } else if (strcmp(word, "--json") == 0) {
            options->json = true;
        } else if ((directory = take_directory("--sysroot", argv, &i, error))) {
            options->sysroot = directory;
        } else if ((directory = take_directory("--debug-dir", argv, &i, error))) {
            clf_texts_add(&options->debug_directories, directory);
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            options->help = true;
        } else {
            clf_fail(error, "bad_usage", "unknown option '%s'; see `clearfiber dump --help`", word);
        }
    }
    if (error->code || options->help)
        return !error->code;
    if (!options->core || !*options->core)
        return clf_fail(error, "bad_usage", "dump takes a process id or a core file");
    if (options->core[strspn(options->core, "0123456789")])
        return true;
    long pid = strtol(options->core, NULL, 10);
    if (pid < 1 || pid > INT_MAX)
        return clf_fail(error, "bad_usage", "%s is not a process id", options->core);
    options->pid = (pid_t)pid;
    return !options->executable ||
           clf_fail(error, "bad_usage",
                    "an executable goes with a core file, not with a process id");
}

static void say(const char *prefix, const char *text)
{
    char *message = clf_format("%s: %s", prefix, text);
    clf_say(message);
    free(message);
}

static int run(const struct options *options, struct clf_error *error)
{
    struct clf_dump dump;
    int status = 2;
    struct clf_search search = {.sysroot = options->sysroot,
                                .debug_directories = options->debug_directories.items,
                                .debug_directory_count = options->debug_directories.count};
    if (clf_dump_init(&dump, options->pid, options->core, options->executable, search, error)) {
        if (options->json)
            clf_dump_write_json(&dump, stdout);
        else
            clf__census_write_text(&dump.census, stdout);
        fflush(stdout);
        for (uint32_t i = 0; i < dump.profile.warnings.count; i++)
            say("warning", dump.profile.warnings.entries[i].key);
        if (dump.census.damage)
            say("the dump is incomplete", dump.census.damage);
        else
            status = 0;
    }
    clf_dump_deinit(&dump);
    return status;
}

int clf_dump_command(int argc, char **argv)
{
    struct options options = {0};
    struct clf_error error = {0};
    int status = parse(&options, argc, argv, &error) ? 0 : 2;
    if (status == 0 && options.help)
        fputs(usage, stdout);
    else if (status == 0)
        status = run(&options, &error);
    if (error.code)
        clf_say(error.message);
    if (error.code && options.json) {
        json_t *failure =
            json_pack("{ssso}", "reason_code", error.code, "reason", clf_json_text(error.message));
        json_dumpf(failure, stdout, JSON_COMPACT);
        json_decref(failure);
        putchar('\n');
    }
    free(options.debug_directories.items);
    return status;
}
