#include "unwind/space.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

bool clf_mapping_has_no_file(const struct clf_mapping *mapping)
{
    static const char *const prefixes[] = {"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "/memfd:", "[anon",     "[heap]",         "[stack"};
    for (size_t i = 0; i < CLF_COUNT_OF(prefixes); i++)
        if (strncmp(mapping->path, prefixes[i], strlen(prefixes[i])) == 0)
            return !mapping->build_id;
    return *mapping->path == '\0';
}

/* The index of the first mapping that ends after `address`. */
static size_t first_after(const struct clf_space *space, uint64_t address)
{
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void reserve(struct clf_space *space, size_t count)
{
    if (count <= space->capacity)
        return;
    space->capacity = count + count / 2;
    space->mappings = clf_resize(space->mappings, space->capacity, sizeof *space->mappings);
}

void clf_space_map(struct clf_space *space, const struct clf_mapping *mapping)
{
    static uint32_t last_layout;
    if (mapping->end <= mapping->start)
        return;
    size_t first = first_after(space, mapping->start), end = first;
    while (end < space->count && space->mappings[end].start < mapping->end)
        end++;
    if (end > first || space->shares_layout || space->layout == 0)
        space->layout = ++last_layout;
    space->shares_layout = false;

    struct clf_mapping pieces[3];
    size_t count = 0;
    if (end > first && space->mappings[first].start < mapping->start) {
        pieces[count] = space->mappings[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] = *mapping;
    if (end > first && space->mappings[end - 1].end > mapping->end) {
        pieces[count] = space->mappings[end - 1];
        pieces[count].offset += mapping->end - pieces[count].start;
        pieces[count++].start = mapping->end;
    }
    reserve(space, space->count + count);
    memmove(space->mappings + first + count, space->mappings + end,
            (space->count - end) * sizeof *pieces);
    memcpy(space->mappings + first, pieces, count * sizeof *pieces);
    space->count += count - (end - first);
}

void clf_space_copy(struct clf_space *to, struct clf_space *from)
{
    if (to == from)
        return;
    reserve(to, from->count);
    if (from->count > 0)
        memcpy(to->mappings, from->mappings, from->count * sizeof *to->mappings);
    to->count = from->count;
    to->layout = from->layout;
    to->shares_layout = from->shares_layout = true;
}

void clf_space_clear(struct clf_space *space)
{
    free(space->mappings);
    *space = (struct clf_space){0};
}

bool clf_space_has_code(const struct clf_space *space, uint64_t start, uint64_t end)
{
    for (size_t i = first_after(space, start); i < space->count && space->mappings[i].start < end;
         i++)
        if (space->mappings[i].is_executable)
            return true;
    return false;
}

const struct clf_mapping *clf_space_find(const struct clf_space *space, uint64_t address)
{
    size_t index = first_after(space, address);
    return index < space->count && space->mappings[index].start <= address ? &space->mappings[index]
                                                                           : NULL;
}
