#include "base/clock.h"
#include "formats/tally/state.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define REASON_MAX 62

/* If rereading the mappings does not explain an address, the next attempt waits this many times as
 * long as that one took. */
#define REREAD_BACKOFF 200

static uint32_t number_in(struct clf_set *set, const void *key, size_t size)
{
    const struct clf_set_entry *entry = clf__set_add(set, key, size);
    return entry ? entry->number : 0;
}

static uint32_t text_number(struct clf_tally *tally, const char *text)
{
    return text && *text ? number_in(&tally->texts, text, strlen(text)) : 0;
}

/* Code made at run time is named in this file, by perf's convention. */
static uint32_t perf_map_path(struct clf_tally *tally)
{
    char path[32] = "/tmp/perf-", *end = path + strlen(path);
    pid_t pid = getpid(), unit = 1;
    while (pid / unit >= 10)
        unit *= 10;
    for (; unit > 0; unit /= 10)
        *end++ = (char)('0' + pid / unit % 10);
    memcpy(end, ".map", sizeof ".map");
    return text_number(tally, path);
}

static void add_range(const struct clf_code_mapping *found, void *context)
{
    struct clf_tally *tally = context;
    struct clf_tally_mapping mapping = {found->start, found->end, found->offset,
                                        *found->path ? text_number(tally, found->path)
                                                     : perf_map_path(tally),
                                        text_number(tally, found->build_id)};
    if (tally->ranges_read < CLF_TALLY_MAPPINGS_MAX)
        tally->ranges[tally->ranges_read++] = (struct clf_tally_range){
            found->start, found->end, found->header,
            number_in(&tally->mappings, &mapping, sizeof mapping), mapping.build_id};
}

/* Rereads the mappings. If that fails, as at the descriptor limit, the ranges stay as they were. */
static bool reread_mappings(struct clf_tally *tally)
{
    tally->ranges_read = 0;
    if (!clf__each_code_mapping(&tally->maps, add_range, tally))
        return false;
    tally->range_count = tally->ranges_read;
    return true;
}

void clf__tally_remap(struct clf_tally *tally)
{
    tally->next_reread_at = 0;
    if (reread_mappings(tally))
        return;
    /* Without /proc, drop each range whose build-id has changed, or new code would get the names of
     * the code that it replaced. */
    size_t kept = 0;
    for (size_t i = 0; i < tally->range_count; i++) {
        const struct clf_tally_range *range = &tally->ranges[i];
        if (text_number(tally, clf__build_id_at(&tally->maps, range->header)) == range->build_id)
            tally->ranges[kept++] = *range;
    }
    tally->range_count = kept;
}

static const struct clf_set_entry *numbered(const struct clf_set *set, uint32_t number)
{
    const struct clf_set_entry *entry = NULL;
    while (number-- > 0)
        entry = clf__set_next(set, entry);
    return entry;
}

static uint32_t inherit_text(struct clf_tally *tally, const struct clf_tally *older,
                             uint32_t number)
{
    const struct clf_set_entry *text = numbered(&older->texts, number);
    return text ? number_in(&tally->texts, text->key, text->size) : 0;
}

void clf__tally_inherit(struct clf_tally *tally, const struct clf_tally *older)
{
    if (tally->range_count > 0)
        return;
    for (size_t i = 0; i < older->range_count; i++) {
        struct clf_tally_range range = older->ranges[i];
        const struct clf_set_entry *entry = numbered(&older->mappings, range.mapping);
        if (!entry)
            continue;
        struct clf_tally_mapping mapping;
        memcpy(&mapping, entry->key, sizeof mapping);
        mapping.path = inherit_text(tally, older, mapping.path);
        range.build_id = mapping.build_id = inherit_text(tally, older, mapping.build_id);
        range.mapping = number_in(&tally->mappings, &mapping, sizeof mapping);
        tally->ranges[tally->range_count++] = range;
    }
}

uint32_t clf__tally_known_mapping(const struct clf_tally *tally, uintptr_t address)
{
    for (size_t low = 0, high = tally->range_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < tally->ranges[middle].start)
            high = middle;
        else if (address >= tally->ranges[middle].end)
            low = middle + 1;
        else
            return tally->ranges[middle].mapping;
    }
    return 0;
}

/* The mapping is looked up when the sample is taken. By the time of writing, the code may have been
 * unloaded, and other code may be at its address. */
static uint32_t mapping_of(struct clf_tally *tally, uintptr_t address)
{
    uint32_t mapping = clf__tally_known_mapping(tally, address);
    if (mapping)
        return mapping;
    int64_t now = clf__read_clock(CLOCK_MONOTONIC);
    if (now < tally->next_reread_at)
        return 0;
    int64_t spent = clf__read_clock(CLOCK_THREAD_CPUTIME_ID);
    reread_mappings(tally);
    spent = clf__read_clock(CLOCK_THREAD_CPUTIME_ID) - spent;
    mapping = clf__tally_known_mapping(tally, address);
    if (!mapping)
        tally->next_reread_at = now + REREAD_BACKOFF * spent;
    return mapping;
}

