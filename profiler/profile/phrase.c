#include "profile/phrase.h"

#include "base/memory.h"

#include "profile/events.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct scale {
    double step;
    const char *suffixes[8]; /* NULL ends them */
};

static const struct scale times = {1000, {" ns", " us", " ms", " s"}};
static const struct scale sizes = {1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"}};
static const struct scale counts = {1000, {"", "k", "M", "G", "T", "P", "E"}};

/* Gives what turns an amount of the unit into one of the scale's first. */
static const struct scale *scale_of(const char *unit, double *factor)
{
    struct clf_measure measure = clf_measure_of(unit);
    *factor = (double)measure.factor;
    return strcmp(measure.base, "nanoseconds") == 0 ? &times
           : strcmp(measure.base, "bytes") == 0     ? &sizes
                                                    : &counts;
}

static struct clf_phrase rounded(const char *unit, double amount, const char *plus)
{
    double factor;
    const struct scale *scale = scale_of(unit, &factor);
    const char *const *suffix = scale->suffixes;
    int decimals = 0;
    for (amount *= factor; fabs(amount) >= 999.5 && suffix[1]; suffix++) {
        amount /= scale->step;
        decimals = fabs(amount) < 9.995 ? 2 : fabs(amount) < 99.95 ? 1 : 0;
    }
    struct clf_phrase phrase = {"0"};
    if (amount != 0)
        snprintf(phrase.text, sizeof phrase.text, "%s%.*f%s", amount > 0 ? plus : "", decimals,
                 amount, *suffix);
    return phrase;
}

struct clf_phrase clf_grouped(uint64_t number)
{
    struct clf_phrase phrase;
    char digits[24], *out = phrase.text;
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return phrase;
}

bool clf_is_scaled(const char *unit)
{
    double factor;
    return scale_of(unit, &factor) != &counts;
}

struct clf_phrase clf_describe_amount(const char *unit, uint64_t amount)
{
    return clf_is_scaled(unit) ? rounded(unit, (double)amount, "") : clf_grouped(amount);
}

struct clf_phrase clf_describe_difference(const char *unit, uint64_t before, uint64_t after)
{
    return rounded(unit, after < before ? -(double)(before - after) : (double)(after - before),
                   "+");
}

bool clf_only_counts_samples(const char *unit, struct clf_weight total)
{
    return total.period == total.samples && !clf_is_scaled(unit);
}

static struct clf_phrase describe(const char *unit, struct clf_weight weight, bool has_period)
{
    struct clf_phrase phrase;
    int length = snprintf(phrase.text, sizeof phrase.text, "%.30s sample%s",
                          clf_grouped(weight.samples).text, weight.samples == 1 ? "" : "s");
    if (!has_period)
        return phrase;
    bool is_noun = strcmp(unit, "count") != 0 && strcmp(unit, "samples") != 0;
    bool names_unit = is_noun && !clf_is_scaled(unit);
    snprintf(phrase.text + length, sizeof phrase.text - (size_t)length, ", %s%.40s%s%.100s",
             is_noun ? "" : "weight ", clf_describe_amount(unit, weight.period).text,
             names_unit ? " " : "", names_unit ? unit : "");
    return phrase;
}

struct clf_phrase clf_describe_total(const char *unit, struct clf_weight total)
{
    return describe(unit, total, !clf_only_counts_samples(unit, total));
}

struct clf_phrase clf_describe_weight(const struct clf_view *view, struct clf_weight weight)
{
    return describe(view->unit, weight,
                    weight.period != weight.samples ||
                        !clf_only_counts_samples(view->unit, view->total));
}

char *clf_describe_view(const struct clf_view *view)
{
    struct clf_phrase total = clf_describe_weight(view, view->total);
    return strcmp(view->event->name, "samples") == 0
               ? clf_format("%s", total.text)
               : clf_format("%s: %s", view->event->name, total.text);
}
