/* `clearfiber trace`. The work is in trace/ and the writers of output/. */
#include "base/say.h"
#include "cli/subject.h"
#include "output/output_file.h"
#include "output/trace_output.h"

#include <math.h>
#include <string.h>

static bool is_json(const struct clf_options *options)
{
    if (options->format)
        return strcmp(options->format, "json") == 0;
    const char *extension = options->output ? strrchr(options->output, '.') : NULL;
    return extension && strcasecmp(extension, ".json") == 0;
}

static bool suit_each_other(const struct clf_options *options, const struct clf_subject *subject,
                            struct clf_error *error)
{
    if (options->format && strcmp(options->format, "text") != 0 && !is_json(options))
        return clf_fail(error, "bad_usage", "--format takes text or json, not '%s'",
                        options->format);
    if (options->record.duration > 0 && !subject->pid)
        return clf_fail(error, "bad_usage", "--duration goes with a process id, not with a file");
    return clf_output_spares_inputs(options->output, options->operands.items,
                                    subject->pid ? 0 : options->operands.count, error);
}

static void write_trace(const struct clf_options *options, const struct clf_flight *flight,
                        FILE *stream)
{
    struct clf_trace trace;
    bool full_names = options->analysis.view.full_names;
    clf_trace_init(&trace, flight, llround(options->slow * 1e6));
    if (is_json(options))
        clf_trace_write_json(&trace, full_names, stream);
    else
        clf_trace_write_text(&trace, options->layout.limit, full_names, stream);
    clf_trace_deinit(&trace);
}

static int run(struct clf_options *options, struct clf_error *error)
{
    struct clf_subject subject;
    if (!clf_choose_subject(&options->operands, "trace takes a process id, a core or a saved file",
                            &subject, error) ||
        !suit_each_other(options, &subject, error))
        return CLF_EXIT_FAILED;
    struct clf_flight flight;
    struct clf_search search = options->analysis.search;
    struct clf_output_file output;
    bool is_read =
        subject.pid
            ? clf_flight_read_process(&flight, subject.pid, llround(options->record.duration * 1e9),
                                      search, error)
            : clf_flight_read_file(&flight, subject.file, subject.executable, search, error);
    if (is_read && clf_output_open(&output, options->output, error)) {
        write_trace(options, &flight, output.stream);
        clf_output_close(&output, error);
        for (uint32_t i = 0; i < flight.profile.warnings.count; i++)
            clf_say("warning: %s", (const char *)flight.profile.warnings.entries[i].key);
    }
    clf_flight_deinit(&flight);
    return 0;
}

const struct clf_command clf_trace_command = {
    .id = CLF_TRACE,
    .name = "trace",
    .summary = "say why requests were slow",
    .help_before_options =
        "Usage: clearfiber trace [OPTION...] (PID | CORE [EXECUTABLE] | FILE)\n"
        "\n"
        "Says why requests were slow: splits each delay into running, queued and parked, and\n"
        "follows it to its cause. It reads the flight recorder of a process, which it turns on\n"
        "for a while if need be; or of a core; or a FILE that clf_flight_save wrote.\n"
        "\n",
    .help_after_options =
        "  EXECUTABLE            the core's program, if it is no longer where it ran\n"
        "\n"
        "Exit status: 0 done, slow or not; 2 could not be done.\n"
        "\n"
        "Examples:\n"
        "  clearfiber trace $(pidof server)\n"
        "  clearfiber trace --duration 30 --slow 100 1234\n"
        "  clearfiber trace -o trace.json slow.flight     a timeline, for Perfetto\n",
    .operands = CLF_FILES,
    .admit_operand = clf_admit_subject,
    .run = run,
};
