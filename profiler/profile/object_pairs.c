#include "profile/object_pairs.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define JIT_OBJECT "/tmp/perf-PID.map"

/* The distinct names in each object that has no pair yet, on both sides. */
struct named {
    const char *symbol;
    uint32_t object;
    int side;
};

struct likeness {
    uint32_t objects[CLF_SIDES];
    uint32_t shared; /* names */
};

const char *clf_address_in(const char *symbol)
{
    const char *plus = strrchr(symbol, '+'), *address = plus ? plus + 1 : symbol;
    bool is_hex = strncmp(address, "0x", 2) == 0 && address[2] &&
                  !address[2 + strspn(address + 2, "0123456789abcdef")];
    return is_hex ? address : NULL;
}

uint32_t clf_object_of(struct clf_object_pairs *objects, int side, const char *object,
                       const char *symbol)
{
    const char *address = !object && symbol ? clf_address_in(symbol) : NULL;
    if (!object && (!address || address == symbol))
        return CLF_NO_OBJECT;
    char *in_symbol = object ? NULL : clf_format("%.*s", (int)(address - symbol - 1), symbol);
    const char *path = object ? object : in_symbol, *name = basename(path);
    /* Code made at run time is named after its process, whose id differs from run to run. */
    if (strncmp(name, "perf-", 5) == 0 &&
        strcmp(name + 5 + strspn(name + 5, "0123456789"), ".map") == 0)
        path = JIT_OBJECT;
    uint32_t number = clf_path_pairs_add(&objects->paths, side, path);
    free(in_symbol);
    return objects->paths.paths[number].same_as;
}

/* Returns the object of each frame, for the caller to free. */
static uint32_t *add_objects(struct clf_object_pairs *objects, int side,
                             const struct clf_profile *profile)
{
    uint32_t *numbers = clf_alloc(profile->frames.count, sizeof *numbers);
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, i);
        numbers[i] = clf_object_of(objects, side, frame->object, frame->symbol);
    }
    return numbers;
}

static void gather_facts(struct clf_object_pairs *objects, int side,
                         const struct clf_profile *profile, const uint32_t *object_of_frame)
{
    free(objects->facts[side]);
    objects->facts[side] = clf_alloc(objects->paths.count, sizeof *objects->facts[side]);
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, i);
        if (object_of_frame[i] == CLF_NO_OBJECT)
            continue;
        struct clf_object_facts *facts =
            &objects->facts[side][objects->paths.paths[object_of_frame[i]].same_as];
        facts->build_id = frame->build_id ? frame->build_id : facts->build_id;
        facts->has_ranges |= frame->function_offset != 0;
        facts->has_names |= frame->symbol && !clf_address_in(frame->symbol);
        facts->has_lines |= frame->file != NULL;
        facts->has_inlined |= frame->is_inlined;
        facts->is_kernel |= frame->is_kernel;
    }
}

/* The length of a library's name without its version, as of libz in libz.so.1.2 or libz-1.2.so; or
 * 0 for a program. */
static size_t library_stem(const char *path)
{
    const char *name = basename(path), *end = strstr(name, ".so");
    if (!end)
        return 0;
    while (end > name + 1 && strchr("0123456789.-", end[-1]))
        end--;
    return (size_t)(end - name);
}

static bool is_same_build(const struct clf_object_pairs *objects, uint32_t before, uint32_t after)
{
    const char *a = objects->facts[CLF_BEFORE][before].build_id,
               *b = objects->facts[CLF_AFTER][after].build_id;
    return a && b && strcmp(a, b) == 0;
}

static bool is_same_library(const struct clf_object_pairs *objects, uint32_t before, uint32_t after)
{
    const char *a = objects->paths.paths[before].clean, *b = objects->paths.paths[after].clean;
    size_t stem = library_stem(a);
    return stem > 0 && stem == library_stem(b) && strncmp(basename(a), basename(b), stem) == 0;
}

static bool are_programs(const struct clf_object_pairs *objects, uint32_t before, uint32_t after)
{
    const char *a = objects->paths.paths[before].clean, *b = objects->paths.paths[after].clean;
    return !library_stem(a) && !library_stem(b) && *a != '[' && *b != '[' &&
           strcmp(a, JIT_OBJECT) != 0 && strcmp(b, JIT_OBJECT) != 0;
}

/* A program that is stripped can share no names with its other build. */
static bool are_programs_without_names(const struct clf_object_pairs *objects, uint32_t before,
                                       uint32_t after)
{
    return are_programs(objects, before, after) && !(objects->facts[CLF_BEFORE][before].has_names &&
                                                     objects->facts[CLF_AFTER][after].has_names);
}

typedef bool kinship(const struct clf_object_pairs *objects, uint32_t before, uint32_t after);

/* Pairs each two single objects that are kin to each other, and to no other. */
static void pair_kin(struct clf_object_pairs *objects, kinship *are_kin)
{
    struct clf_path_pairs *paths = &objects->paths;
    uint32_t *kin_count = clf_alloc(paths->count, sizeof *kin_count);
    uint32_t *kin = clf_alloc(paths->count, sizeof *kin);
    for (uint32_t a = 0; a < paths->count; a++) {
        for (uint32_t b = 0; clf_path_is_single(paths, a, CLF_BEFORE) && b < paths->count; b++) {
            if (clf_path_is_single(paths, b, CLF_AFTER) && are_kin(objects, a, b)) {
                kin_count[a]++;
                kin_count[b]++;
                kin[a] = b;
            }
        }
    }
    for (uint32_t a = 0; a < paths->count; a++)
        if (clf_path_is_single(paths, a, CLF_BEFORE) && kin_count[a] == 1 && kin_count[kin[a]] == 1)
            clf_path_pairs_join(paths, a, kin[a]);
    free(kin_count);
    free(kin);
}

