/* `clearfiber record`: stock perf, with settings that suit this machine and this program. */
#include "base/escape.h"
#include "cli/commands.h"
#include "record/preload.h"
#include "record/process.h"
#include "record/record.h"
#include "symbols/cfi.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: clearfiber record [OPTIONS] (-p PID | -- COMMAND...)\n"
    "\n"
    "Runs `perf record` with settings that suit this machine and program, and says what they are.\n"
    "Where perf is missing or forbidden, it preloads the in-process sampler into COMMAND instead.\n"
    "Sets CLEARFIBER_PERF_MAP=1, which shows fibers' labels, unless that is set already.\n"
    "\n"
    "  -o, --output FILE     default: perf.data; an older one becomes FILE.old\n"
    "  -p, --pid PID         attach until it ends, or Ctrl-C, and leave it running\n"
    "  --duration SECONDS    end then; a command gets SIGTERM, and SIGKILL 3 seconds later\n"
    "  --event NAME          default: cycles, or cpu-clock without hardware counters\n"
    "  --frequency HZ        samples a second (default 997)\n"
    "  --call-graph MODE     default: fp if the program and libc keep frame pointers, else dwarf\n"
    "  --stack-size BYTES    stack that each DWARF sample copies (default 32768)\n"
    "\n"
    "Signals are passed on to COMMAND, and its exit status is ours: 128 plus the signal's number\n"
    "if one ended it, 0 if --duration or Ctrl-C did, and 2 if nothing could be recorded.\n"
    "\n"
    "Examples:\n"
    "  clearfiber record -- ./server --requests 100000\n"
    "  clearfiber record --duration 10 -p 4242 && clearfiber report -o flame.html\n";

struct request {
    struct clf_record_options record;
    const char *output;
    const char *mode; /* NULL: to be chosen */
    bool help;
};

static double number(const char *option, double least, double most, struct clf_error *error)
{
    char *end;
    double value = strtod(optarg, &end);
    if (end != optarg && !*end && value >= least && value <= most &&
        (least < 1 || value == (double)(long)value))
        return value;
    clf_fail(error, "bad_usage", "--%s takes a number from %.10g to %.10g, not '%.100s'", option,
             least, most, optarg);
    return least;
}

static bool read_options(struct request *request, int argc, char **argv, struct clf_error *error)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"pid", required_argument, NULL, 'p'},
                                            {"duration", required_argument, NULL, 'd'},
                                            {"event", required_argument, NULL, 'e'},
                                            {"frequency", required_argument, NULL, 'f'},
                                            {"call-graph", required_argument, NULL, 'g'},
                                            {"stack-size", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct clf_record_options *record = &request->record;
    for (int code;
         !error->code && (code = getopt_long(argc, argv, "+:ho:p:", options, NULL)) != -1;) {
        if (code == 'o')
            request->output = optarg;
        else if (code == 'p')
            record->pid = (pid_t)number("pid", 1, INT_MAX, error);
        else if (code == 'd')
            record->duration = number("duration", 0.001, 1e7, error);
        else if (code == 'e')
            record->event = optarg;
        else if (code == 'f')
            record->frequency = (unsigned)number("frequency", 1, 1e6, error);
        else if (code == 's')
            record->stack_size = (unsigned)number("stack-size", 8, 65528, error);
        else if (code == 'g' && (strcmp(optarg, "fp") == 0 || strcmp(optarg, "dwarf") == 0))
            request->mode = optarg;
        else if (code == 'g')
            clf_fail(error, "bad_usage", "--call-graph takes fp or dwarf, not '%.100s'", optarg);
        else if (code == 'h')
            return request->help = true;
        else
            clf_fail(error, "bad_usage", "%s '%.100s'; see `clearfiber record --help`",
                     code == ':' ? "a value must follow" : "unknown option", argv[optind - 1]);
    }
    record->command = optind < argc ? argv + optind : NULL;
    if (!error->code && !record->command == !record->pid)
        clf_fail(error, "bad_usage",
                 "give either -p PID or -- COMMAND; see `clearfiber record --help`");
    if (!error->code && strcmp(request->output, "-") == 0)
        clf_fail(error, "bad_usage",
                 "the recording must go to a file, since standard output is the command's");
    return !error->code;
}

static bool keeps_frame_pointers(const char *path)
{
    const char *problem;
    struct clf_object *object = path ? clf_object_open(path, NULL, &problem) : NULL;
    bool keeps = object && object->cfi && !clf_cfi_omits_frame_pointers(object);
    clf_object_close(object);
    return keeps;
}

/* Frame pointers cost far less to record, but only if libc has them too. Ours stands for the
 * program's. */
static enum clf_mode choose_mode(const struct request *request)
{
    if (request->mode)
        return strcmp(request->mode, "fp") == 0 ? CLF_MODE_FP : CLF_MODE_DWARF;
    Dl_info libc = {0};
    dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc);
    char *program = request->record.command ? clf_find_program(request->record.command[0])
                                            : clf_format("/proc/%d/exe", request->record.pid);
    bool all_keep = keeps_frame_pointers(libc.dli_fname) && keeps_frame_pointers(program);
    free(program);
    return all_keep ? CLF_MODE_FP : CLF_MODE_DWARF;
}

/* perf lists no build-ids in a compressed file, so the kernel must put them in the mappings. */
static bool perf_can_compress(struct clf_error *error)
{
    bool succeeded;
    struct clf_arguments arguments = {0};
    clf_arguments_add_words(&arguments, "record --dry-run --compression-level=1 --buildid-mmap");
    char *text = clf_perf_capture(&arguments, &succeeded, error);
    bool can = text && succeeded;
    free(text);
    return can;
}

static void say_what_next(const char *path)
{
    bool is_default = strcmp(path, "perf.data") == 0;
    char *argument = is_default ? clf_format("%s", "")
                                : clf_format(strpbrk(path, " \"$&();<>|") ? " '%s'" : " %s", path);
    char *message =
        clf_format("wrote %s. Next, `clearfiber report%s` lists the hottest functions, and "
                   "`clearfiber report%s -o flame.html` draws them",
                   path, argument, argument);
    clf_say(message);
    free(message);
    free(argument);
}

static bool record(struct request *request, int *status, struct clf_error *error)
{
    struct clf_error no_perf = {0};
    setenv("CLEARFIBER_PERF_MAP", "1", 0);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the trials of perf would seem to fail */
    if (!clf_perf_is_usable(&no_perf)) {
        clf_catch_signals();
        return clf_record_with_sampler(request->output, &request->record, no_perf.message, status,
                                       error);
    }
    enum clf_mode mode = choose_mode(request);
    request->record.compresses = mode == CLF_MODE_DWARF && perf_can_compress(error);
    clf_catch_signals();
    return !error->code &&
           clf_record_for_user(request->output, &request->record, mode, status, error);
}

int clf_record_command(int argc, char **argv)
{
    struct request request = {
        .record = {.frequency = 997, .stack_size = 32768, .is_for_user = true},
        .output = "perf.data"};
    struct clf_error error = {0};
    int status = 2;
    if (read_options(&request, argc, argv, &error) && request.help)
        return fputs(help, stdout) < 0 ? 2 : 0;
    if (!error.code && record(&request, &status, &error))
        say_what_next(request.output);
    if (error.code)
        clf_say(error.message);
    return error.code ? 2 : status;
}
