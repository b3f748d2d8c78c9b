/* A sample ends where the next begins, so blank lines matter only in layouts that have no
 * headings. Each distinct frame line is parsed once. */
#include "input/script/script_text.h"

#include "base/memory.h"
#include "input/lines.h"
#include "input/script/script_line.h"
#include "symbols/demangle.h"

#include <inttypes.h>
#include <stdlib.h>

/* A distinct frame line, parsed. */
struct site {
    uint64_t address;
    uint32_t frame;
    bool was_root, was_callee;
};

/* A frame of the sample being read. */
struct entry {
    uint32_t site, frame;
};

struct script {
    struct clf_lines lines;
    const struct clf_reading *reading;
    struct clf_profile *profile;
    struct clf_intern site_lines;
    struct site *sites;

    struct clf_stack sample;
    struct entry *entries;
    uint32_t *frames;
    uint32_t depth;
    bool is_open, is_wanted;
    bool is_flat;     /* its one frame came from the heading */
    bool after_blank; /* the last line was blank */
    bool after_frame; /* the last line that was not blank gave a frame */

    /* The layout, as seen so far. */
    bool has_headings, has_times, has_events, has_objects, has_graphs;
    uint64_t first_time;
    uint64_t understood, skipped, first_skipped; /* lines */
};

static uint32_t find_site(struct script *script, char *text, size_t length)
{
    uint32_t known = script->site_lines.count;
    uint32_t number = clf_intern(&script->site_lines, text, length);
    if (number < known)
        return number;
    struct clf_frame frame = clf_parse_script_frame(text);
    uint64_t address = frame.offset;
    script->has_objects |= frame.object != NULL;
    if (frame.object && strcmp(frame.object, "[unknown]") == 0)
        frame.object = NULL;
    /* Text has no build-ids, and an address may be an offset or not. So a nameless frame gets
     * its address as its name, or the symbolizer might later give it a wrong one. */
    char *name = NULL;
    bool is_unknown = frame.symbol && strcmp(frame.symbol, "[unknown]") == 0;
    if (frame.object && (is_unknown || !frame.symbol))
        frame.symbol = name = clf_format("%s+0x%" PRIx64, basename(frame.object), address);
    else if (!frame.symbol)
        frame.symbol = name = clf_format("0x%" PRIx64, address);
    else if (clf_is_mangled(frame.symbol))
        frame.symbol = name = clf_demangle(frame.symbol);
    frame.offset = 0;
    script->sites = clf_grow(script->sites, known, sizeof *script->sites);
    script->sites[number] =
        (struct site){.address = address, .frame = clf_profile_add_frame(script->profile, &frame)};
    free(name);
    return number;
}

static void push_frame(struct script *script, char *text, size_t length)
{
    if (script->depth == CLF_STACK_DEPTH_MAX) {
        clf_lines_fail(&script->lines, "the stack is deeper than the limit of %d frames",
                       CLF_STACK_DEPTH_MAX);
        return;
    }
    uint32_t site = find_site(script, text, length);
    script->entries[script->depth++] = (struct entry){site, script->sites[site].frame};
    script->after_frame = true;
}

/* perf prints "(inlined)" in place of the object. If the next frame has the same address, this one
 * is inlined into it and shares its object. If not, it is an ordinary function that perf knows by
 * two names. */
static uint32_t place_inlined(struct script *script, uint32_t index, struct clf_frame frame)
{
    const struct entry *entry = &script->entries[index];
    frame.is_inlined = index + 1 < script->depth &&
                       script->sites[entry[0].site].address == script->sites[entry[1].site].address;
    if (frame.is_inlined) {
        const struct clf_frame *outer =
            clf_profile_frame(script->profile, script->frames[index + 1]);
        frame.object = outer->object;
        frame.is_kernel = outer->is_kernel;
    }
    return clf_profile_add_frame(script->profile, &frame);
}

static void close_sample(struct script *script)
{
    if (script->is_open && script->is_wanted) {
        uint32_t kernel_depth = 0;
        for (uint32_t i = script->depth; i-- > 0;) {
            const struct entry *entry = &script->entries[i];
            const struct clf_frame *frame = clf_profile_frame(script->profile, entry->frame);
            script->frames[i] = frame->is_inlined ? place_inlined(script, i, *frame) : entry->frame;
            struct site *site = &script->sites[entry->site];
            *(i + 1 == script->depth ? &site->was_root : &site->was_callee) = true;
        }
        while (kernel_depth < script->depth &&
               clf_profile_frame(script->profile, script->frames[kernel_depth])->is_kernel)
            kernel_depth++;
        script->sample.kernel_frames = script->frames;
        script->sample.kernel_depth = kernel_depth;
        script->sample.frames = script->frames + kernel_depth;
        script->sample.depth = script->depth - kernel_depth;
        clf_profile_add_stack(script->profile, &script->sample);
    }
    script->is_open = script->is_flat = script->after_frame = false;
    script->depth = 0;
}

