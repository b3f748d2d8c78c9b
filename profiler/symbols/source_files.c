#include "symbols/source_files.h"

#include "base/memory.h"
#include "base/path.h"
#include "symbols/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* docs/source.md states this. */
#define SOURCE_SIZE_MAX (64 << 20)

/* libiberty has it, but does not install its header. */
void *md5_buffer(const char *buffer, size_t size, void *digest);

/* docs/source.md lists these. */
static bool has_source_name(const char *path)
{
    static const char *const extensions[] = {
        "c",   "h",   "cc",  "hh",  "cpp", "hpp", "cxx", "hxx", "c++", "h++", "cppm",
        "ixx", "tcc", "ipp", "tpp", "txx", "inl", "inc", "def", "s",   "asm", "cu",
        "cuh", "m",   "mm",  "rs",  "go",  "zig", "d",   "nim", "y",   "yy",  "l",
        "ll",  "rl",  "pyx", "f",   "f90", "f95", "adb", "ads", "ml",  "hs",  "swift"};
    const char *dot = strrchr(basename(path), '.');
    for (size_t i = 0; dot && i < CLF_COUNT_OF(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0)
            return true;
    return !dot && strstr(path, "/include/") && strstr(path, "/c++/"); /* such as <vector> */
}

/* Compilers end a line at LF, CRLF or a lone CR, and skip a byte order mark. */
static void split_lines(struct clf_source_file *file, struct clf_cursor text)
{
    if (clf_cursor_left(&text) >= 3 && memcmp(text.at, "\xef\xbb\xbf", 3) == 0)
        clf_cursor_bytes(&text, 3);
    for (size_t left; (left = clf_cursor_left(&text)) > 0;) {
        size_t length = 0;
        while (length < left && text.at[length] != '\n' && text.at[length] != '\r')
            length++;
        bool is_crlf = left - length >= 2 && memcmp(text.at + length, "\r\n", 2) == 0;
        file->lines = clf_grow(file->lines, file->line_count, sizeof *file->lines);
        file->lines[file->line_count++] = clf_cursor_part(&text, length);
        clf_cursor_bytes(&text, is_crlf ? 2 : length < left);
    }
}

/* Returns why the file is not read, or NULL. */
static const char *load(struct clf_source_file *file, const char *path, struct clf_cursor *text,
                        struct stat *status)
{
    char *real = realpath(path, NULL);
    const char *problem = NULL;
    if (!real || stat(real, status) != 0)
        problem = errno == ENOENT ? "not found" : strerror(errno);
    else if (!S_ISREG(status->st_mode))
        problem = "not a regular file";
    else if (!has_source_name(real))
        problem = has_source_name(path) ? "a link to a file that is not named as source code is"
                                        : "not named as source code is";
    else if (status->st_size > SOURCE_SIZE_MAX)
        problem = "larger than 64 MiB";
    else if (!(file->bytes = clf_text_load(real, text)))
        problem = strerror(errno);
    else if (memchr(text->at, '\0', clf_cursor_left(text)))
        problem = "not text: it has a NUL byte";
    free(real);
    if (problem) {
        free(file->bytes);
        file->bytes = NULL;
    }
    return problem;
}

/* The GNU assembler writes the checksum as a little-endian number, and so backwards. */
static bool is_same_checksum(const uint8_t *stated, const uint8_t *md5)
{
    bool is_reversed = true;
    for (size_t i = 0; i < CLF_MD5_SIZE; i++)
        is_reversed &= stated[i] == md5[CLF_MD5_SIZE - 1 - i];
    return is_reversed || memcmp(stated, md5, CLF_MD5_SIZE) == 0;
}

static enum clf_source_state state_by(const struct clf_named_source *named, const uint8_t *md5,
                                      const struct stat *status)
{
    if (named->has_md5)
        return is_same_checksum(named->md5, md5) ? CLF_SOURCE_SAME : CLF_SOURCE_DIFFERENT;
    return named->built_at && status->st_mtim.tv_sec > named->built_at ? CLF_SOURCE_NEWER
                                                                       : CLF_SOURCE_UNCHECKED;
}

/* Several objects may have been built from one header. The least favourable account holds. */
static void judge(struct clf_source_file *file, const struct clf_sources *sources, const char *path,
                  struct clf_cursor text, const struct stat *status)
{
    _Alignas(uint32_t) uint8_t md5[CLF_MD5_SIZE];
    md5_buffer((const char *)text.at, clf_cursor_left(&text), md5);
    const char *object = NULL;
    const struct clf_named_source *named;
    for (uint32_t at = 0; (named = clf_sources_next(sources, path, &at));) {
        enum clf_source_state state = state_by(named, md5, status);
        if (state > file->state) {
            file->state = state;
            object = basename(named->object);
        }
    }
    if (!object) {
        file->state = CLF_SOURCE_UNCHECKED;
        file->remark =
            clf_format("Not checked: the input names this file, and no debug information does.");
    } else if (file->state == CLF_SOURCE_SAME) {
        file->remark = clf_format("The same as what was built, by its checksum.");
    } else if (file->state == CLF_SOURCE_UNCHECKED) {
        file->remark =
            clf_format("Not checked against what was built: %s has no checksum for it.", object);
    } else if (file->state == CLF_SOURCE_NEWER) {
        file->remark = clf_format("This file may differ from what was built: it is newer than %s, "
                                  "which has no checksum for it.",
                                  object);
    } else {
        file->remark = clf_format("This file differs from what %s was built from, by its checksum. "
                                  "Costs may be beside the wrong lines.",
                                  object);
    }
}

/* Returns NULL unless the map's OLD is the path, or one of its directories. An empty OLD stands for
 * the directory of every relative path. */
static char *apply_map(const char *map, const char *path)
{
    const char *new = strchr(map, '=') + 1;
    char *typed = clf_format("%.*s", (int)(new - 1 - map), map);
    char *old = clf_path_clean(typed), *clean = clf_path_clean(path), *mapped = NULL;
    size_t length = strlen(old);
    if (length == 0 ? *clean != '/'
                    : strncmp(clean, old, length) == 0 &&
                          (!clean[length] || clean[length] == '/' || strcmp(old, "/") == 0)) {
        const char *rest = clean + length + (clean[length] == '/');
        mapped =
            clf_format("%s%s%s", new, *new &&*rest &&new[strlen(new) - 1] != '/' ? "/" : "", rest);
    }
    free(clean);
    free(old);
    free(typed);
    return mapped;
}

/* The places to look, in order: each map's, the sysroot's, and the path itself. May return NULL. */
static char *place(const struct clf_source_files *files, const char *path, size_t number)
{
    if (number < files->maps->count)
        return apply_map(files->maps->items[number], path);
    if (number == files->maps->count)
        return files->sysroot && *path == '/' ? clf_format("%s%s", files->sysroot, path) : NULL;
    return clf_format("%s", path);
}

static void seek(const struct clf_source_files *files, const char *path,
                 struct clf_source_file *file)
{
    char *tried = clf_format("%s", "");
    for (size_t i = 0; !file->path && i < files->maps->count + 2; i++) {
        char *candidate = place(files, path, i);
        if (!candidate)
            continue;
        struct clf_cursor text = {0};
        struct stat status = {0};
        const char *problem = load(file, candidate, &text, &status);
        if (problem) {
            char *more = clf_format("%s%s%s: %s", tried, *tried ? "; " : "", candidate, problem);
            free(tried);
            free(candidate);
            tried = more;
        } else {
            file->path = candidate;
            split_lines(file, text);
            judge(file, files->named, path, text, &status);
        }
    }
    if (!file->path)
        file->remark =
            clf_format("The source is missing (%s). --source-map OLD=NEW says where it is.", tried);
    free(tried);
}

const struct clf_source_file *clf_source_file(struct clf_source_files *files, const char *path)
{
    char *clean = clf_path_clean(path);
    uint32_t known = files->paths.count, number = clf_intern(&files->paths, clean, strlen(clean));
    free(clean);
    if (number == known) {
        files->files = clf_grow(files->files, known, sizeof(struct clf_source_file *));
        files->files[number] = clf_alloc(1, sizeof **files->files);
        seek(files, path, files->files[number]);
    }
    return files->files[number];
}

uint32_t clf_source_files_read(const struct clf_source_files *files)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < files->paths.count; i++)
        count += files->files[i]->state != CLF_SOURCE_ABSENT;
    return count;
}

void clf_source_files_deinit(struct clf_source_files *files)
{
    for (uint32_t i = 0; i < files->paths.count; i++) {
        struct clf_source_file *file = files->files[i];
        free(file->path);
        free(file->remark);
        free(file->lines);
        free(file->bytes);
        free(file);
    }
    free(files->files);
    clf_intern_deinit(&files->paths);
}
