/* A trace in the Trace Event format. Its three "processes" are groups of tracks: the delays, the
 * workers and the fibers. There can be millions of events, so each name is made JSON only once, and
 * the events are printed. */
#include "output/trace_output.h"

#include "base/memory.h"
#include "output/columns.h"
#include "output/json.h"
#include "output/trace_words.h"

#include <inttypes.h>
#include <stdlib.h>

enum group {
    DELAYS = 1,
    WORKERS,
    FIBERS,
};

enum {
    FORMAT_VERSION = 1
};

struct writer {
    const struct clf_trace *trace;
    const struct clf_history *history;
    struct clf_words words;
    /* JSON strings, made on first use. */
    const char **labels, **entries, **places, **reasons;
    uint64_t arrows;
    FILE *stream;
};

static const char *quote(struct writer *writer, const char *text)
{
    json_t *value = clf_json_text(text);
    char *dumped = json_dumps(value, JSON_ENCODE_ANY);
    const char *kept = clf_words_format(&writer->words, "%s", dumped);
    free(dumped);
    json_decref(value);
    return kept;
}

static const char *work_name(struct writer *writer, uint32_t fiber, uint32_t label)
{
    uint32_t entry = writer->history->lives[fiber].entry;
    const char **name = label ? &writer->labels[label] : &writer->entries[entry];
    if (!*name)
        *name = quote(writer, label ? writer->words.flight->labels[label]
                                    : clf_words_work(&writer->words, 0, entry));
    return *name;
}

static const char *place_name(struct writer *writer, uint32_t place)
{
    if (!writer->places[place])
        writer->places[place] = quote(writer, clf_words_place_and_caller(&writer->words, place));
    return writer->places[place];
}

/* The format counts microseconds. */
#define TIME_FORMAT "%" PRId64 ".%03d"
#define TIME(nanoseconds) (nanoseconds) / 1000, (int)((nanoseconds) % 1000)

/* Viewers add a slice's start and length as doubles, and drop it if it then overlaps the next. In
 * eighths of a microsecond from the trace's start, those sums are exact. */
static int64_t on_grid(const struct writer *writer, int64_t time)
{
    return (time - writer->history->from) / 125 * 125;
}

/* Leaves the event open for more members. `name` is JSON. */
static void begin_event(const struct writer *writer, char phase, const char *category,
                        const char *name, enum group group, uint32_t track, int64_t time)
{
    time = on_grid(writer, time);
    fprintf(
        writer->stream,
        ",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":%s,\"pid\":%d,\"tid\":%u,\"ts\":" TIME_FORMAT,
        phase, category, name, (int)group, track + 1, TIME(time));
}

static void begin_slice(const struct writer *writer, const char *category, const char *name,
                        enum group group, uint32_t track, int64_t from, int64_t until)
{
    begin_event(writer, 'X', category, name, group, track, from);
    fprintf(writer->stream, ",\"dur\":" TIME_FORMAT,
            TIME(on_grid(writer, until) - on_grid(writer, from)));
}

static void name_track(struct writer *writer, enum group group, uint32_t track, const char *name)
{
    fprintf(
        writer->stream,
        ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%u,\"args\":{\"name\":%s}}"
        ",\n{\"ph\":\"M\",\"name\":\"thread_sort_index\",\"pid\":%d,\"tid\":%u,"
        "\"args\":{\"sort_index\":%u}}",
        (int)group, track + 1, quote(writer, name), (int)group, track + 1, track);
}

static void write_worker(struct writer *writer, uint32_t track)
{
    uint32_t ring = writer->trace->workers[track].ring;
    const struct clf_lane *lane = &writer->history->lanes[ring];
    const struct clf_hold *hold = lane->holds;
    name_track(writer, WORKERS, track, clf_words_worker(&writer->words, ring));
    for (size_t i = 0, holds_left = lane->hold_count; i < lane->turn_count; i++) {
        const struct clf_turn *turn = &lane->turns[i];
        begin_slice(writer, "turn", work_name(writer, turn->fiber, turn->label), WORKERS, track,
                    turn->start, turn->end);
        fprintf(writer->stream, ",\"args\":{\"fiber\":%" PRIu64,
                writer->history->lives[turn->fiber].id);
        for (; holds_left && hold->end < turn->end; holds_left--)
            hold++;
        if (holds_left && hold->start == turn->start && hold->end == turn->end)
            fprintf(writer->stream,
                    ",\"computed_us\":" TIME_FORMAT ",\"blocked_us\":" TIME_FORMAT
                    ",\"preempted_us\":" TIME_FORMAT ",\"unknown_us\":" TIME_FORMAT,
                    TIME(hold->computed), TIME(hold->blocked), TIME(hold->descheduled),
                    TIME(hold->unexplained));
        fputs("}}", writer->stream);
    }
}

