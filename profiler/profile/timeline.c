#include "profile/timeline.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    SHORTEST_SLICE = 1000 /* `perf script` gives times in microseconds */
};

static void choose_slices(struct clf_timeline *timeline, const struct clf_profile *profile)
{
    uint64_t first = UINT64_MAX, last = 0;
    for (size_t i = 0; i < profile->log_count; i++) {
        first = profile->log[i].time < first ? profile->log[i].time : first;
        last = profile->log[i].time > last ? profile->log[i].time : last;
    }
    uint64_t length = SHORTEST_SLICE;
    for (unsigned step = 0; last / length - first / length >= CLF_SLICES_MAX; step++)
        length = step % 3 == 1 ? length / 2 * 5 : length * 2;
    timeline->slice_length = length;
    timeline->first_slice = first / length;
    timeline->slice_count = last / length - first / length + 1;
}

static int compare_slices(const void *left, const void *right)
{
    const struct clf_slice *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

/* Puts the samples of each path together, each as a slice of its own. Leaves in `first_of` where
 * each path's samples end. */
static void group_by_path(struct clf_timeline *timeline, const struct clf_view *view)
{
    const struct clf_profile *profile = view->profile;
    for (uint32_t path = 0; path < view->path_count; path++)
        timeline->first_of[path + 1] = timeline->first_of[path] + view->paths[path].weight.samples;
    for (size_t i = 0; i < profile->log_count; i++) {
        const struct clf_timed_sample *sample = &profile->log[i];
        uint32_t path = view->path_of_stack[sample->stack];
        if (path)
            timeline->slices[timeline->first_of[path - 1]++] =
                (struct clf_slice){sample->time / timeline->slice_length,
                                   {1, view->options->counts_samples ? 1 : sample->period}};
    }
}

static void merge_slices(struct clf_timeline *timeline, uint32_t path_count)
{
    struct clf_slice *slices = timeline->slices;
    size_t count = 0, at = 0;
    for (uint32_t path = 0; path < path_count; path++) {
        size_t end = timeline->first_of[path];
        timeline->first_of[path] = count;
        qsort(slices + at, end - at, sizeof *slices, compare_slices);
        for (; at < end; at++) {
            if (count > timeline->first_of[path] && slices[count - 1].number == slices[at].number)
                clf_weight_add(&slices[count - 1].weight, slices[at].weight);
            else
                slices[count++] = slices[at];
        }
    }
    timeline->first_of[path_count] = count;
}

/* An input without times may also give weight to a stack of no samples, so both sums count. */
static bool has_all_times(const struct clf_view *view)
{
    const struct clf_profile *profile = view->profile;
    struct clf_weight timed = {0};
    for (size_t i = 0; i < profile->log_count; i++)
        if (view->path_of_stack[profile->log[i].stack])
            clf_weight_add(
                &timed,
                (struct clf_weight){1, view->options->counts_samples ? 1 : profile->log[i].period});
    return timed.samples > 0 && timed.samples == view->total.samples &&
           timed.period == view->total.period;
}

bool clf_timeline_init(struct clf_timeline *timeline, const struct clf_view *view)
{
    if (!has_all_times(view))
        return false;
    *timeline = (struct clf_timeline){
        .slices = clf_alloc(view->total.samples, sizeof *timeline->slices),
        .first_of = clf_alloc((size_t)view->path_count + 1, sizeof *timeline->first_of)};
    choose_slices(timeline, view->profile);
    group_by_path(timeline, view);
    merge_slices(timeline, view->path_count);
    return true;
}

void clf_timeline_deinit(struct clf_timeline *timeline)
{
    free(timeline->slices);
    free(timeline->first_of);
}
