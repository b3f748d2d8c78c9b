/* Decides what each line is. A sample ends where the next begins, so blank lines matter only in
 * layouts that have no headings. */
#include "input/script/script_text.h"

#include "base/memory.h"
#include "input/lines.h"
#include "input/script/script_frame.h"
#include "input/script/script_layout.h"
#include "input/script/script_stack.h"

#include <inttypes.h>
#include <stdlib.h>

struct script {
    struct clf_lines lines;
    const struct clf_reading *reading;
    struct clf_profile *profile;

    struct clf_stack sample; /* its event, thread, time and weight */
    bool has_sample, had_period;
    struct clf_script_stack stack;
    bool is_open, is_wanted;
    bool is_flat;     /* its one frame came from the heading */
    bool is_indented; /* its heading began with a blank, as those without a call graph do */
    bool is_hashed;   /* its heading began with # */
    bool after_blank; /* the last line, comments aside, was blank or had only trailing fields */
    bool after_frame; /* the last line that was not blank gave a frame */
    char *comment;    /* the last line, if it is a comment that frames would make a heading */

    struct clf_script_layout layout;
    bool has_headings, has_times, has_graphs, has_wide_frames; /* as seen so far */
    uint64_t first_time;
    uint64_t understood, skipped, first_skipped; /* lines */
    uint64_t messages; /* of the skipped lines, those that are known to be perf's own */
};

static void push_frame(struct script *script, char *text, size_t length)
{
    if (script->stack.depth == CLF_STACK_DEPTH_MAX) {
        clf_lines_fail(&script->lines, "the stack is deeper than the limit of %d frames",
                       CLF_STACK_DEPTH_MAX);
        return;
    }
    clf_script_stack_push(&script->stack, text, length);
    script->after_frame = true;
}

static void skip_line(struct script *script)
{
    if (script->skipped++ == 0)
        script->first_skipped = script->lines.number;
}

static void close_sample(struct script *script)
{
    if (script->is_open && script->is_wanted) {
        /* The heading of an empty call graph has no frame, but may have a data address. */
        if (script->is_flat && script->layout.has_tabs && !script->is_indented &&
            script->after_blank)
            script->stack.depth = 0;
        if (clf_script_stack_drop_broken(&script->stack))
            clf_profile_warn(script->profile,
                             "%s has frames whose lines are broken; they show as [unknown]",
                             clf_stream_name(script->reading->stream));
        clf_script_stack_finish(&script->stack, script->sample);
    }
    script->is_open = script->is_flat = script->after_frame = false;
    script->stack.depth = 0;
}

static const char *unit_of(const char *event)
{
    if (strncmp(event, "cpu-clock", 9) == 0 || strncmp(event, "task-clock", 10) == 0 ||
        strncmp(event, "offcpu-time", 11) == 0)
        return "nanoseconds";
    return strstr(event, "cycles") ? "cycles" : "events";
}

/* Ends a part of `line` with a NUL. */
static const char *cut_out(char *line, const char *part, size_t length)
{
    if (part)
        line[(size_t)(part - line) + length] = '\0';
    return part;
}

static void strip_trailing_fields(struct script *script, char *text)
{
    if (!clf_strip_trailing_fields(text))
        clf_lines_fail(&script->lines, "the field `brstacksym` runs into the function's name; "
                                       "leave it out, or add the field `dso`");
}

static bool is_in_range(struct script *script, const struct clf_script_heading *heading)
{
    const struct clf_reading *reading = script->reading;
    if (!reading->by_time)
        return true;
    if (!heading->has_time)
        return clf_lines_fail(&script->lines,
                              "the sample has no time, so a time range cannot apply");
    uint64_t time = clf_time_since(script->first_time, heading->time);
    return time >= reading->from && time < reading->until;
}

/* These two first try the last sample's, which is usually right. */
static uint32_t event_number(const struct script *script, const char *event, bool has_period)
{
    const char *name = event ? event : "samples";
    if (script->has_sample && script->had_period == has_period &&
        strcmp(script->profile->events[script->sample.event].name, name) == 0)
        return script->sample.event;
    return clf_profile_add_event(script->profile, name, has_period ? unit_of(name) : "samples");
}

