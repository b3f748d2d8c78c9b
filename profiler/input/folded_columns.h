/* Tells a file with two counts on each line, "main;parse 30 50", from one whose names end in
 * numbers, "main;shard 1 50". One line cannot, but the whole file mostly can. */
#ifndef CLF_INPUT_FOLDED_COLUMNS_H
#define CLF_INPUT_FOLDED_COLUMNS_H

#include "base/intern.h"

/* A zeroed one has seen no lines. */
struct clf_folded_columns {
    uint64_t stacks, with_number; /* lines; the latter's stacks end in a number */
    uint64_t first_with_number;   /* a line's number */
    /* The rest is kept only while every stack ends in a number. */
    struct clf_intern stems; /* the stacks without their numbers */
    double numbers, weights; /* sums */
    bool has_repeated_stem, is_unsorted;
};

/* `stack` is a line without its weight, and the byte after it is the blank that followed. */
void clf_folded_columns_add(struct clf_folded_columns *columns, const char *stack, size_t length,
                            uint64_t weight, uint64_t line);
bool clf_folded_columns_are_two(const struct clf_folded_columns *columns);
void clf_folded_columns_deinit(struct clf_folded_columns *columns);

#endif
