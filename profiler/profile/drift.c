#include "profile/drift.h"

#include <math.h>
#include <stdlib.h>

/* The functions that are consulted. With fewer, one or two real changes would move the median. With
 * more, the light ones would drown it in their sampling error. */
enum {
    WITNESSES_MIN = 6,
    WITNESSES_MAX = 12,
};

#define VARIANCE_MAX (2.0 / 20) /* that of 20 samples on each side */
#define MEDIAN_OF_SQUARED_NORMAL 0.455
/* The variance must pass sampling's by this factor, which luck alone does a few times in a hundred.
 */
#define MARGIN 3

static int compare_variances(const void *left, const void *right)
{
    const struct clf_ratio *a = left, *b = right;
    return (a->variance > b->variance) - (a->variance < b->variance);
}

static int compare_values(const void *left, const void *right)
{
    const double *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The variance about `usual`, less `factor` times what sampling explains. */
static double excess_variance(const struct clf_ratio *ratios, size_t count, double usual,
                              double factor)
{
    double values[WITNESSES_MAX];
    for (size_t i = 0; i < count; i++)
        values[i] = pow(ratios[i].logarithm - usual, 2) / MEDIAN_OF_SQUARED_NORMAL -
                    factor * ratios[i].variance;
    return median(values, count);
}

double clf_estimate_drift(struct clf_ratio *ratios, size_t count)
{
    qsort(ratios, count, sizeof *ratios, compare_variances);
    double values[WITNESSES_MAX];
    size_t witnesses = 0;
    for (; witnesses < count && witnesses < WITNESSES_MAX &&
           ratios[witnesses].variance <= VARIANCE_MAX;
         witnesses++)
        values[witnesses] = ratios[witnesses].logarithm;
    if (witnesses < WITNESSES_MIN)
        return 0;
    double usual = median(values, witnesses);
    if (excess_variance(ratios, witnesses, usual, MARGIN) <= 0)
        return 0;
    return sqrt(excess_variance(ratios, witnesses, usual, 1));
}
