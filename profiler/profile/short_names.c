#include "profile/short_names.h"

#include "base/escape.h"
#include "base/memory.h"
#include "profile/name_details.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHORT_LIST = 32,  /* a list that is shown has all its items, if they take no more bytes */
    ROUNDS_MAX = 200, /* names that still read alike are then shown whole */
};

/* A hidden detail that lies in no other hidden one. */
struct gap {
    uint32_t offset; /* in the short name */
    uint32_t detail;
};

struct entry {
    const char *full;
    struct clf_detail *details;
    uint32_t detail_count;
    const char *text;         /* its present short name, or NULL before it has one */
    struct entry *next_alike; /* that has the same, or NULL */
    struct gap *gaps;
    uint32_t gap_count;
    uint32_t compared; /* how many of the gaps have been compared with those of its like */
};

struct reading {
    struct entry *first; /* of those that have it, or NULL */
    bool is_queued;
};

struct shortener {
    struct entry *entries;
    struct clf_intern texts; /* every short name that has been tried */
    struct reading *readings;
    uint32_t *queue; /* readings that several entries have */
    size_t queued;
    char *buffer;
};

/* How much of a hidden item stays: the comma before it. */
static uint32_t comma_length(const char *full, const struct clf_detail *item)
{
    uint32_t length = (uint32_t)strspn(full + item->begin, ", ");
    return length < item->end - item->begin ? length : item->end - item->begin;
}

/* Writes the part of the name from `at` to `end`, whose details begin with number `first`. It notes
 * the gaps, and returns the length. */
static size_t write_part(struct entry *entry, uint32_t first, uint32_t at, uint32_t end, char *text)
{
    char *out = text;
    uint32_t run_end = UINT32_MAX; /* of hidden items, which share one mark */
    entry->gap_count = 0;
    for (uint32_t i = first; i < entry->detail_count && entry->details[i].begin < end;) {
        const struct clf_detail *detail = &entry->details[i];
        if (detail->is_shown) {
            i++;
            continue;
        }
        out = mempcpy(out, entry->full + at, detail->begin - at);
        if (detail->kind == CLF_DETAIL_ITEM && detail->begin != run_end) {
            out = mempcpy(out, entry->full + detail->begin, comma_length(entry->full, detail));
            out = stpcpy(out, CLF_HIDDEN_ITEMS);
        }
        if (detail->kind == CLF_DETAIL_ITEM || detail->begin == run_end)
            run_end = detail->end;
        entry->gaps[entry->gap_count++] = (struct gap){(uint32_t)(out - text), i};
        at = detail->end;
        i = detail->next;
    }
    out = mempcpy(out, entry->full + at, end - at);
    *out = '\0';
    return (size_t)(out - text);
}

/* Files the entry under its present short name, and queues that if another has it too. */
static void file_entry(struct shortener *shortener, uint32_t number)
{
    struct entry *entry = &shortener->entries[number];
    size_t length = write_part(entry, 0, 0, (uint32_t)strlen(entry->full), shortener->buffer);
    uint32_t known = shortener->texts.count;
    uint32_t text = clf_intern(&shortener->texts, shortener->buffer, length + 1);
    entry->text = shortener->texts.entries[text].key;
    if (text == known) {
        shortener->readings = clf_grow(shortener->readings, known, sizeof *shortener->readings);
        shortener->readings[known] = (struct reading){0};
    }
    struct reading *reading = &shortener->readings[text];
    entry->next_alike = reading->first;
    reading->first = entry;
    if (entry->next_alike && !reading->is_queued) {
        reading->is_queued = true;
        shortener->queue = clf_grow(shortener->queue, shortener->queued, sizeof *shortener->queue);
        shortener->queue[shortener->queued++] = text;
    }
}

/* A difference in a list tells a reader most, and is shown first. */
static int rank_of(enum clf_detail_kind kind)
{
    return kind <= CLF_DETAIL_ITEM ? 0 : kind <= CLF_DETAIL_MINOR ? 1 : 2;
}

/* The detail in the entry's next gap of that rank, or NULL. */
static struct clf_detail *next_hidden(struct entry *entry, int rank)
{
    for (; entry->compared < entry->gap_count; entry->compared++) {
        struct clf_detail *detail = &entry->details[entry->gaps[entry->compared].detail];
        if (rank_of(detail->kind) == rank)
            return detail;
    }
    return NULL;
}

/* Orders gaps by where they are. No gap comes last. */
static uint64_t place_of(const struct entry *entry, const struct clf_detail *detail)
{
    return detail ? (uint64_t)entry->gaps[entry->compared].offset << 8 | detail->kind : UINT64_MAX;
}

