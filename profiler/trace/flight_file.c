/* Tells a saved flight from a core, and reads either. */
#include "trace/flight_parts.h"

#include "base/memory.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* `start` has been read already. The file may be a pipe. */
static bool read_saved(struct clf_flight *flight, FILE *file, const char *path, const char *start,
                       size_t size, struct clf_error *error)
{
    size_t capacity = 1 << 16;
    char *bytes = memcpy(clf_alloc(capacity, 1), start, size);
    while ((size += fread(bytes + size, 1, capacity - size, file)) == capacity)
        bytes = clf_resize(bytes, capacity *= 2, 1);
    bool succeeded = ferror(file)
                         ? clf_fail(error, "bad_input", "cannot read %s: %s", path, strerror(errno))
                         : clf_flight_parse(flight, bytes, size, path, error);
    free(bytes);
    return succeeded;
}

bool clf_flight_read_file(struct clf_flight *flight, const char *path, const char *executable,
                          struct clf_search search, struct clf_error *error)
{
    *flight = (struct clf_flight){.source = CLF_FLIGHT_FROM_FILE, .search = search};
    FILE *file = fopen(path, "re");
    if (!file)
        return clf_fail(error, "bad_input", "cannot open %s: %s", path, strerror(errno));
    char start[sizeof CLF_FLIGHT_MAGIC - 1];
    size_t size = fread(start, 1, sizeof start, file);
    bool succeeded;
    if (ferror(file))
        succeeded = clf_fail(error, "bad_input", "cannot read %s: %s", path, strerror(errno));
    else if (size == 0)
        succeeded = clf_fail(error, "bad_input", "%s is empty", path);
    else if (size >= SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0)
        succeeded = clf_flight_read_core(flight, path, executable, error);
    else if (memcmp(start, CLF_FLIGHT_MAGIC, size) == 0)
        succeeded = read_saved(flight, file, path, start, size, error);
    else
        succeeded =
            clf_fail(error, "bad_input", "%s is neither a saved flight recording nor a core", path);
    fclose(file);
    return succeeded;
}

void clf_flight_deinit(struct clf_flight *flight)
{
    for (size_t i = 0; flight->places && i < flight->place_count; i++)
        free(flight->places[i].frames);
    free(flight->places);
    free(flight->events);
    free(flight->rings);
    free(flight->labels);
    free(flight->reasons);
    clf_profile_deinit(&flight->profile);
}