static uint32_t thread_number(const struct script *script, const struct clf_thread *thread)
{
    const struct clf_thread *last = clf_profile_thread(script->profile, script->sample.thread);
    if (thread->name && last->name && thread->tid == last->tid && thread->pid == last->pid &&
        strcmp(thread->name, last->name) == 0)
        return script->sample.thread;
    return thread->name || thread->tid >= 0 ? clf_profile_add_thread(script->profile, thread) : 0;
}

static void open_sample(struct script *script, char *line, const struct clf_script_heading *heading)
{
    close_sample(script);
    script->is_open = true;
    script->is_indented = *line == ' ';
    script->is_hashed = *line == '#';
    if (!script->has_times)
        script->first_time = heading->time;
    script->is_wanted = is_in_range(script, heading);
    script->has_times |= heading->has_time;
    script->layout.has_times |= heading->has_time;
    const char *event = cut_out(line, heading->event, heading->event_length);
    struct clf_thread thread = {.name = cut_out(line, heading->comm, heading->comm_length),
                                .pid = heading->pid,
                                .tid = heading->tid};
    script->sample = (struct clf_stack){.event = event_number(script, event, heading->has_period),
                                        .thread = thread_number(script, &thread),
                                        .samples = 1,
                                        .period = heading->has_period ? heading->period : 1};
    if (heading->has_time)
        script->sample.time_mark = clf_time_mark(script->first_time, heading->time);
    script->has_sample = true;
    script->had_period = heading->has_period;
    if (script->sample.event >= CLF_EVENTS_MAX)
        clf_lines_fail(&script->lines, "there are more events than the limit of %d",
                       CLF_EVENTS_MAX);
    if (heading->frame) {
        char *frame = line + (heading->frame - line);
        strip_trailing_fields(script, frame);
        push_frame(script, frame, strlen(frame));
        script->is_flat = true;
    }
}

static void read_heading(struct script *script, char *line,
                         const struct clf_script_heading *heading)
{
    if (script->understood++ == 0)
        script->messages = script->skipped; /* perf warns before it prints a sample */
    script->has_headings = true;
    open_sample(script, line, heading);
}

static void read_frame(struct script *script)
{
    struct clf_script_heading heading = {.pid = -1, .tid = -1};
    if (script->comment) {
        clf_parse_script_heading(script->comment, &heading);
        read_heading(script, script->comment, &heading);
    } else if (!script->has_headings && (script->after_blank || !script->is_open)) {
        open_sample(script, script->lines.text, &heading);
    }
    if (!script->is_open) {
        skip_line(script);
        return;
    }
    if (script->is_flat) /* then the address in the heading was a data address */
        script->stack.depth = 0;
    script->is_flat = false;
    script->has_graphs = true;
    script->understood++;
    push_frame(script, script->lines.text, script->lines.length);
}

static void read_source(struct script *script, char *text)
{
    if (script->is_flat)
        strip_trailing_fields(script, text);
    clf_script_stack_add_source(&script->stack, text);
    script->after_frame = false;
}

static void read_record(struct script *script, const char *record)
{
    close_sample(script);
    const char *count = strncmp(record, "LOST", 4) == 0 ? strrchr(record, ' ') : NULL;
    uint64_t lost;
    if (count)
        count++;
    if (count && clf_scan_decimal(&count, &lost))
        script->profile->lost += lost;
    script->profile->throttled += strncmp(record, "THROTTLE", 8) == 0;
}

/* A heading that has nothing but a name can only be known by its place. */
static bool has_fields(const struct clf_script_heading *heading)
{
    return heading->has_time || heading->has_ids || heading->has_period || heading->frame;
}

static bool is_heading(const struct script *script, const struct clf_script_heading *heading)
{
    bool ends_in_event = heading->event && !heading->event[heading->event_length + 1];
    return clf_fits_script_layout(&script->layout, heading) &&
           (has_fields(heading) || script->after_blank || !script->is_open ||
            (script->layout.has_events && ends_in_event));
}

/* Whether the line is a heading, even if it begins as another kind of line does. */
static bool is_surely_heading(const struct script *script, const struct clf_script_heading *heading)
{
    const struct clf_script_layout *layout = &script->layout;
    return heading->comm_length <= CLF_THREAD_NAME_MAX && clf_fits_script_layout(layout, heading) &&
           (heading->has_time || (heading->frame && layout->has_lone_frames) ||
            (heading->has_ids && heading->event && layout->has_events &&
             (script->has_headings || !heading->event[heading->event_length + 1])) ||
            (layout->has_ids && layout->has_tabs && (script->after_blank || !script->is_open) &&
             *script->lines.text != '#'));
}

