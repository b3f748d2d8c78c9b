#include "profile/lost_names.h"

#include "base/memory.h"
#include "profile/noise.h"
#include "profile/notes.h"

#include <math.h>
#include <stdlib.h>

/* The kinds of frame whose samples are counted for each object. */
enum kind {
    ANY,
    NAMELESS,
    NAMELESS_LEAF,
    UNMATCHED, /* it has a name, which the other side has not */
    INLINED,
    KINDS
};

struct tally {
    double shares[KINDS];
    uint32_t seen_in[KINDS]; /* a path's number plus one */
};

static void count(struct tally *tally, enum kind kind, uint32_t path, double share)
{
    if (tally->seen_in[kind] != path + 1)
        tally->shares[kind] += share;
    tally->seen_in[kind] = path + 1;
}

/* After a tally for each object comes one for frames without an object, and then one for all. */
static struct tally *tally_objects(const struct clf_matching *matching, int side)
{
    const struct clf_view *view = &matching->views[side],
                          *other = &matching->views[clf_other_side(side)];
    uint32_t objects = matching->objects.paths.count;
    struct tally *tallies = clf_alloc((size_t)objects + 2, sizeof *tallies);
    for (uint32_t number = 0; number < view->path_count; number++) {
        const struct clf_path *path = &view->paths[number];
        double share = clf_view_percent(view, path->weight);
        for (uint32_t i = 0; i < path->depth; i++) {
            const struct clf_location *location = clf_view_location(view, path->locations[i]);
            const struct clf_match *match = &matching->matches[side][location->function];
            struct tally *tally =
                &tallies[match->object == CLF_NO_OBJECT ? objects : match->object];
            count(tally, ANY, number, share);
            if (location->is_inlined)
                count(tally, INLINED, number, share);
            if (match->is_nameless) {
                count(tally, NAMELESS, number, share);
                if (i + 1 == path->depth)
                    count(tally, NAMELESS_LEAF, number, share);
            } else if (clf_weight_is_zero(other->functions[match->row].total) &&
                       view->functions[match->row].kind != CLF_ROW_MARKER) {
                count(tally, UNMATCHED, number, share);
                count(&tallies[objects + 1], UNMATCHED, number, share);
            }
        }
    }
    return tallies;
}

/* Names are lost where nameless frames have at least doubled, and have taken the place of functions
 * that only the other side names. Growth in code that neither side names is no loss. */
static double lost_symbols(const struct clf_matching *matching,
                           struct tally *const tallies[CLF_SIDES], int side, uint32_t object,
                           bool allows_for_noise)
{
    uint32_t objects = matching->objects.paths.count;
    const struct tally *named = tallies[clf_other_side(side)];
    double unmatched =
        object == objects ? named[objects + 1].shares[UNMATCHED]
                          : fmax(named[object].shares[UNMATCHED], named[objects].shares[UNMATCHED]);
    double lost = 0;
    for (enum kind kind = NAMELESS; kind <= NAMELESS_LEAF; kind++) {
        const double shares[] = {tallies[CLF_BEFORE][object].shares[kind],
                                 tallies[CLF_AFTER][object].shares[kind]};
        double gain = shares[side] - shares[clf_other_side(side)];
        if (gain > lost && 2 * gain >= shares[side] && 2 * unmatched >= gain &&
            !(allows_for_noise && gain <= clf_noise_of_one(matching->views, shares)))
            lost = gain;
    }
    return lost;
}

static double lost_inlined(const struct clf_matching *matching,
                           struct tally *const tallies[CLF_SIDES], int side, uint32_t object)
{
    const struct clf_object_facts *here = &matching->objects.facts[side][object];
    bool is_lost = !here->has_lines && !here->has_inlined &&
                   tallies[side][object].shares[ANY] > 0 &&
                   matching->objects.facts[clf_other_side(side)][object].has_lines;
    return is_lost ? tallies[clf_other_side(side)][object].shares[INLINED] : 0;
}

struct clf_lost_names clf_find_lost_names(const struct clf_matching *matching,
                                          bool allows_for_noise)
{
    const struct clf_path_pairs *objects = &matching->objects.paths;
    struct tally *const tallies[] = {tally_objects(matching, CLF_BEFORE),
                                     tally_objects(matching, CLF_AFTER)};
    struct clf_lost_names worst = {0};
    for (int side = 0; side < CLF_SIDES; side++) {
        for (uint32_t i = 0; i <= objects->count; i++) {
            struct clf_lost_names loss = {
                .share = lost_symbols(matching, tallies, side, i, allows_for_noise),
                .side = side,
                .object = i < objects->count ? objects->paths[i].spelling : NULL};
            loss.only_inlined = loss.share == 0 && loss.object;
            if (loss.only_inlined)
                loss.share = lost_inlined(matching, tallies, side, i);
            worst = loss.share > worst.share ? loss : worst;
        }
    }
    for (int side = 0; side < CLF_SIDES; side++)
        free(tallies[side]);
    return worst;
}

double clf_pooled_share(const struct clf_matching *matching, int side)
{
    const struct clf_view *view = &matching->views[side];
    struct clf_weight pooled = {0};
    for (const struct clf_path *path = view->paths; path < view->paths + view->path_count; path++)
        if (matching
                ->matches[side][clf_view_location(view, path->locations[path->depth - 1])->function]
                .is_pooled)
            clf_weight_add(&pooled, path->weight);
    return clf_view_percent(view, pooled);
}
