#include "input/folded_columns.h"

#include "input/lines.h"

#include <stdlib.h>
#include <string.h>

/* Two profiles that are worth comparing weigh about the same, within this factor. */
#define COMPARABLE 10

/* The stack's last word, if it could be a count. A weight after a tab leaves no doubt about a
 * number after a space. */
static const char *final_number(const char *stack, const char *end)
{
    const char *word = end;
    while (word > stack && strchr("0123456789.,eE+-%", word[-1]))
        word--;
    return word > stack && word < end && word[-1] == *end && clf_is_digit(word[*word == '-'])
               ? word
               : NULL;
}

/* Whether we could have written the stems in this order: by name, frame by frame. */
static bool is_in_order(const struct clf_intern_entry *earlier,
                        const struct clf_intern_entry *later)
{
    const unsigned char *a = earlier->key, *b = later->key;
    for (size_t i = 0; i < earlier->size && i < later->size; i++) {
        if (a[i] == b[i])
            continue;
        bool is_escaped = a[i] == '\\' || b[i] == '\\'; /* it was sorted as another byte */
        return is_escaped || a[i] == ';' || (b[i] != ';' && a[i] < b[i]);
    }
    return true; /* the numbers decide */
}

void clf_folded_columns_add(struct clf_folded_columns *columns, const char *stack, size_t length,
                            uint64_t weight, uint64_t line)
{
    const char *number = final_number(stack, stack + length);
    if (number && columns->with_number++ == 0)
        columns->first_with_number = line;
    if (columns->with_number < ++columns->stacks || !number || columns->has_repeated_stem)
        return;
    columns->numbers += strtod(number, NULL);
    columns->weights += (double)weight;
    uint32_t known = columns->stems.count;
    if (clf_intern(&columns->stems, stack, (size_t)(number - stack)) < known)
        columns->has_repeated_stem = true;
    else if (known > 0)
        columns->is_unsorted |=
            !is_in_order(&columns->stems.entries[known - 1], &columns->stems.entries[known]);
}

/* A differential file has each stack once, so "shard 1" beside "shard 2" are names. So are numbers
 * that are nothing like the weights, in a file that we could have written. */
bool clf_folded_columns_are_two(const struct clf_folded_columns *columns)
{
    if (columns->stacks == 0 || columns->with_number < columns->stacks ||
        columns->has_repeated_stem)
        return false;
    return columns->is_unsorted || columns->weights == 0 ||
           (columns->numbers * COMPARABLE >= columns->weights &&
            columns->weights * COMPARABLE >= columns->numbers);
}

void clf_folded_columns_deinit(struct clf_folded_columns *columns)
{
    clf_intern_deinit(&columns->stems);
}
