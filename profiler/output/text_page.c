#include "output/text_page.h"

#include "base/escape.h"
#include "base/memory.h"
#include "profile/phrase.h"
#include "profile/short_names.h"

#include <stdlib.h>
#include <string.h>

#define BULLET "  * "

enum {
    LEAST_TITLE_COLUMNS = 16,
    CUTS_TRIED = 4,
};

void clf_text_page_init(struct clf_text_page *page, const struct clf_view *view, FILE *stream)
{
    *page = (struct clf_text_page){.stream = stream,
                                   .view = view,
                                   .columns = view->options->full_names ? CLF_UNLIMITED_COLUMNS
                                                                        : clf_columns_of(stream)};
}

void clf_text_page_deinit(struct clf_text_page *page)
{
    free(page->sorted_names);
}

void clf_put_sentence(const struct clf_text_page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = clf_vformat(format, arguments);
    va_end(arguments);
    clf_put_wrapped(text, 0, page->columns, page->stream);
    free(text);
}

void clf_put_summary(const struct clf_text_page *page, const char *prefix, const char *title,
                     const struct clf_view *view)
{
    char *rest = clf_describe_view(view);
    int room = page->columns - clf_width_of(prefix) - (int)strlen(": ") - clf_width_of(rest);
    char *fitted = clf_cut_middle(title, room > LEAST_TITLE_COLUMNS ? room : LEAST_TITLE_COLUMNS);
    clf_put_sentence(page, "%s%s: %s", prefix, fitted, rest);
    free(fitted);
    free(rest);
}

void clf_put_note(struct clf_text_page *page, const char *note)
{
    int indent = fprintf(page->stream, BULLET), room = page->columns - indent;
    if (page->view->options->whole_notes || clf_width_of(note) <= room) {
        clf_put_wrapped(note, indent, page->columns, page->stream);
        return;
    }
    size_t length = clf_head_that_fits(note, room - 1);
    const char *space = memrchr(note, ' ', length + 1);
    char *head =
        clf_format("%.*s" CLF_CUT_MARK, (int)(space ? (size_t)(space - note) : length), note);
    clf_put_wrapped(head, indent, CLF_UNLIMITED_COLUMNS, page->stream);
    free(head);
    page->has_cut_notes = true;
}

void clf_put_notes(struct clf_text_page *page, const struct clf_notes *notes, size_t most)
{
    size_t spare = most; /* lines for details, once every other note has one */
    for (size_t i = 0; i < notes->count; i++)
        spare -= spare > 0 && notes->captions[i] && !notes->is_detail[i];
    size_t room[] = {most, spare};
    for (size_t i = 0; i < notes->count; i++) {
        if (page->view->options->whole_notes) {
            clf_put_note(page, notes->lines[i]);
        } else if (notes->captions[i] && room[notes->is_detail[i]] > 0) {
            room[notes->is_detail[i]]--;
            clf_put_note(page, notes->captions[i]);
        } else if (notes->captions[i]) {
            page->has_cut_notes = true;
        }
    }
}

void clf_end_notes(const struct clf_text_page *page)
{
    if (page->has_cut_notes)
        fputs(BULLET "--notes shows them all in full.\n", page->stream);
}

/* The parts of a name that a cut keeps, by their lengths in bytes. */
struct cut {
    const char *name;
    size_t head, tail;
    const char *middle;
    size_t middle_length; /* or 0 */
};

static bool stands_for(const struct cut *cut, const char *other)
{
    size_t length = strlen(other);
    return length >= cut->head + cut->tail &&
           strcmp(other + length - cut->tail, cut->name + strlen(cut->name) - cut->tail) == 0 &&
           memmem(other + cut->head, length - cut->head - cut->tail, cut->middle,
                  cut->middle_length);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Another name that the cut stands for, or NULL. It is one that begins most alike. */
static const char *find_rival(struct clf_text_page *page, const struct cut *cut)
{
    uint32_t count = page->view->function_count;
    if (!page->sorted_names) {
        page->sorted_names = clf_alloc(count, sizeof *page->sorted_names);
        for (uint32_t i = 0; i < count; i++)
            page->sorted_names[i] = page->view->functions[i].short_name;
        qsort(page->sorted_names, count, sizeof *page->sorted_names, compare_names);
    }
    const char **sorted = page->sorted_names;
    const char **own = bsearch(&cut->name, sorted, count, sizeof *sorted, compare_names);
    for (ptrdiff_t step = -1; own && step <= 1; step += 2)
        for (ptrdiff_t at = own - sorted + step;
             at >= 0 && at < count && strncmp(sorted[at], cut->name, cut->head) == 0; at += step)
            if (stands_for(cut, sorted[at]))
                return sorted[at];
    return NULL;
}

/* Keeps the start, the end, and the text from about `from` on. */
static struct cut cut_around(const char *name, size_t from, int room)
{
    int head = room / 5, tail = room / 3, middle = room - head - tail - 2;
    struct cut cut = {name, clf_head_that_fits(name, head), clf_tail_that_fits(name, tail), name,
                      0};
    size_t end = strlen(name) - cut.tail;
    from = from < cut.head ? cut.head : from < end ? from : end;
    size_t length = clf_head_that_fits(name + from, middle);
    cut.middle = name + from;
    cut.middle_length = length < end - from ? length : end - from;
    return cut;
}

/* Keeps the function's own name, which lies between its scopes and its parameters. */
static struct cut first_cut(const char *name, int room)
{
    const char *own = name;
    for (const char *inner; (inner = clf_without_outer_scope(own));)
        own = inner;
    struct cut cut = {name, clf_head_that_fits(name, room / 3),
                      clf_tail_that_fits(name, room - room / 3 - 1), name, 0};
    return own == name || strlen(own) <= cut.tail ? cut
                                                  : cut_around(name, (size_t)(own - name), room);
}

/* Keeps the place where the name parts from `rival`, and a little before it. */
static struct cut cut_at_difference(const char *name, const char *rival, int room)
{
    size_t same = 0;
    while (name[same] && name[same] == rival[same])
        same++;
    while (same > 0 && (name[same] & 0xc0) == 0x80)
        same--;
    char *before = clf_format("%.*s", (int)same, name);
    size_t lead = clf_tail_that_fits(before, room / 6);
    free(before);
    return cut_around(name, same - lead, room);
}

/* For the caller to free; or NULL if every cut that was tried stands for another name too. */
static char *cut_name(struct clf_text_page *page, const char *name, int room)
{
    struct cut cut = first_cut(name, room);
    for (int tried = 0; tried < CUTS_TRIED; tried++) {
        const char *rival = find_rival(page, &cut), *tail = name + strlen(name) - cut.tail;
        if (rival) {
            cut = cut_at_difference(name, rival, room);
            continue;
        }
        bool joins_head = cut.middle_length == 0 || cut.middle == name + cut.head;
        return clf_format("%.*s%s%.*s%s%s", (int)cut.head, name, joins_head ? "" : CLF_CUT_MARK,
                          (int)cut.middle_length, cut.middle,
                          cut.middle + cut.middle_length == tail ? "" : CLF_CUT_MARK, tail);
    }
    return NULL;
}

void clf_put_name(struct clf_text_page *page, const struct clf_function *function,
                  const char *object, int used)
{
    const char *name = function->short_name;
    int room = page->columns - used, width = clf_width_of(name);
    char *text = width > room ? cut_name(page, name, room)
                 : object && width + clf_width_of(object) + (int)strlen("  ()") <= room
                     ? clf_format("%s  (%s)", name, object)
                     : NULL;
    clf_put_wrapped(text ? text : name, used, page->columns, page->stream);
    free(text);
}
