#include "profile/events.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct clf_measure clf_measure_of(const char *unit)
{
    static const struct {
        const char *names[4];
        struct clf_measure measure;
    } units[] = {
        {{"nanoseconds", "nanosecond", "ns", "nsec"}, {"nanoseconds", 1}},
        {{"microseconds", "microsecond", "us", "\xc2\xb5s"}, {"nanoseconds", 1000}},
        {{"milliseconds", "millisecond", "ms", "msec"}, {"nanoseconds", 1000000}},
        {{"seconds", "second", "s", "sec"}, {"nanoseconds", 1000000000}},
        {{"minutes", "minute", "min"}, {"nanoseconds", 60 * UINT64_C(1000000000)}},
        {{"hours", "hour", "hr"}, {"nanoseconds", 3600 * UINT64_C(1000000000)}},
        {{"bytes", "byte", "b"}, {"bytes", 1}},
        {{"kilobytes", "kilobyte", "kb", "kib"}, {"bytes", 1 << 10}},
        {{"megabytes", "megabyte", "mb", "mib"}, {"bytes", 1 << 20}},
        {{"gigabytes", "gigabyte", "gb", "gib"}, {"bytes", 1 << 30}},
        {{"count", "events", "cycles", "instructions"}, {"count", 1}},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(units); i++)
        for (size_t j = 0; j < CLF_COUNT_OF(units[i].names) && units[i].names[j]; j++)
            if (strcasecmp(unit, units[i].names[j]) == 0)
                return units[i].measure;
    return (struct clf_measure){unit, 1};
}

static struct clf_measure measure_of(const struct clf_event *event)
{
    /* In any other event, this unit means that the periods were not given. */
    bool counts_itself = strcmp(event->unit, "samples") == 0 && event->name == event->unit;
    return clf_measure_of(counts_itself ? "count" : event->unit);
}

/* What becomes of an event that was read. */
struct conversion {
    uint32_t to;
    struct clf_measure from;
};

static enum clf_counts least_sure(enum clf_counts a, enum clf_counts b)
{
    return a > b ? a : b;
}

static void merge_units(struct clf_profile *profile, bool in_base_units)
{
    struct conversion *conversions = clf_alloc(profile->event_count, sizeof *conversions);
    uint64_t *factors = clf_alloc(profile->event_count, sizeof *factors); /* of the merged events */
    struct clf_intern quantities = {0};
    bool is_changed = false;
    for (uint32_t i = 0; i < profile->event_count; i++) {
        struct clf_event event = profile->events[i];
        struct clf_measure measure = measure_of(&event);
        const char *key[] = {event.name, clf_profile_string(profile, measure.base)};
        uint32_t known = quantities.count, to = clf_intern(&quantities, key, sizeof key);
        conversions[i] = (struct conversion){to, measure};
        if (in_base_units && measure.factor > 1) {
            event.unit = key[1];
            measure.factor = 1;
            is_changed = true;
        }
        is_changed |= to < known;
        enum clf_counts counts = to < known ? profile->events[to].counts : event.counts;
        if (to == known || measure.factor < factors[to]) {
            profile->events[to] = event;
            factors[to] = measure.factor;
        }
        profile->events[to].counts = least_sure(counts, event.counts);
    }
    profile->event_count = quantities.count;
    for (uint32_t i = 0; is_changed && i < profile->event_count; i++)
        profile->events[i].samples = profile->events[i].period = 0;
    for (uint32_t i = 0; is_changed && i < profile->stack_count; i++) {
        struct clf_stack *stack = &profile->stacks[i];
        const struct conversion *conversion = &conversions[stack->event];
        uint64_t samples = stack->samples,
                 factor = conversion->from.factor / factors[conversion->to], period;
        double squares = stack->squares * (double)factor * (double)factor;
        if (__builtin_mul_overflow(stack->period, factor, &period))
            period = UINT64_MAX;
        stack->event = conversion->to;
        stack->samples = stack->period = 0;
        clf_profile_add_weight(profile, i, samples, period);
        stack->squares = squares;
    }
    clf_intern_deinit(&quantities);
    free(factors);
    free(conversions);
}

/* Returns `name`, or if that is taken, `name` with a number from `position` on. */
static const char *take_name(struct clf_profile *profile, struct clf_intern *taken,
                             const char *name, size_t position)
{
    for (const char *tried = name;;) {
        uint32_t known = taken->count;
        if (clf_intern(taken, &tried, sizeof tried) == known)
            return tried;
        char *numbered = clf_format("%s#%zu", name, position++);
        tried = clf_profile_string(profile, numbered);
        free(numbered);
    }
}

/* perf names an event on one kind of core "cpu_atom/cycles/u" or "cpu_atom/cycles:u/". Returns its
 * name on all kinds, "cycles:u", for the caller to free; or NULL for any other event. A raw code
 * need not mean the same to two kinds. */
