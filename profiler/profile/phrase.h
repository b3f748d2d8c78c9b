/* Formats numbers for people to read. */
#ifndef CLF_PROFILE_PHRASE_H
#define CLF_PROFILE_PHRASE_H

#include "profile/view.h"

/* It may quote a unit from the input, unescaped. */
struct clf_phrase {
    char text[256];
};

/* With commas between the thousands. */
struct clf_phrase clf_grouped(uint64_t number);

/* Whether the unit is one of time or of size, whose amounts carry a unit of their own. */
bool clf_is_scaled(const char *unit);

/* A time or a size to three digits, as "158 ms" or "1.50 MiB". Any other is the bare number. */
struct clf_phrase clf_describe_amount(const char *unit, uint64_t amount);

/* Such as "+158 ms" for a time, and "-12.3M" or "+450" for a count. */
struct clf_phrase clf_describe_difference(const char *unit, uint64_t before, uint64_t after);

/* Whether a total's period only repeats its number of samples. */
bool clf_only_counts_samples(const char *unit, struct clf_weight total);

/* Such as "4,012 samples, 4.02 s", "12 samples, 48,000 cycles" or "203 samples". */
struct clf_phrase clf_describe_total(const char *unit, struct clf_weight total);

/* The same for a part of the view's total. */
struct clf_phrase clf_describe_weight(const struct clf_view *view, struct clf_weight weight);

/* The view's event and total, as "cycles: 12 samples, 48,000 cycles". The event "samples" goes
 * without saying. For the caller to free. */
char *clf_describe_view(const struct clf_view *view);

#endif