static bool is_source(const struct script *script, const struct clf_script_heading *heading)
{
    const char *text = script->lines.text;
    return script->after_frame && strncmp(text, "  ", 2) == 0 && text[2] != ' ' &&
           !heading->has_time &&
           !((heading->frame || script->after_blank) && is_surely_heading(script, heading));
}

/* A frame whose leading tab an editor or a web page has removed. */
static bool is_loose_frame(const struct script *script, const struct clf_script_heading *heading)
{
    const char *text = script->lines.text;
    return !heading->has_time && script->is_open && !script->is_flat &&
           !(script->after_blank && heading->event && !script->has_times) &&
           clf_is_script_frame(text, script->lines.length) &&
           (!script->layout.has_tabs || clf_ends_with_object(text));
}

static void read_odd_line(struct script *script)
{
    const char *text = script->lines.text;
    bool is_indented_as_frame = *text == '\t' || (clf_count_blanks(text) > 2 &&
                                                  script->has_graphs && !script->layout.has_tabs);
    /* Without a frame in its place, a false call would join its neighbours. */
    char unknown[] = "0 [unknown] ([unknown])";
    if (!script->stack.has_objects)
        unknown[strlen("0 [unknown]")] = '\0';
    skip_line(script);
    if (script->is_open && !script->is_flat && !script->after_blank && is_indented_as_frame)
        push_frame(script, unknown, strlen(unknown));
    else if (script->after_blank)
        close_sample(script); /* it may be a heading, whose frames must not join the last sample */
}

/* A thread's name may begin with # too. If its heading has too few fields to show that, the frames
 * after it do. Returns a copy of a line that may be such a heading, or NULL. */
static char *read_comment(struct script *script, const struct clf_script_heading *heading)
{
    const char *text = script->lines.text;
    if (script->is_open && script->is_hashed && script->stack.depth == 0 && !script->after_blank &&
        text[1] && clf_is_script_frame(text + 1, script->lines.length - 1))
        script->is_open = false; /* a whole sample was commented out */
    bool is_between_samples = script->is_open ? script->after_blank && script->has_headings : true;
    return is_between_samples && clf_fits_script_layout(&script->layout, heading)
               ? clf_format("%s", text)
               : NULL;
}

enum line_kind {
    LINE_FRAME,
    LINE_HEADING,
    LINE_SOURCE,
    LINE_RECORD,
    LINE_TRAILING_FIELDS,
    LINE_COMMENT,
    LINE_TRACE_ERROR,
    LINE_ODD,
};

/* For any line but a frame in perf's own columns. The surer tests come first. */
static enum line_kind classify_line(const struct script *script,
                                    const struct clf_script_heading *heading)
{
    const char *text = script->lines.text;
    size_t length = script->lines.length;
    bool is_sure = is_surely_heading(script, heading);
    if (*text == '\t' && clf_is_script_frame(text, length) &&
        !(is_sure && (heading->has_time || heading->has_ids))) {
        /* A short line between samples is the start of a thread's name that holds a newline. */
        return script->has_wide_frames && script->after_blank && length < CLF_THREAD_NAME_MAX
                   ? LINE_ODD
                   : LINE_FRAME;
    }
    if (heading->record)
        return LINE_RECORD;
    if (heading->is_metric)
        return LINE_TRAILING_FIELDS;
    if (is_source(script, heading))
        return LINE_SOURCE;
    if (is_sure)
        return LINE_HEADING;
    if (text[clf_count_blanks(text)] == '#')
        return LINE_COMMENT;
    if (clf_is_trace_error(text))
        return LINE_TRACE_ERROR;
    bool is_loose = is_loose_frame(script, heading);
    if (script->is_open && clf_is_trailing_line(text) && (script->layout.has_tabs || !is_loose))
        return LINE_TRAILING_FIELDS;
    if (is_loose)
        return LINE_FRAME;
    return (*text != '\t' || heading->has_time) && is_heading(script, heading) ? LINE_HEADING
                                                                               : LINE_ODD;
}