static char *name_on_all_cores(const char *name)
{
    static const char *const core_pmus[] = {"cpu_", "armv7_", "armv8_", "armv9_", "apple_"};
    bool is_core = false;
    for (size_t i = 0; i < CLF_COUNT_OF(core_pmus); i++)
        is_core |= strncmp(name, core_pmus[i], strlen(core_pmus[i])) == 0;
    const char *start = strchr(name, '/'), *end = strrchr(name, '/');
    if (!is_core || start == end)
        return NULL;
    start++;
    size_t length = strcspn(start, ",:/");
    if (length == 0 || memchr(start, '=', length) ||
        (*start == 'r' && 1 + strspn(start + 1, "0123456789abcdefx") == length))
        return NULL;
    const char *modifiers = end + 1 + (end[1] == ':');
    return clf_format("%.*s%s%s", (int)(end - start), start, *modifiers ? ":" : "", modifiers);
}

static void add_saturating(uint64_t *sum, uint64_t amount)
{
    *sum = amount < INT64_MAX - *sum ? *sum + amount : INT64_MAX;
}

static void sum_kinds_of_core(struct clf_profile *profile, struct clf_intern *taken)
{
    size_t count = profile->event_count;
    const char **names = clf_alloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        char *name = name_on_all_cores(profile->events[i].name);
        names[i] = profile->events[i].samples > 0 ? clf_profile_string(profile, name) : NULL;
        free(name);
    }
    for (size_t first = 0; first < count; first++) {
        if (!names[first] || profile->events[first].sum)
            continue;
        struct clf_event sum = {.unit = profile->events[first].unit};
        for (size_t i = first; i < count; i++) {
            struct clf_event *part = &profile->events[i];
            if (names[i] != names[first] || part->unit != sum.unit)
                continue;
            part->sum = (uint32_t)profile->event_count + 1;
            sum.counts = least_sure(sum.counts, part->counts);
            add_saturating(&sum.samples, part->samples);
            add_saturating(&sum.period, part->period);
        }
        if (sum.samples == profile->events[first].samples) {
            profile->events[first].sum = 0; /* only one kind has samples */
            continue;
        }
        sum.name = take_name(profile, taken, names[first], profile->event_count + 1);
        profile->events = clf_resize(profile->events, profile->event_count + 1, sizeof sum);
        profile->events[profile->event_count++] = sum;
    }
    free(names);
}

void clf_reconcile_events(struct clf_profile *profile, bool in_base_units)
{
    merge_units(profile, in_base_units);
    struct clf_intern taken = {0};
    for (size_t i = 0; i < profile->event_count; i++)
        profile->events[i].name = take_name(profile, &taken, profile->events[i].name, i + 1);
    sum_kinds_of_core(profile, &taken);
    clf_intern_deinit(&taken);
}

bool clf_event_has_stack(const struct clf_profile *profile, uint32_t event,
                         const struct clf_stack *stack)
{
    return stack->event == event || profile->events[stack->event].sum == event + 1;
}

/* The ways in which a user's word may name an event, closest first. */
enum match {
    EXACTLY,
    WITHOUT_MODIFIERS, /* "cycles" for "cycles:u" */
    WITHOUT_CORE,      /* "cycles" for "cpu_core/cycles/u", if no other kind has samples */
    WITHOUT_CORE_OR_SAMPLES,
    MATCHES
};

static bool begins_name(const char *word, const char *name)
{
    size_t length = strlen(word);
    return length > 0 && strncmp(name, word, length) == 0 &&
           (strchr(":/,", name[length]) || word[length - 1] == '/');
}

static bool names_event(const char *word, const struct clf_event *event, enum match match)
{
    if (match == EXACTLY)
        return strcmp(word, event->name) == 0;
    if (match == WITHOUT_MODIFIERS)
        return begins_name(word, event->name);
    char *name = name_on_all_cores(event->name);
    bool is_named =
        name && begins_name(word, name) && (event->samples > 0 || match == WITHOUT_CORE_OR_SAMPLES);
    free(name);
    return is_named;
}

static bool choose_default(const struct clf_profile *profile, uint32_t *event,
                           struct clf_error *error)
{
    for (*event = 0; *event < profile->event_count; ++*event) {
        const struct clf_event *first = &profile->events[*event];
        if (first->samples > 0) {
            *event = first->sum ? first->sum - 1 : *event;
            return true;
        }
    }
    *event = 0;
    return profile->event_count > 0 ||
           clf_fail(error, "bad_input", "there are no samples%s%s", profile->partial ? ": " : "",
                    profile->partial ? profile->partial : "");
}

bool clf_choose_event(const struct clf_profile *profile, const char *name, uint32_t *event,
                      struct clf_error *error)
{
    if (!name)
        return choose_default(profile, event, error);
    for (enum match match = EXACTLY; match < MATCHES; match++)
        for (*event = 0; *event < profile->event_count; ++*event)
            if (names_event(name, &profile->events[*event], match))
                return true;
    clf_fail(error, "bad_usage", "there is no event '%.200s'; there are:", name);
    for (size_t i = 0, used; i < profile->event_count; i++) {
        used = strlen(error->message);
        snprintf(error->message + used, sizeof error->message - used, " %s",
                 profile->events[i].name);
    }
    return false;
}
