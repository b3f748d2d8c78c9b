#include "output/trace_words.h"

#include "base/memory.h"
#include "output/columns.h"
#include "profile/phrase.h"
#include "profile/short_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A C++ fiber's function is the header's wrapper. Its waits show the program's function under it.
 */
static void find_outermost(struct clf_words *words)
{
    const struct clf_history *history = &words->trace->history;
    const struct clf_flight_place *places = words->flight->places;
    words->outermost = clf_alloc(words->flight->place_count, sizeof *words->outermost);
    for (const struct clf_life *life = history->lives; life < history->lives + history->life_count;
         life++) {
        uint32_t *best = &words->outermost[life->entry];
        if (!life->entry || places[life->entry].own < places[life->entry].depth)
            continue;
        for (uint32_t i = 0; i < life->span_count; i++) {
            const struct clf_flight_event *event = life->spans[i].event;
            const struct clf_flight_place *place = &places[event->place];
            if (clf__flight_ends_turn(event->kind) && place->own < place->depth &&
                (!*best || place->depth - place->own < places[*best].depth - places[*best].own))
                *best = event->place;
        }
    }
}

void clf_words_init(struct clf_words *words, const struct clf_trace *trace, bool full_names,
                    int name_room)
{
    const struct clf_flight *flight = trace->history.flight;
    *words = (struct clf_words){.trace = trace,
                                .flight = flight,
                                .name_room = name_room,
                                .first_name = clf_alloc(flight->place_count, sizeof(size_t))};
    size_t count = 0;
    for (size_t i = 0; i < flight->place_count; i++) {
        words->first_name[i] = count;
        for (uint32_t j = 0; j < flight->places[i].depth; j++) {
            const struct clf_flight_frame *frame = &flight->places[i].frames[j];
            const char *name =
                frame->function
                    ? frame->function
                    : clf_words_format(words, "%s+0x%" PRIx64,
                                       frame->object ? basename(frame->object) : "", frame->offset);
            words->names = clf_grow(words->names, count, sizeof *words->names);
            words->names[count++] = (struct clf_name){name, !frame->function, name};
        }
    }
    if (!full_names && count)
        clf_shorten_names(words->names, count, &words->strings);
    find_outermost(words);
}

void clf_words_deinit(struct clf_words *words)
{
    free(words->names);
    free(words->first_name);
    free(words->outermost);
    clf_intern_deinit(&words->strings);
}

static const char *keep(struct clf_words *words, char *text)
{
    const char *kept = clf_intern_string(&words->strings, text);
    free(text);
    return kept;
}

const char *clf_words_format(struct clf_words *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = clf_vformat(format, arguments);
    va_end(arguments);
    return keep(words, text);
}

const char *clf_words_time(struct clf_words *words, int64_t nanoseconds)
{
    double ms = (double)nanoseconds / 1e6;
    if (ms >= 999.5)
        return clf_words_format(words, "%.1f s", ms / 1000);
    return ms < 0.001 ? "0 ms" : clf_words_format(words, "%.3g ms", ms);
}

const char *clf_words_count(struct clf_words *words, uint64_t count, const char *noun)
{
    return clf_words_format(words, "%s %s%s", clf_grouped(count).text, noun, count == 1 ? "" : "s");
}

static const char *function_at(struct clf_words *words, uint32_t place, uint32_t index)
{
    const char *name = words->names[words->first_name[place] + index].shortened;
    return keep(words, clf_cut_middle(name, words->name_room));
}

static const char *frame_at(struct clf_words *words, uint32_t place, uint32_t index)
{
    const struct clf_flight_frame *frame = &words->flight->places[place].frames[index];
    const char *function = function_at(words, place, index);
    return frame->file && frame->line
               ? clf_words_format(words, "%s (%s:%u)", function, basename(frame->file), frame->line)
               : function;
}

const char *clf_words_place(struct clf_words *words, uint32_t place)
{
    const struct clf_flight_place *at = &words->flight->places[place];
    return at->own < at->depth ? frame_at(words, place, at->own) : NULL;
}

/* How many of the program's frames follow each other from the innermost. */
static uint32_t own_depth(const struct clf_flight_place *place)
{
    uint32_t end = place->own;
    while (end < place->depth && !place->frames[end].is_library)
        end++;
    return end - place->own;
}

const char *clf_words_place_and_caller(struct clf_words *words, uint32_t place)
{
    const struct clf_flight_place *at = &words->flight->places[place];
    const char *own = clf_words_place(words, place);
    return own_depth(at) > 1
               ? clf_words_format(words, "%s <- %s", own, function_at(words, place, at->own + 1))
               : own;
}

const char *clf_words_work(struct clf_words *words, uint32_t label, uint32_t entry)
{
    if (label)
        return clf_words_format(
            words, "\"%s\"",
            keep(words, clf_cut_middle(words->flight->labels[label], words->name_room)));
    uint32_t place = words->outermost[entry] ? words->outermost[entry] : entry;
    const struct clf_flight_place *at = &words->flight->places[place];
    if (at->depth == 0)
        return "(unlabelled)";
    uint32_t index = own_depth(at) ? at->own + own_depth(at) - 1 : at->depth - 1;
    const struct clf_flight_frame *frame = &at->frames[index];
    if (frame->file && frame->function && strstr(frame->function, "}::operator()"))
        return clf_words_format(words, "lambda (%s:%u)", basename(frame->file), frame->line);
    return function_at(words, place, index);
}

const char *clf_words_fiber(struct clf_words *words, uint32_t fiber, uint32_t label)
{
    const struct clf_life *life = &words->trace->history.lives[fiber];
    return clf_words_format(words, "fiber %" PRIu64 " %s", life->id,
                            clf_words_work(words, label, life->entry));
}

const char *clf_words_worker(struct clf_words *words, uint32_t ring)
{
    const struct clf_trace *trace = words->trace;
    const struct clf_flight_ring *rings = words->flight->rings;
    if (!rings[ring].is_worker)
        return "an unknown worker";
    if (rings[trace->workers[0].ring].runtime ==
        rings[trace->workers[trace->worker_count - 1].ring].runtime)
        return clf_words_format(words, "worker %u", rings[ring].worker);
    return clf_words_format(words, "worker %u of runtime %u", rings[ring].worker,
                            rings[ring].runtime);
}
