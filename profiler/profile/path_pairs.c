/* Two paths with one file name suggest a move: from the start of one to the start of the other,
 * leaving their common end. A second checkout is one move that many pairs suggest. So a path takes
 * the partner whose move is the most suggested, and then the one with the longest common end. It
 * stays single on a tie, or if that partner prefers another. */
#include "profile/path_pairs.h"

#include "base/memory.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

/* Among more paths of one file name than this, comparing each with each would take too long. */
#define SAME_NAME_MAX 2000

struct preference {
    uint64_t score;
    uint32_t partner;
    bool is_tied;
};

struct election {
    const struct clf_path_pairs *pairs;
    uint32_t *by_name; /* the paths' numbers, sorted by file name */
    struct clf_intern starts, moves;
    uint32_t *votes; /* for each move */
    struct preference *preferences;
};

uint32_t clf_path_pairs_add(struct clf_path_pairs *pairs, int side, const char *path)
{
    uint32_t known = pairs->spellings.count;
    uint32_t spelling = clf_intern(&pairs->spellings, path, strlen(path) + 1);
    if (spelling == known) {
        char *clean = clf_path_clean(path);
        uint32_t number = clf_intern(&pairs->cleaned, clean, strlen(clean) + 1);
        free(clean);
        pairs->path_of_spelling = clf_grow(pairs->path_of_spelling, known, sizeof number);
        pairs->path_of_spelling[spelling] = number;
        if (number == pairs->count) {
            pairs->paths = clf_grow(pairs->paths, pairs->count++, sizeof *pairs->paths);
            pairs->paths[number] =
                (struct clf_paired_path){.spelling = pairs->spellings.entries[spelling].key,
                                         .clean = pairs->cleaned.entries[number].key,
                                         .same_as = number};
        }
    }
    pairs->paths[pairs->path_of_spelling[spelling]].is_on[side] = true;
    return pairs->path_of_spelling[spelling];
}

bool clf_path_is_single(const struct clf_path_pairs *pairs, uint32_t path, int side)
{
    return pairs->paths[path].is_on[side] && !pairs->paths[path].is_on[clf_other_side(side)];
}

void clf_path_pairs_join(struct clf_path_pairs *pairs, uint32_t path, uint32_t leader)
{
    struct clf_paired_path *a = &pairs->paths[path], *b = &pairs->paths[leader];
    a->same_as = b->same_as;
    for (int side = 0; side < CLF_SIDES; side++)
        a->is_on[side] = b->is_on[side] |= a->is_on[side];
}

static uint32_t start_of(struct election *election, const char *path, size_t common_parts)
{
    return clf_intern(&election->starts, path, (size_t)(clf_path_tail(path, common_parts) - path));
}

static void vote(struct election *election, uint32_t before, uint32_t after, bool is_counted)
{
    const char *from = election->pairs->paths[before].clean,
               *to = election->pairs->paths[after].clean;
    size_t parts = clf_path_common_parts(from, to);
    const uint32_t key[] = {start_of(election, from, parts), start_of(election, to, parts)};
    uint32_t known = election->moves.count, move = clf_intern(&election->moves, key, sizeof key);
    if (move == known) {
        election->votes = clf_grow(election->votes, known, sizeof *election->votes);
        election->votes[move] = 0;
    }
    if (!is_counted) {
        election->votes[move]++;
        return;
    }
    uint64_t score = (uint64_t)election->votes[move] << 32 | parts;
    const uint32_t ends[] = {before, after};
    for (int side = 0; side < CLF_SIDES; side++) {
        struct preference *best = &election->preferences[ends[side]];
        if (score >= best->score)
            *best = (struct preference){score, ends[clf_other_side(side)], score == best->score};
    }
}

static const char *name_of(const struct clf_path_pairs *pairs, uint32_t path)
{
    return basename(pairs->paths[path].clean);
}

static int compare_names(const void *left, const void *right, void *pairs)
{
    return strcmp(name_of(pairs, *(const uint32_t *)left),
                  name_of(pairs, *(const uint32_t *)right));
}

/* A path that both sides have takes part, so that two strangers of its name do not look alone. */
static void vote_on_all(struct election *election, bool is_counted)
{
    const struct clf_path_pairs *pairs = election->pairs;
    const uint32_t *all_end = election->by_name + pairs->count;
    for (const uint32_t *first = election->by_name, *end = first; first < all_end; first = end) {
        while (end < all_end && strcmp(name_of(pairs, *first), name_of(pairs, *end)) == 0)
            end++;
        for (const uint32_t *a = first; end - first <= SAME_NAME_MAX && a < end; a++)
            for (const uint32_t *b = first; pairs->paths[*a].is_on[CLF_BEFORE] && b < end; b++)
                if (pairs->paths[*b].is_on[CLF_AFTER] &&
                    (clf_path_is_single(pairs, *a, CLF_BEFORE) ||
                     clf_path_is_single(pairs, *b, CLF_AFTER)))
                    vote(election, *a, *b, is_counted);
    }
}

void clf_path_pairs_match(struct clf_path_pairs *pairs)
{
    struct election election = {.pairs = pairs,
                                .by_name = clf_alloc(pairs->count, sizeof *election.by_name),
                                .votes = clf_alloc(1, sizeof *election.votes),
                                .preferences =
                                    clf_alloc(pairs->count, sizeof *election.preferences)};
    for (uint32_t i = 0; i < pairs->count; i++)
        election.by_name[i] = i;
    qsort_r(election.by_name, pairs->count, sizeof *election.by_name, compare_names, pairs);
    vote_on_all(&election, false);
    vote_on_all(&election, true);
    for (uint32_t i = 0; i < pairs->count; i++) {
        struct preference mine = election.preferences[i],
                          theirs = election.preferences[mine.partner];
        if (mine.score && !mine.is_tied && !theirs.is_tied && theirs.partner == i &&
            clf_path_is_single(pairs, i, CLF_BEFORE) &&
            clf_path_is_single(pairs, mine.partner, CLF_AFTER))
            clf_path_pairs_join(pairs, i, mine.partner);
    }
    free(election.by_name);
    free(election.votes);
    free(election.preferences);
    clf_intern_deinit(&election.starts);
    clf_intern_deinit(&election.moves);
}

void clf_path_pairs_deinit(struct clf_path_pairs *pairs)
{
    free(pairs->paths);
    free(pairs->path_of_spelling);
    clf_intern_deinit(&pairs->spellings);
    clf_intern_deinit(&pairs->cleaned);
}
