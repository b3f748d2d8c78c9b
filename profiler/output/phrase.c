/* Formats numbers for people to read. */
#include "output/report.h"

#include <inttypes.h>
#include <string.h>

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

struct clf_phrase clf_describe_weight(const struct clf_view *view, struct clf_weight weight)
{
    struct clf_phrase phrase;
    int length = snprintf(phrase.text, sizeof phrase.text, "%.30s sample%s",
                          clf_grouped(weight.samples).text, weight.samples == 1 ? "" : "s");
    if (strcmp(view->unit, "samples") != 0 || weight.period != weight.samples)
        snprintf(phrase.text + length, sizeof phrase.text - (size_t)length, ", %.30s %.100s",
                 clf_grouped(weight.period).text, view->unit);
    return phrase;
}