static const char *unit_of(const char *event)
{
    if (strncmp(event, "cpu-clock", 9) == 0 || strncmp(event, "task-clock", 10) == 0)
        return "nanoseconds";
    return strstr(event, "cycles") ? "cycles" : "events";
}

/* Ends a part of the current line with a NUL. */
static const char *cut_out(struct script *script, const char *part, size_t length)
{
    if (part)
        script->lines.text[(size_t)(part - script->lines.text) + length] = '\0';
    return part;
}

static bool is_in_range(struct script *script, const struct clf_script_heading *heading)
{
    const struct clf_reading *reading = script->reading;
    if (!script->has_times)
        script->first_time = heading->time;
    if (!reading->by_time)
        return true;
    if (!heading->has_time)
        return clf_lines_fail(&script->lines,
                              "the sample has no time, so a time range cannot apply");
    uint64_t time = heading->time > script->first_time ? heading->time - script->first_time : 0;
    return time >= reading->from && time < reading->until;
}

static void open_sample(struct script *script, const struct clf_script_heading *heading)
{
    close_sample(script);
    script->is_open = true;
    script->is_wanted = is_in_range(script, heading);
    script->has_times |= heading->has_time;
    script->has_events |= heading->event != NULL;
    const char *event = cut_out(script, heading->event, heading->event_length);
    struct clf_thread thread = {.name = cut_out(script, heading->comm, heading->comm_length),
                                .pid = heading->pid,
                                .tid = heading->tid};
    const char *unit = !heading->has_period ? "samples" : event ? unit_of(event) : "events";
    script->sample = (struct clf_stack){
        .event = clf_profile_add_event(script->profile, event ? event : "samples", unit),
        .thread =
            thread.name || thread.tid >= 0 ? clf_profile_add_thread(script->profile, &thread) : 0,
        .samples = 1,
        .period = heading->has_period ? heading->period : 1};
    if (script->sample.event >= CLF_EVENTS_MAX)
        clf_lines_fail(&script->lines, "there are more events than the limit of %d",
                       CLF_EVENTS_MAX);
    if (heading->frame) {
        size_t start = (size_t)(heading->frame - script->lines.text);
        push_frame(script, script->lines.text + start, script->lines.length - start);
        script->is_flat = true;
    }
}

static void skip_line(struct script *script)
{
    if (script->skipped++ == 0)
        script->first_skipped = script->lines.number;
}

static void read_frame(struct script *script)
{
    if (!script->has_headings && (script->after_blank || !script->is_open))
        open_sample(script, &(struct clf_script_heading){.pid = -1, .tid = -1});
    if (!script->is_open) {
        skip_line(script);
        return;
    }
    if (script->is_flat) /* then the address in the heading was a data address */
        script->depth = 0;
    script->is_flat = false;
    script->has_graphs = true;
    script->understood++;
    push_frame(script, script->lines.text, script->lines.length);
}