/* From the turn that spawned or woke a fiber, to the turn that came of it. Chromium finds the slice
 * at each end by its start and its category. */
static void write_arrow(struct writer *writer, uint32_t fiber, const struct clf_span *queued)
{
    const struct clf_flight_event *cause = queued->event;
    bool is_spawn = cause->kind == CLF_FLIGHT_SPAWN;
    if (!is_spawn && (cause->kind != CLF_FLIGHT_WAKE || cause->detail > CLF_FLIGHT_BY_CANCEL))
        return;
    uint32_t source = clf_history_find(writer->history, is_spawn ? cause->spawner : cause->waker);
    if (source == CLF_NO_INDEX || queued[1].state != CLF_SPAN_RUNNING)
        return;
    /* A fiber wakes its joiners after its end, and a wake that came early is put after the park. */
    const struct clf_life *life = &writer->history->lives[source];
    const struct clf_span *from = clf_life_span_at(life, cause->time);
    while (from > life->spans &&
           (from->state != CLF_SPAN_RUNNING || from[-1].state == CLF_SPAN_RUNNING))
        from--;
    if (from->state != CLF_SPAN_RUNNING || from->start > queued[1].start)
        return;
    const char *name = is_spawn ? "\"spawn\"" : "\"wake\"";
    writer->arrows++;
    begin_event(writer, 's', "running", name, FIBERS, source, from->start);
    fprintf(writer->stream, ",\"id\":%" PRIu64 "}", writer->arrows);
    begin_event(writer, 'f', "running", name, FIBERS, fiber, queued[1].start);
    fprintf(writer->stream, ",\"id\":%" PRIu64 ",\"bp\":\"e\"}", writer->arrows);
}

static void write_span(struct writer *writer, uint32_t fiber, const struct clf_span *span,
                       int64_t until)
{
    static const char *const wakers[CLF_FLIGHT_WAKERS] = {
        [CLF_FLIGHT_BY_FIBER] = "fiber",   [CLF_FLIGHT_BY_CANCEL] = "cancel",
        [CLF_FLIGHT_BY_THREAD] = "thread", [CLF_FLIGHT_BY_POOL] = "pool",
        [CLF_FLIGHT_BY_TIMER] = "timer",   [CLF_FLIGHT_BY_POLL] = "I/O",
        [CLF_FLIGHT_BY_DATA] = "I/O",
    };
    const struct clf_flight_event *event = span->event;
    if (span->state != CLF_SPAN_PARKED) {
        bool runs = span->state == CLF_SPAN_RUNNING;
        begin_slice(writer, runs ? "running" : "queued", runs ? "\"running\"" : "\"queued\"",
                    FIBERS, fiber, span->start, until);
        if (span->worker != CLF_NO_INDEX)
            fprintf(writer->stream, ",\"args\":{\"worker\":%u}",
                    writer->words.flight->rings[span->worker].worker);
        fputc('}', writer->stream);
        return;
    }
    const struct clf_flight_event *wake = clf_span_wake(span);
    begin_slice(writer, "parked", writer->reasons[event->reason], FIBERS, fiber, span->start,
                until);
    fprintf(writer->stream, ",\"args\":{\"place\":%s", place_name(writer, event->place));
    if (wake && wake->detail < CLF_FLIGHT_WAKERS)
        fprintf(writer->stream, ",\"woken_by\":\"%s\"", wakers[wake->detail]);
    if (wake && wake->detail < CLF_FLIGHT_BY_TIMER)
        fprintf(writer->stream, ",\"waker\":%" PRIu64, wake->waker);
    fputs("}}", writer->stream);
}

/* Writes a slice for each span, except that a turn is split only where a request begins. */
static void write_spans(struct writer *writer, uint32_t fiber, const struct clf_span *span,
                        const struct clf_span *end)
{
    for (const struct clf_span *next; span < end; span = next) {
        next = span + 1;
        while (next < end && span->state == CLF_SPAN_RUNNING && next->state == CLF_SPAN_RUNNING)
            next++;
        if (span->state == CLF_SPAN_RUNNING ||
            (span->state < CLF_SPAN_UNSEEN &&
             on_grid(writer, next->start) > on_grid(writer, span->start)))
            write_span(writer, fiber, span, next->start);
    }
}

static void write_fibers(struct writer *writer)
{
    const struct clf_stretches *stretches = &writer->trace->stretches;
    size_t next = 0;
    for (uint32_t fiber = 0; fiber < writer->history->life_count; fiber++) {
        const struct clf_life *life = &writer->history->lives[fiber];
        const struct clf_span *written = life->spans;
        name_track(writer, FIBERS, fiber, clf_words_fiber(&writer->words, fiber, 0));
        for (; next < stretches->count && stretches->items[next].fiber == fiber; next++) {
            const struct clf_stretch *request = &stretches->items[next];
            if (!request->is_request || clf_stretch_length(request) == 0)
                continue;
            write_spans(writer, fiber, written, request->first);
            begin_slice(writer, "request", work_name(writer, fiber, request->label), FIBERS, fiber,
                        request->first->start, request->end->start);
            fputc('}', writer->stream);
            write_spans(writer, fiber, request->first, request->end);
            written = request->end;
        }
        write_spans(writer, fiber, written, life->spans + life->span_count);
    }
}

