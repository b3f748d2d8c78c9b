/* Names a flight's places, and finds in each the program's own code. */
#include "trace/flight_parts.h"

#include "base/memory.h"
#include "base/prefix.h"

#include <stdlib.h>

static bool begins_with_any(const char *text, const char *const *starts)
{
    while (*starts && !clf__starts_with(text, *starts))
        starts++;
    return *starts;
}

static uint32_t frame_at(struct clf_flight *flight, const struct clf_space *space, uint64_t address)
{
    struct clf_frame frame = {.offset = address};
    const struct clf_mapping *mapping = clf_space_find(space, address);
    if (mapping) {
        frame.object = mapping->path;
        frame.build_id = mapping->build_id;
        frame.offset += mapping->offset - mapping->start;
    }
    return clf_profile_add_frame(&flight->profile, &frame);
}

static void expand(struct clf_flight *flight, const struct clf_space *space,
                   const uint64_t *addresses, struct clf_flight_place *place)
{
    for (size_t i = 0; i < CLF_FLIGHT_DEPTH && addresses[i]; i++) {
        uint32_t nameless = frame_at(flight, space, addresses[i]), count;
        const uint32_t *named = clf_profile_expand(&flight->profile, &nameless, &count);
        for (uint32_t j = 0; j < count; j++) {
            const struct clf_frame *frame = clf_profile_frame(&flight->profile, named[j]);
            place->frames = clf_grow(place->frames, place->depth, sizeof *place->frames);
            place->frames[place->depth++] = (struct clf_flight_frame){
                frame->symbol, frame->file, frame->object, frame->offset, frame->line, false};
        }
    }
}

/* The directory of the library's sources, as the debug information has it; or NULL. */
static char *find_sources(const struct clf_flight *flight)
{
    for (const struct clf_flight_place *place = flight->places;
         place < flight->places + flight->place_count; place++) {
        for (uint32_t i = 0; i < place->depth; i++) {
            const char *file = place->frames[i].file;
            const char *folder = file ? strstr(file, "runtime/sched/") : NULL;
            if (folder && clf__starts_with(place->frames[i].function, "clf_"))
                return clf_format("%.*sruntime/", (int)(folder - file), file);
        }
    }
    return NULL;
}

static bool is_library(const struct clf_flight_frame *frame, const char *sources)
{
    static const char *const functions[] = {"clf_", "clf::", "std::", "__", NULL};
    static const char *const objects[] = {"libclearfiber", "libc.so",  "libc-",     "libpthread",
                                          "libm.so",       "ld-",      "libstdc++", "libc++",
                                          "libgcc_s",      "liburing", "[vdso]",    NULL};
    return begins_with_any(frame->function, functions) ||
           (frame->object && begins_with_any(basename(frame->object), objects)) ||
           (sources && clf__starts_with(frame->file, sources)) ||
           (frame->file &&
            (strstr(frame->file, "include/clearfiber/") || strstr(frame->file, "include/c++/")));
}

/* Linked statically and without debug information, the library's static functions look like the
 * program's. They are told by their caller: a function of the library that never calls back. */
static bool is_called_by_library(const struct clf_flight_place *place, uint32_t index)
{
    static const char *const call_back[] = {"clf_fiber_",  "clf_coro_",   "clf__coro_",  "clf_once",
                                            "clf__locals", "clf_reader_", "clf_writer_", NULL};
    for (; index < place->depth && !place->frames[index].file; index++)
        if (clf__starts_with(place->frames[index].function, "clf_"))
            return !begins_with_any(place->frames[index].function, call_back);
    return false;
}

void clf_flight_name_places(struct clf_flight *flight, const struct clf_flight_addresses *addresses,
                            const struct clf_space *space)
{
    struct clf_finder *finder = clf_finder_create(&flight->search, &flight->profile);
    for (size_t i = 0; i < flight->place_count; i++)
        for (size_t j = 0; j < CLF_FLIGHT_DEPTH && addresses[i].frames[j]; j++)
            frame_at(flight, space, addresses[i].frames[j]);
    clf_symbolize(finder, false);
    clf_finder_destroy(finder);
    for (size_t i = 0; i < flight->profile.gap_count; i++)
        clf_profile_warn(&flight->profile, "frames in %s have no names: %s",
                         flight->profile.gaps[i].object, flight->profile.gaps[i].problem);

    flight->places = clf_alloc(flight->place_count, sizeof *flight->places);
    for (size_t i = 0; i < flight->place_count; i++)
        expand(flight, space, addresses[i].frames, &flight->places[i]);
    char *sources = find_sources(flight);
    for (size_t i = 0; i < flight->place_count; i++) {
        struct clf_flight_place *place = &flight->places[i];
        for (uint32_t j = 0; j < place->depth; j++)
            place->frames[j].is_library = (j == 0 && addresses[i].is_of_park) ||
                                          is_library(&place->frames[j], sources) ||
                                          is_called_by_library(place, j);
        while (place->own < place->depth && place->frames[place->own].is_library)
            place->own++;
    }
    free(sources);
}