void clf__tally_reread_if_unmapped(struct clf_tally *tally)
{
    for (const struct clf_set_entry *entry = NULL;
         (entry = clf__set_next(&tally->locations, entry));) {
        const struct clf_tally_location *location = (const void *)entry->key;
        if (location->address && !location->mapping) {
            reread_mappings(tally);
            return;
        }
    }
}

static uint32_t code_location(struct clf_tally *tally, uintptr_t address)
{
    struct clf_tally_location location = {address, mapping_of(tally, address), 0};
    return number_in(&tally->locations, &location, sizeof location);
}

static uint32_t marker_location(struct clf_tally *tally, const char *word)
{
    char name[REASON_MAX + sizeof "[]"] = "[";
    size_t length = strnlen(word, REASON_MAX);
    memcpy(name + 1, word, length);
    name[1 + length] = ']';
    struct clf_tally_location location = {0, 0, text_number(tally, name)};
    return location.name ? number_in(&tally->locations, &location, sizeof location) : 0;
}

static struct clf_set_entry *add_stack(struct clf_tally *tally, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (tally->stack.locations[i] == 0)
            return NULL;
    return clf__set_add(&tally->stacks, &tally->stack,
                        offsetof(struct clf_tally_stack, locations) + depth * sizeof(uint32_t));
}

struct clf_tally *clf__tally_create(const char *event, int64_t period_nanoseconds)
{
    struct clf_tally *tally = clf__map_zeroes(sizeof *tally);
    if (!tally)
        return NULL;
    tally->event = event;
    tally->period = period_nanoseconds;
    tally->began_at = clf__read_clock(CLOCK_REALTIME);
    tally->began_monotonic = clf__read_clock(CLOCK_MONOTONIC);
    tally->texts.limit = 4 * MIB;
    tally->mappings.limit = 2 * MIB;
    tally->locations.limit = 8 * MIB;
    tally->stacks.limit = 64 * MIB;
    reread_mappings(tally); /* descriptors may run out later */
    /* The first stack, "[lost]", takes the weight of any that there is no memory for. */
    tally->stack.locations[0] = marker_location(tally, "lost");
    if (add_stack(tally, 1))
        return tally;
    clf__tally_destroy(tally);
    return NULL;
}

static struct clf_set_entry *find_entry(struct clf_tally *tally,
                                        const struct clf_tally_sample *sample)
{
    /* The names that `clearfiber report` uses for these causes. */
    static const char *const cuts[] = {[CLF_TALLY_DEPTH_LIMIT] = "depth_limit",
                                       [CLF_TALLY_NO_CFI] = "no_cfi",
                                       [CLF_TALLY_BAD_ROOT] = "bad_root"};
    const char *cut = sample->depth > CLF_TALLY_DEPTH_MAX ? cuts[CLF_TALLY_DEPTH_LIMIT]
                      : sample->is_cut                    ? cuts[sample->cut_by]
                                                          : NULL;
    const char *labels[CLF_TALLY_LABELS] = {[CLF_TALLY_LABEL] = sample->label,
                                            [CLF_TALLY_THREAD] = sample->thread,
                                            [CLF_TALLY_REASON] = sample->reason,
                                            [CLF_TALLY_CUT] = cut};
    struct clf_tally_stack *stack = &tally->stack;
    for (size_t i = 0; i < CLF_TALLY_LABELS; i++) {
        stack->labels[i] = text_number(tally, labels[i]);
        if (stack->labels[i] == 0 && labels[i] && *labels[i])
            return NULL;
    }
    stack->tid = (uint32_t)sample->tid;
    size_t depth = 0;
    if (sample->reason)
        stack->locations[depth++] = marker_location(tally, sample->reason);
    for (size_t i = 0; i < sample->depth && i < CLF_TALLY_DEPTH_MAX; i++)
        stack->locations[depth++] = code_location(tally, sample->frames[i]);
    if (cut)
        stack->locations[depth++] = marker_location(tally, "truncated");
    return add_stack(tally, depth);
}

void clf__tally_add(struct clf_tally *tally, const struct clf_tally_sample *sample)
{
    struct clf_set_entry *entry = find_entry(tally, sample);
    if (!entry)
        entry = clf__set_next(&tally->stacks, NULL);
    entry->values[0] += sample->count;
    entry->values[1] += sample->nanoseconds;
}

void clf__tally_destroy(struct clf_tally *tally)
{
    if (!tally)
        return;
    clf__set_deinit(&tally->texts);
    clf__set_deinit(&tally->mappings);
    clf__set_deinit(&tally->locations);
    clf__set_deinit(&tally->stacks);
    munmap(tally, sizeof *tally);
}