/* These come after the slices, which a viewer must have met before it can attach them. */
static void write_arrows(struct writer *writer)
{
    for (uint32_t fiber = 0; fiber < writer->history->life_count; fiber++) {
        const struct clf_life *life = &writer->history->lives[fiber];
        for (uint32_t i = 0; i < life->span_count; i++)
            if (life->spans[i].state == CLF_SPAN_QUEUED)
                write_arrow(writer, fiber, &life->spans[i]);
    }
}

/* Delays overlap, so they are asynchronous slices. A viewer gives each cause its own rows. */
static void write_delays(struct writer *writer)
{
    const struct clf_findings *findings = &writer->trace->findings;
    const char **names = clf_alloc(findings->count, sizeof *names);
    for (size_t i = 0; i < findings->count; i++) {
        struct clf_verdict verdict = clf_words_verdict(&writer->words, &findings->items[i]);
        names[i] = quote(writer, clf_words_format(&writer->words, "%zu. %s", i + 1, verdict.title));
    }
    for (size_t i = 0; i < findings->delay_count; i++) {
        const struct clf_delay *delay = &findings->delays[i];
        const struct clf_stretch *stretch = &delay->stretch;
        const char *name =
            delay->finding == CLF_NO_INDEX ? "\"Not traced\"" : names[delay->finding];
        begin_event(writer, 'b', "delay", name, DELAYS, 0, stretch->first->start);
        fprintf(writer->stream,
                ",\"id2\":{\"local\":\"0x%zx\"},\"args\":{\"fiber\":%" PRIu64 ",\"label\":%s,"
                "\"running_us\":" TIME_FORMAT ",\"queued_us\":" TIME_FORMAT
                ",\"parked_us\":" TIME_FORMAT "}}",
                i + 1, writer->history->lives[stretch->fiber].id,
                work_name(writer, stretch->fiber, stretch->label), TIME(delay->running),
                TIME(delay->queued), TIME(delay->parked));
        begin_event(writer, 'e', "delay", name, DELAYS, 0, stretch->end->start);
        fprintf(writer->stream, ",\"id2\":{\"local\":\"0x%zx\"}}", i + 1);
    }
    free(names);
}

static void write_heading(struct writer *writer)
{
    static const char *const groups[] = {[DELAYS] = "Delays", "Workers", "Fibers"};
    const struct clf_flight *flight = writer->words.flight;
    fprintf(writer->stream,
            "{\"displayTimeUnit\":\"ns\",\n\"otherData\":{\"version\":%d,\"program\":%s,\"pid\":%u,"
            "\"start_unix_ns\":\"%" PRIu64 "\",\"overwritten_events\":%" PRIu64
            "},\n\"traceEvents\":[",
            FORMAT_VERSION, quote(writer, flight->program), flight->pid,
            (uint64_t)writer->history->from + (uint64_t)flight->wall_offset, flight->overwritten);
    for (int group = DELAYS; group <= FIBERS; group++)
        fprintf(
            writer->stream,
            "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"%s\"}},\n"
            "{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":%d,\"args\":{\"sort_index\":%d}"
            "}",
            group == DELAYS ? "" : ",", group, groups[group], group, group);
}

void clf_trace_write_json(const struct clf_trace *trace, bool full_names, FILE *stream)
{
    const struct clf_flight *flight = trace->history.flight;
    struct writer writer = {
        .trace = trace,
        .history = &trace->history,
        .labels = clf_alloc(flight->label_count, sizeof *writer.labels),
        .entries = clf_alloc(flight->place_count, sizeof *writer.entries),
        .places = clf_alloc(flight->place_count, sizeof *writer.places),
        .reasons = clf_alloc(flight->reason_count, sizeof *writer.reasons),
        .stream = stream,
    };
    clf_words_init(&writer.words, trace, full_names, CLF_UNLIMITED_COLUMNS);
    for (size_t i = 0; i < flight->reason_count; i++)
        writer.reasons[i] = quote(&writer, *flight->reasons[i] ? flight->reasons[i] : "parked");
    write_heading(&writer);
    write_delays(&writer);
    for (uint32_t i = 0; i < trace->worker_count; i++)
        write_worker(&writer, i);
    write_fibers(&writer);
    write_arrows(&writer);
    fputs("\n]}\n", stream);
    clf_words_deinit(&writer.words);
    free(writer.labels);
    free(writer.entries);
    free(writer.places);
    free(writer.reasons);
}