/* Shows the first detail of that rank in which the entries differ. Returns false if none. */
static bool show_difference(struct entry *first, int rank)
{
    uint64_t place;
    for (;;) {
        const struct clf_detail *model = next_hidden(first, rank);
        bool differs = false;
        place = place_of(first, model);
        for (struct entry *entry = first; entry; entry = entry->next_alike) {
            const struct clf_detail *own = next_hidden(entry, rank);
            differs = differs || place_of(entry, own) != place ||
                      (own && model &&
                       (own->end - own->begin != model->end - model->begin ||
                        memcmp(entry->full + own->begin, first->full + model->begin,
                               own->end - own->begin) != 0));
            place = place_of(entry, own) < place ? place_of(entry, own) : place;
        }
        if (differs || !model)
            break;
        for (struct entry *entry = first; entry; entry = entry->next_alike)
            entry->compared++;
    }
    if (place == UINT64_MAX)
        return false;
    for (struct entry *entry = first; entry; entry = entry->next_alike) {
        struct clf_detail *own = next_hidden(entry, rank);
        if (own && place_of(entry, own) == place) {
            own->is_shown = true;
        } else if ((place & 0xff) == CLF_DETAIL_ITEM) {
            /* Its list is shorter, which only its last item can show. */
            for (uint32_t i = entry->compared; i-- > 0 && entry->gaps[i].offset == place >> 8;) {
                own = &entry->details[entry->gaps[i].detail];
                if (own->kind == CLF_DETAIL_ITEM) {
                    own->is_shown = true;
                    break;
                }
            }
        }
    }
    return true;
}

/* Each round shows more of names that read alike, and whole names are distinct. So this ends. */
static void tell_apart(struct shortener *shortener, uint32_t count)
{
    struct entry *entries = shortener->entries;
    uint32_t *changed = clf_alloc(count, sizeof *changed);
    for (uint32_t i = 0; i < shortener->texts.count; i++)
        shortener->readings[i].first = NULL;
    for (uint32_t i = 0; i < count; i++)
        file_entry(shortener, i);
    for (unsigned round = 0; shortener->queued > 0; round++) {
        uint32_t changed_count = 0;
        while (shortener->queued > 0) {
            struct reading *reading = &shortener->readings[shortener->queue[--shortener->queued]];
            bool has_shown = false;
            for (int rank = 0; rank <= rank_of(CLF_DETAIL_TAG) && round < ROUNDS_MAX; rank++) {
                for (struct entry *entry = reading->first; entry; entry = entry->next_alike)
                    entry->compared = 0;
                has_shown = has_shown || (reading->first && show_difference(reading->first, rank));
            }
            for (struct entry *entry = reading->first; entry; entry = entry->next_alike) {
                entry->detail_count = has_shown ? entry->detail_count : 0;
                changed[changed_count++] = (uint32_t)(entry - entries);
            }
            *reading = (struct reading){0};
        }
        for (uint32_t i = 0; i < changed_count; i++)
            file_entry(shortener, changed[i]);
    }
    free(changed);
}

/* f(int, long) reads better than f(..., long), and f(Options&, ...) than f(...). */
static void fill_list(struct entry *entry, uint32_t list, char *buffer)
{
    struct clf_detail *details = entry->details;
    size_t length = 0;
    bool shows_any = false;
    for (uint32_t i = list + 1; i < details[list].next; i = details[i].next) {
        if (details[i].kind == CLF_DETAIL_ITEM)
            length += write_part(entry, i + 1, details[i].begin, details[i].end, buffer);
        shows_any |= details[i].is_shown;
    }
    for (uint32_t i = list + 1; i < details[list].next; i = details[i].next)
        if (details[i].kind == CLF_DETAIL_ITEM)
            details[i].is_shown |= length <= SHORT_LIST || (i == list + 1 && !shows_any);
}

static void show_what_helps(struct entry *entry, char *buffer)
{
    for (uint32_t i = entry->detail_count; i-- > 0;) {
        struct clf_detail *detail = &entry->details[i];
        if (detail->kind == CLF_DETAIL_TAG)
            detail->is_shown = true;
        else if (detail->is_shown && detail->kind <= CLF_DETAIL_PARAMETERS)
            fill_list(entry, i, buffer);
    }
}