static void read_line(struct script *script)
{
    char *text = script->lines.text, *comment = NULL;
    struct clf_script_heading heading;
    enum line_kind kind = LINE_FRAME;
    if (clf_is_wide_script_frame(text, script->lines.length)) {
        script->has_wide_frames = true;
    } else {
        clf_parse_script_heading(text, &heading);
        kind = classify_line(script, &heading);
    }
    switch (kind) {
    case LINE_FRAME:
        read_frame(script);
        break;
    case LINE_HEADING:
        read_heading(script, text, &heading);
        break;
    case LINE_SOURCE:
        read_source(script, text + 2);
        break;
    case LINE_RECORD:
        read_record(script, heading.record);
        break;
    case LINE_TRAILING_FIELDS:
        script->after_frame = false;
        break;
    case LINE_COMMENT:
        comment = read_comment(script, &heading);
        break;
    case LINE_TRACE_ERROR:
    case LINE_ODD:
        script->messages += kind == LINE_TRACE_ERROR;
        read_odd_line(script);
        break;
    }
    free(script->comment);
    script->comment = comment;
    script->after_blank =
        kind == LINE_TRAILING_FIELDS || (kind == LINE_COMMENT && script->after_blank);
}

static void read_blank_line(struct script *script)
{
    free(script->comment);
    script->comment = NULL;
    script->after_blank = true;
}

static bool has_whole_frame(const char *frame)
{
    char *copy = clf_format("%s", frame);
    /* A cut within the object's path leaves a bracket open. */
    bool is_whole = clf_strip_trailing_fields(copy) && clf_ends_with_object(copy);
    free(copy);
    return is_whole;
}

/* A last line with no newline is whole if it ends as the earlier ones did. */
static void read_unended_line(struct script *script)
{
    struct clf_lines *lines = &script->lines;
    struct clf_script_heading heading;
    clf_parse_script_heading(lines->text, &heading);
    bool is_frame = !script->is_flat && !script->after_blank;
    bool is_comment = lines->text[0] == '#' && !is_surely_heading(script, &heading);
    bool is_whole = !script->stack.has_objects || clf_ends_with_object(lines->text) || is_comment ||
                    heading.record || heading.is_metric || clf_is_trace_error(lines->text) ||
                    (heading.frame && *lines->text != '\t' && has_whole_frame(heading.frame)) ||
                    (*lines->text != '\t' && clf_is_trailing_line(lines->text)) ||
                    (is_source(script, &heading) && strpbrk(lines->text, ":]") &&
                     !clf_is_script_frame(lines->text, lines->length));
    if (is_whole) {
        read_line(script);
        return;
    }
    if (!is_frame)
        close_sample(script);
    clf_lines_mark_cut(lines);
    script->after_blank = false;
}

/* perf ends each call graph with a blank line, but editors drop the last. So a graph without one
 * counts as cut only if it also ends at a frame that always had a caller before. */
static bool ends_within_graph(const struct script *script)
{
    if (!script->is_open || script->is_flat || script->after_blank || !script->has_graphs)
        return false;
    return script->stack.depth == 0 || script->lines.is_cut ||
           clf_script_stack_lacks_caller(&script->stack);
}

static void finish(struct script *script)
{
    if (ends_within_graph(script))
        clf_lines_mark_cut(&script->lines);
    else if (!script->lines.is_cut || script->after_blank || script->is_flat)
        close_sample(script);
    if (script->skipped - script->messages > script->understood) {
        script->lines.number = script->first_skipped;
        clf_lines_fail(&script->lines, "this and most other lines are not `perf script` output");
    } else if (script->skipped > 0) {
        clf_profile_warn(script->profile,
                         "%s, line %" PRIu64 ": not understood, and skipped (%" PRIu64 " in all)",
                         clf_stream_name(script->reading->stream), script->first_skipped,
                         script->skipped);
    }
}

bool clf_read_script_text(const struct clf_reading *reading, struct clf_error *error)
{
    struct script script = {.reading = reading,
                            .profile = reading->profile,
                            .layout = clf_find_script_layout(clf_stream_head(reading->stream))};
    clf_script_stack_init(&script.stack, script.profile, !script.layout.lacks_objects);
    struct clf_lines *lines = &script.lines;
    clf_lines_init(lines, reading, error);
    while (clf_lines_next(lines)) {
        if (lines->length > 0 && lines->is_unended)
            read_unended_line(&script);
        else if (lines->length > 0)
            read_line(&script);
        else if (!lines->is_unended)
            read_blank_line(&script);
    }
    finish(&script);
    clf_script_stack_deinit(&script.stack);
    free(script.comment);
    return clf_lines_deinit(lines);
}