/* "  file.c:12", or "  object[address]" where perf knows none; either may end in "(inlined)". */
static void read_source(struct script *script, char *text)
{
    struct entry *entry = &script->entries[script->depth - 1];
    struct clf_frame frame = *clf_profile_frame(script->profile, entry->frame);
    frame.is_inlined |= clf_strip_inlined(text);
    char *colon = strrchr(text, ':');
    const char *at = colon ? colon + 1 : "";
    uint64_t line;
    if (colon && clf_scan_decimal(&at, &line) && line <= UINT32_MAX && *text != '?' &&
        colon > text) {
        *colon = '\0';
        frame.file = text;
        frame.line = (uint32_t)line;
    }
    entry->frame = clf_profile_add_frame(script->profile, &frame);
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

/* Where headings have no times, a line must have the fields that the earlier headings had. */
static bool is_heading(const struct script *script, const struct clf_script_heading *heading)
{
    if (heading->has_time || script->has_times)
        return heading->has_time;
    bool has_fields = heading->tid >= 0 || heading->has_period || heading->frame;
    bool ends_in_event = heading->event && !heading->event[heading->event_length + 1];
    if (script->has_events)
        return heading->event && (has_fields || ends_in_event);
    return has_fields || script->after_blank || !script->is_open;
}

static bool is_source(const struct script *script, const struct clf_script_heading *heading)
{
    return script->after_frame && strncmp(script->lines.text, "  ", 2) == 0 &&
           script->lines.text[2] != ' ' && !heading->has_time && !heading->frame;
}

/* A frame whose leading tab an editor or a web page has removed. */
static bool is_loose_frame(const struct script *script, const struct clf_script_heading *heading)
{
    return !heading->has_time && script->is_open && !script->is_flat &&
           !(script->after_blank && heading->event && !script->has_times) &&
           clf_is_script_frame(script->lines.text, script->lines.length);
}

static void read_odd_line(struct script *script)
{
    char unknown[] = "0 [unknown]";
    skip_line(script);
    if (script->is_open && !script->after_blank && *script->lines.text == '\t')
        push_frame(script, unknown,
                   sizeof unknown - 1); /* or a false call would join its neighbours */
    else if (script->after_blank)
        close_sample(script); /* it may be a heading, whose frames must not join the last sample */
}

static void read_line(struct script *script)
{
    char *text = script->lines.text;
    if (*text == '\t' && clf_is_script_frame(text, script->lines.length)) {
        read_frame(script);
        return;
    }
    struct clf_script_heading heading;
    clf_parse_script_heading(text, &heading);
    if (text[clf_count_blanks(text)] == '#' &&
        !(heading.has_time && heading.tid >= 0 && !clf_is_blank(text[clf_count_blanks(text) + 1])))
        return; /* a comment, unless a thread's name begins so */
    if (heading.record) {
        read_record(script, heading.record);
    } else if (is_loose_frame(script, &heading)) {
        read_frame(script);
    } else if (is_source(script, &heading)) {
        read_source(script, text + 2);
    } else if ((*text != '\t' || heading.has_time) && is_heading(script, &heading)) {
        /* What came before the first time or event was perf's warnings. */
        if (script->is_open && script->depth == 0 && !script->has_times &&
            (heading.has_time || (heading.event && !script->has_events)))
            script->is_open = false;
        script->has_headings = true;
        script->understood++;
        open_sample(script, &heading);
    } else {
        read_odd_line(script);
    }
}

/* A last line with no newline is whole if it ends as the earlier ones did. */
static void read_unended_line(struct script *script)
{
    struct clf_lines *lines = &script->lines;
    struct clf_script_heading heading;
    clf_parse_script_heading(lines->text, &heading);
    bool is_frame = !script->is_flat && !script->after_blank;
    bool is_whole = !script->has_objects || clf_ends_with_object(lines->text) ||
                    lines->text[0] == '#' || heading.record ||
                    (is_source(script, &heading) && strpbrk(lines->text, ":]") &&
                     !clf_is_script_frame(lines->text, lines->length));
    if (is_whole) {
        read_line(script);
        return;
    }
    if (!is_frame)
        close_sample(script);
    clf_lines_mark_cut(lines);
}

/* perf ends each call graph with a blank line, but editors drop the last. So a graph without one
 * counts as cut only if it also ends at a frame that always had a caller before. */
static bool ends_within_graph(const struct script *script)
{
    if (!script->is_open || script->is_flat || script->after_blank || !script->has_graphs)
        return false;
    if (script->depth == 0 || script->lines.is_cut)
        return true;
    const struct site *site = &script->sites[script->entries[script->depth - 1].site];
    return site->was_callee && !site->was_root;
}

static void finish(struct script *script)
{
    if (ends_within_graph(script))
        clf_lines_mark_cut(&script->lines);
    else if (!script->lines.is_cut || script->after_blank || script->is_flat)
        close_sample(script);
    if (script->skipped > script->understood) {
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
                            .entries = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof(struct entry)),
                            .frames = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof(uint32_t))};
    struct clf_lines *lines = &script.lines;
    clf_lines_init(lines, reading, error);
    while (clf_lines_next(lines)) {
        if (lines->length > 0 && lines->is_unended)
            read_unended_line(&script);
        else if (lines->length > 0)
            read_line(&script);
        if (lines->length > 0 || !lines->is_unended)
            script.after_blank = lines->length == 0;
    }
    finish(&script);
    clf_intern_deinit(&script.site_lines);
    free(script.sites);
    free(script.entries);
    free(script.frames);
    return clf_lines_deinit(lines);
}