void clf_shorten_names(struct clf_name *names, size_t count, struct clf_intern *strings)
{
    struct shortener shortener = {.entries = clf_alloc(count, sizeof *shortener.entries),
                                  .readings = clf_alloc(1, sizeof *shortener.readings)};
    struct clf_intern distinct = {0};
    uint32_t *entry_of = clf_alloc(count, sizeof *entry_of);
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(names[i].full);
        longest = length > longest ? length : longest;
        entry_of[i] = clf_intern(&distinct, names[i].full, length);
        struct entry *entry = &shortener.entries[entry_of[i]];
        if (!entry->full) {
            entry->full = names[i].full;
            entry->details = clf_find_details(entry->full, &entry->detail_count);
            entry->gaps = clf_alloc(entry->detail_count, sizeof *entry->gaps);
        }
        if (names[i].stays_whole)
            entry->detail_count = 0;
    }
    shortener.buffer = clf_alloc(longest + 1, 1 + strlen(CLF_HIDDEN_ITEMS));
    tell_apart(&shortener, distinct.count);
    for (uint32_t i = 0; i < distinct.count; i++)
        show_what_helps(&shortener.entries[i], shortener.buffer);
    tell_apart(&shortener, distinct.count);

    for (size_t i = 0; i < count; i++) {
        const char *text = shortener.entries[entry_of[i]].text;
        names[i].shortened = !text || strcmp(text, names[i].full) == 0
                                 ? names[i].full
                                 : clf_intern_string(strings, text);
    }
    for (uint32_t i = 0; i < distinct.count; i++) {
        free(shortener.entries[i].details);
        free(shortener.entries[i].gaps);
    }
    clf_intern_deinit(&distinct);
    clf_intern_deinit(&shortener.texts);
    free(shortener.buffer);
    free(shortener.queue);
    free(shortener.readings);
    free(shortener.entries);
    free(entry_of);
}

/* How far a reading of the full name has come in it, and in the text. */
struct progress {
    uint32_t in_full, in_text;
    uint32_t follows_hidden_item;
};

static void reach(struct clf_intern *reached, size_t in_full, size_t in_text, bool follows_item)
{
    struct progress progress = {(uint32_t)in_full, (uint32_t)in_text, follows_item};
    clf_intern(reached, &progress, sizeof progress);
}

static void hide(struct clf_intern *reached, struct progress from, const char *text,
                 const char *full, const struct clf_detail *detail)
{
    size_t comma = comma_length(full, detail), mark = strlen(CLF_HIDDEN_ITEMS);
    text += from.in_text;
    if (detail->kind != CLF_DETAIL_ITEM || from.follows_hidden_item)
        reach(reached, detail->end, from.in_text, from.follows_hidden_item);
    else if (strncmp(text, full + detail->begin, comma) == 0 &&
             strncmp(text + comma, CLF_HIDDEN_ITEMS, mark) == 0)
        reach(reached, detail->end, from.in_text + comma + mark, true);
}

/* Tries every way of hiding details at once, breadth first. */
static bool can_read_as(const char *text, const char *full, const struct clf_detail *details,
                        uint32_t count)
{
    uint32_t *first_at = clf_alloc(strlen(full) + 1, sizeof *first_at); /* a number plus one */
    for (uint32_t i = count; i-- > 0;)
        first_at[details[i].begin] = i + 1;
    struct clf_intern reached = {0};
    bool is_read = false;
    reach(&reached, 0, 0, false);
    for (uint32_t next = 0; next < reached.count && !is_read; next++) {
        struct progress at = *(const struct progress *)reached.entries[next].key;
        const char *rest = text + at.in_text;
        char byte = full[at.in_full];
        is_read = !byte && !*rest;
        if (byte && byte == *rest)
            reach(&reached, at.in_full + 1, at.in_text + 1, false);
        if (strncmp(rest, CLF_CUT_MARK, strlen(CLF_CUT_MARK)) == 0) {
            reach(&reached, at.in_full, at.in_text + strlen(CLF_CUT_MARK), false);
            reach(&reached, at.in_full + (byte != '\0'), at.in_text, false);
        }
        for (uint32_t i = first_at[at.in_full];
             i > 0 && i <= count && details[i - 1].begin == at.in_full; i++)
            hide(&reached, at, text, full, &details[i - 1]);
    }
    clf_intern_deinit(&reached);
    free(first_at);
    return is_read;
}

static bool stands_for(const char *text, const char *full, const struct clf_detail *details,
                       uint32_t count)
{
    if (count == 0 && !strstr(text, CLF_CUT_MARK))
        return false;
    char *raw = clf_unescape(text);
    bool is_read = can_read_as(raw, full, details, count) ||
                   (strcmp(raw, text) != 0 && can_read_as(text, full, details, count));
    free(raw);
    return is_read;
}

bool clf_is_short_for(const char *text, const char *full)
{
    if (clf_is_shown_as(full, text))
        return true;
    uint32_t count;
    struct clf_detail *details = clf_find_details(full, &count);
    bool is_short = stands_for(text, full, details, count);
    free(details);
    return is_short;
}

bool clf_is_cut_from(const char *text, const char *full)
{
    return clf_is_shown_as(full, text) || stands_for(text, full, NULL, 0);
}

const char *clf_without_outer_scope(const char *name)
{
    int depth = 0;
    for (const char *c = name; *c; c++) {
        depth += (strchr("<({[", *c) != NULL) - (strchr(">)}]", *c) != NULL);
        if (depth != 0 || c[0] != ':' || c[1] != ':')
            continue;
        bool needs_scope =
            strchr("<{$'", c[2]) || strncmp(c + 2, "operator()", strlen("operator()")) == 0;
        return needs_scope ? NULL : c + 2;
    }
    return NULL;
}
