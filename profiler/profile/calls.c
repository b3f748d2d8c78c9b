#include "profile/calls.h"

#include "base/memory.h"

#include <stdlib.h>

struct builder {
    const struct clf_view *view;
    bool by_site;
    struct clf_call *calls;
    struct clf_intern keys;
    uint32_t *last_call_at;         /* for each location: a call's number plus one */
    uint32_t *entered_in, *left_in; /* for each function: a path's number plus one */
    bool *is_called;
};

static uint32_t function_at(const struct clf_view *view, uint32_t location)
{
    return view->function_at[location];
}

/* Most call sites have only one callee, so each site caches the call that it last made. */
static struct clf_call *find_call(struct builder *builder, uint32_t site, uint32_t to)
{
    uint32_t *last = &builder->last_call_at[site];
    if (*last == 0 || builder->calls[*last - 1].to != to) {
        uint32_t key[] = {builder->by_site ? site : function_at(builder->view, site), to};
        uint32_t known = builder->keys.count, number = clf_intern(&builder->keys, key, sizeof key);
        if (number == known) {
            builder->calls = clf_grow(builder->calls, known, sizeof *builder->calls);
            builder->calls[number] = (struct clf_call){.from = key[0], .to = to};
        }
        *last = number + 1;
    }
    return &builder->calls[*last - 1];
}

static void credit_path(struct builder *builder, struct clf_calls *calls, uint32_t number)
{
    const struct clf_view *view = builder->view;
    const struct clf_path *path = &view->paths[number];
    const uint32_t *at = path->locations, leaf = path->depth - 1;
    clf_weight_add(&calls->as_root[function_at(view, at[0])], path->weight);
    clf_weight_add(&calls->self_at[at[leaf]], path->weight);

    builder->entered_in[function_at(view, at[0])] = number + 1;
    for (uint32_t i = 1; i <= leaf; i++) {
        uint32_t callee = function_at(view, at[i]);
        builder->is_called[callee] = true;
        if (builder->entered_in[callee] != number + 1)
            clf_weight_add(&find_call(builder, at[i - 1], callee)->entering, path->weight);
        builder->entered_in[callee] = number + 1;
    }
    builder->left_in[function_at(view, at[leaf])] = number + 1;
    for (uint32_t i = leaf; i > 0; i--) {
        uint32_t caller = function_at(view, at[i - 1]);
        if (builder->left_in[caller] != number + 1)
            clf_weight_add(&find_call(builder, at[i - 1], function_at(view, at[i]))->leaving,
                           path->weight);
        builder->left_in[caller] = number + 1;
    }
}

static void group_by_caller(const struct builder *builder, struct clf_calls *calls)
{
    calls->calls = clf_alloc(calls->count, sizeof *calls->calls);
    calls->first = clf_alloc((size_t)builder->view->function_count + 2, sizeof *calls->first);
    for (int placing = 0; placing < 2; placing++) {
        for (uint32_t i = 0; i < calls->count; i++) {
            uint32_t from = builder->calls[i].from;
            uint32_t caller = builder->by_site ? function_at(builder->view, from) : from;
            if (placing)
                calls->calls[calls->first[caller + 1]++] = builder->calls[i];
            else
                calls->first[caller + 2]++;
        }
        for (uint32_t i = 0; !placing && i < builder->view->function_count; i++)
            calls->first[i + 2] += calls->first[i + 1];
    }
}

void clf_calls_init(struct clf_calls *calls, const struct clf_view *view, bool by_site)
{
    struct builder builder = {
        .view = view,
        .by_site = by_site,
        .calls = clf_alloc(1, sizeof *builder.calls),
        .last_call_at = clf_alloc(view->locations.count, sizeof *builder.last_call_at),
        .entered_in = clf_alloc(view->function_count, sizeof *builder.entered_in),
        .left_in = clf_alloc(view->function_count, sizeof *builder.left_in),
        .is_called = clf_alloc(view->function_count, sizeof *builder.is_called),
    };
    *calls =
        (struct clf_calls){.as_root = clf_alloc(view->function_count, sizeof *calls->as_root),
                           .self_at = clf_alloc(view->locations.count, sizeof *calls->self_at)};
    for (uint32_t i = 0; i < view->path_count; i++)
        credit_path(&builder, calls, i);
    for (uint32_t i = 0; i < view->function_count; i++)
        calls->a_root_is_called |= builder.is_called[i] && !clf_weight_is_zero(calls->as_root[i]);
    calls->count = builder.keys.count;
    clf_intern_deinit(&builder.keys); /* first, since grouping copies the calls */
    group_by_caller(&builder, calls);
    free(builder.calls);
    free(builder.last_call_at);
    free(builder.entered_in);
    free(builder.left_in);
    free(builder.is_called);
}

void clf_calls_deinit(struct clf_calls *calls)
{
    free(calls->calls);
    free(calls->first);
    free(calls->as_root);
    free(calls->self_at);
}
