#include "record/wait_merge.h"

#include "base/memory.h"
#include "formats/tally/pprof_format.h"
#include "record/build_id_cache.h"
#include "symbols/elf_file.h"
#include "symbols/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* What a field holds. The last kinds are messages. */
enum kind {
    PLAIN,
    AN_ID,
    A_STRING,
    IDS,
    SAMPLE,
    LABEL,
    MAPPING,
    LOCATION,
    LINE,
    FUNCTION,
    PROFILE,
};

/* The fields that a tally writes. */
static const enum kind kinds[PROFILE + 1][PROFILE_LAST] = {
    [PROFILE] = {[PROFILE_SAMPLE] = SAMPLE,
                 [PROFILE_MAPPING] = MAPPING,
                 [PROFILE_LOCATION] = LOCATION,
                 [PROFILE_FUNCTION] = FUNCTION},
    [SAMPLE] = {[SAMPLE_LOCATION] = IDS, [SAMPLE_LABEL] = LABEL},
    [LABEL] = {[LABEL_KEY] = A_STRING, [LABEL_STRING] = A_STRING},
    [MAPPING] = {[ID] = AN_ID, [MAPPING_PATH] = A_STRING, [MAPPING_BUILD_ID] = A_STRING},
    [LOCATION] = {[ID] = AN_ID, [LOCATION_MAPPING] = AN_ID, [LOCATION_LINE] = LINE},
    [LINE] = {[LINE_FUNCTION] = AN_ID},
    [FUNCTION] = {[ID] = AN_ID, [FUNCTION_NAME] = A_STRING},
};

struct field {
    uint64_t number, value;
    bool has_bytes;
    struct clf_cursor bytes;
};

static bool next_field(struct clf_cursor *message, struct field *field)
{
    uint64_t tag = clf_cursor_varint(message), value = clf_cursor_varint(message);
    *field = (struct field){.number = tag >> 3, .value = value, .has_bytes = tag & 7};
    field->bytes = clf_cursor_part(message, field->has_bytes ? value : 0);
    return !message->failed && field->number < PROFILE_LAST && ((tag & 7) == 0 || (tag & 7) == 2);
}

static void put_varint(FILE *output, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        putc((int)(value & 0x7f) | 0x80, output);
    putc((int)value, output);
}

/* NOLINTNEXTLINE(misc-no-recursion): `kinds` has no cycle */
static void copy_field(const struct clf_wait_merge *merge, struct field field, enum kind kind,
                       FILE *output)
{
    put_varint(output, field.number << 3 | (field.has_bytes ? 2 : 0));
    if (!field.has_bytes) {
        uint64_t base = kind == AN_ID ? merge->id_base : kind == A_STRING ? merge->string_base : 0;
        put_varint(output, field.value ? field.value + base : 0);
        return;
    }
    char *bytes = NULL;
    size_t size = 0;
    FILE *body = open_memstream(&bytes, &size);
    if (!body)
        clf_out_of_memory();
    if (kind < IDS)
        fwrite(field.bytes.at, 1, clf_cursor_left(&field.bytes), body);
    while (kind == IDS && clf_cursor_left(&field.bytes) > 0 && !field.bytes.failed)
        put_varint(body, clf_cursor_varint(&field.bytes) + merge->id_base);
    for (struct field inner; kind > IDS && next_field(&field.bytes, &inner);)
        copy_field(merge, inner, kinds[kind][inner.number], body);
    if (fclose(body) != 0)
        clf_out_of_memory();
    put_varint(output, size);
    fwrite(bytes, 1, size, output);
    free(bytes);
}

/* A process that is killed while it saves leaves half a part. */
static struct clf_cursor whole_parts(struct clf_cursor profile)
{
    struct clf_cursor whole = clf_cursor_over(profile.at, 0, 0);
    for (struct field field; next_field(&profile, &field);)
        if (field.number == PROFILE_STRING && clf_cursor_left(&field.bytes) == TRAILER_SIZE &&
            memcmp(field.bytes.at, TRAILER_PREFIX, strlen(TRAILER_PREFIX)) == 0)
            whole.end = profile.at;
    return whole;
}

/* Takes `path`, and frees it. Returns the open file if it is that build, or NULL. */
static struct clf_elf_file *open_build(char *path, const char *build_id)
{
    struct clf_elf_file *file = clf_elf_file_open(path);
    char *found = file ? clf_elf_build_id(file->elf) : NULL;
    if (file && (!found || strcmp(found, build_id) != 0)) {
        clf_elf_file_close(file);
        file = NULL;
    }
    free(found);
    free(path);
    return file;
}

static void keep_object(pid_t pid, const uint64_t *mapping, const char *path, const char *build_id)
{
    struct clf_elf_file *file = open_build(clf_format("%s", path), build_id);
    if (file) {
        clf_elf_file_close(file);
        return;
    }
    char *ways[] = {clf_format("/proc/%d/root%s", pid, path), clf_format("/proc/%d/exe", pid),
                    clf_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                               mapping[MAPPING_START], mapping[MAPPING_LIMIT])};
    for (size_t i = 0; i < CLF_COUNT_OF(ways); i++) {
        if (file)
            free(ways[i]);
        else
            file = open_build(ways[i], build_id);
    }
    if (!file)
        return;
    clf_cache_keep(file->fd, path, build_id, "elf");
    clf_elf_file_close(file);
}

static void keep_objects(struct clf_cursor profile, pid_t pid)
{
    char **strings = NULL;
    size_t count = 0;
    for (struct field field; next_field(&profile, &field);) {
        uint64_t mapping[PROFILE_LAST] = {0};
        if (field.number == PROFILE_STRING) {
            strings = clf_grow(strings, count, sizeof *strings);
            strings[count++] = clf_format("%.*s", (int)clf_cursor_left(&field.bytes),
                                          (const char *)field.bytes.at);
        }
        for (struct field inner;
             field.number == PROFILE_MAPPING && next_field(&field.bytes, &inner);)
            mapping[inner.number] = inner.value;
        uint64_t path = mapping[MAPPING_PATH], build_id = mapping[MAPPING_BUILD_ID];
        /* The path becomes part of one in the cache, and the process chose it. */
        if (build_id && build_id < count && path < count && *strings[path] == '/' &&
            !strstr(strings[path], "/.."))
            keep_object(pid, mapping, strings[path], strings[build_id]);
    }
    while (count > 0)
        free(strings[--count]);
    free(strings);
}

void clf_wait_merge_add(struct clf_wait_merge *merge, int fd, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct clf_cursor profile;
    void *bytes = clf_text_load(path, &profile);
    if (!bytes)
        return;
    profile = whole_parts(profile);
    if (pid)
        keep_objects(profile, pid);
    uint64_t size = clf_cursor_left(&profile), strings = 0;
    for (struct field field; next_field(&profile, &field);) {
        enum kind kind = kinds[PROFILE][field.number];
        strings += field.number == PROFILE_STRING;
        merge->samples += field.number == PROFILE_SAMPLE;
        /* The rest is the header, which the first profile gives. */
        if (kind != PLAIN || field.number == PROFILE_STRING || merge->profiles == 0)
            copy_field(merge, field, kind, merge->output);
    }
    merge->profiles += size > 0;
    merge->string_base += strings;
    merge->id_base += size; /* a tally's IDs are below its file's size */
    free(bytes);
}

void clf_wait_merge_end(struct clf_wait_merge *merge, int64_t nanoseconds)
{
    put_varint(merge->output, PROFILE_DURATION << 3);
    put_varint(merge->output, (uint64_t)nanoseconds);
}