static int compare_named(const void *left, const void *right)
{
    const struct named *a = left, *b = right;
    int order = strcmp(a->symbol, b->symbol);
    return order ? order : a->side - b->side;
}

static int compare_likenesses(const void *left, const void *right)
{
    const struct likeness *a = left, *b = right;
    return (a->shared < b->shared) - (a->shared > b->shared);
}

/* Returns them sorted by name and side, and counts each object's. */
static struct named *list_names(const struct clf_path_pairs *paths,
                                const struct clf_profile *const profiles[CLF_SIDES],
                                uint32_t *const object_of_frame[CLF_SIDES], uint32_t *name_counts,
                                uint32_t *count)
{
    struct clf_intern seen = {0};
    struct named *names = clf_alloc(1, sizeof *names);
    for (int side = 0; side < CLF_SIDES; side++) {
        for (uint32_t i = 0; i < profiles[side]->frames.count; i++) {
            struct named name = {clf_profile_frame(profiles[side], i)->symbol,
                                 object_of_frame[side][i], side};
            uint32_t known = seen.count;
            if (name.symbol && name.object != CLF_NO_OBJECT &&
                clf_path_is_single(paths, name.object, side) && !clf_address_in(name.symbol) &&
                clf_intern(&seen, &name, sizeof name) == known) {
                names = clf_grow(names, known, sizeof name);
                names[known] = name;
                name_counts[name.object]++;
            }
        }
    }
    *count = seen.count;
    clf_intern_deinit(&seen);
    qsort(names, *count, sizeof *names, compare_named);
    return names;
}

/* Returns each two objects that share a name, those that share most first. */
static struct likeness *find_likenesses(const struct named *names, uint32_t name_count,
                                        uint32_t *count)
{
    struct clf_intern keys = {0};
    struct likeness *likenesses = clf_alloc(1, sizeof *likenesses);
    for (const struct named *a = names, *end = names + name_count; a < end; a++) {
        for (const struct named *b = a + 1;
             a->side == CLF_BEFORE && b < end && strcmp(a->symbol, b->symbol) == 0; b++) {
            if (b->side == CLF_BEFORE)
                continue;
            struct likeness likeness = {.objects = {a->object, b->object}};
            uint32_t known = keys.count,
                     number = clf_intern(&keys, likeness.objects, sizeof likeness.objects);
            if (number == known) {
                likenesses = clf_grow(likenesses, known, sizeof likeness);
                likenesses[number] = likeness;
            }
            likenesses[number].shared++;
        }
    }
    *count = keys.count;
    clf_intern_deinit(&keys);
    qsort(likenesses, *count, sizeof *likenesses, compare_likenesses);
    return likenesses;
}

/* Programs are renamed freely, as to ./old and ./new, and any shared name will do. A library is
 * linked by its name, so one of another name is the same only if it shares most of its functions.
 */
static void pair_by_names(struct clf_object_pairs *objects,
                          const struct clf_profile *const profiles[CLF_SIDES],
                          uint32_t *const object_of_frame[CLF_SIDES])
{
    struct clf_path_pairs *paths = &objects->paths;
    uint32_t *name_counts = clf_alloc(paths->count, sizeof *name_counts), name_count, count;
    struct named *names = list_names(paths, profiles, object_of_frame, name_counts, &name_count);
    struct likeness *likenesses = find_likenesses(names, name_count, &count);
    for (const struct likeness *each = likenesses; each < likenesses + count; each++) {
        uint32_t a = each->objects[CLF_BEFORE], b = each->objects[CLF_AFTER];
        bool shares_most = each->shared > 1 && 2 * each->shared > name_counts[a] &&
                           2 * each->shared > name_counts[b];
        if (clf_path_is_single(paths, a, CLF_BEFORE) && clf_path_is_single(paths, b, CLF_AFTER) &&
            (shares_most || are_programs(objects, a, b)))
            clf_path_pairs_join(paths, a, b);
    }
    free(likenesses);
    free(names);
    free(name_counts);
}

void clf_object_pairs_init(struct clf_object_pairs *objects,
                           const struct clf_profile *const profiles[CLF_SIDES])
{
    *objects = (struct clf_object_pairs){0};
    uint32_t *object_of_frame[CLF_SIDES];
    for (int side = 0; side < CLF_SIDES; side++)
        object_of_frame[side] = add_objects(objects, side, profiles[side]);
    for (int side = 0; side < CLF_SIDES; side++)
        gather_facts(objects, side, profiles[side], object_of_frame[side]);
    pair_kin(objects, is_same_build);
    clf_path_pairs_match(&objects->paths);
    pair_kin(objects, is_same_library);
    pair_by_names(objects, profiles, object_of_frame);
    pair_kin(objects, are_programs_without_names);
    for (int side = 0; side < CLF_SIDES; side++) {
        gather_facts(objects, side, profiles[side], object_of_frame[side]);
        free(object_of_frame[side]);
    }
}

void clf_object_pairs_deinit(struct clf_object_pairs *objects)
{
    clf_path_pairs_deinit(&objects->paths);
    for (int side = 0; side < CLF_SIDES; side++)
        free(objects->facts[side]);
}
