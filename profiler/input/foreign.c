#include "input/foreign.h"

#include "base/memory.h"
#include "input/lines.h"

#include <stdlib.h>

#define MAGIC(bytes, kind)             \
    {                                  \
        bytes, sizeof(bytes) - 1, kind \
    }
#define UTF_16 "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`"
#define HEAP "a heap profile in text; convert it with `pprof -proto`"

static const struct {
    const char *bytes;
    size_t size;
    const char *kind;
} foreign[] = {
    MAGIC("\177ELF", "an ELF file (a program, a library or a core); record the program first"),
    MAGIC("\xff\xfe\0\0", "UTF-32 text; convert it with `iconv -f UTF-32 -t UTF-8`"),
    MAGIC("\xff\xfe", UTF_16),
    MAGIC("\xfe\xff", UTF_16),
    MAGIC("2ELIFREP", "perf.data from a big-endian machine"),
    MAGIC("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\3", "a gperftools profile from a big-endian machine"),
    MAGIC("\0\0\0\0\0\0\0\3", "a gperftools profile from a big-endian machine"),
    MAGIC("\x1f\x8b", "gzip data within gzip data; decompress it once"),
    MAGIC("\x28\xb5\x2f\xfd", "zstd data; decompress it first"),
    MAGIC("\3757zXZ", "xz data; decompress it first"),
    MAGIC("BZh9", "bzip2 data; decompress it first"),
    MAGIC("PK\3\4", "a zip archive; unpack it first"),
    MAGIC("\x89PNG", "a PNG image"),
    MAGIC("%PDF-", "a PDF document"),
    MAGIC("FLR\0", "a Java Flight Recorder file"),
    MAGIC("DTiJ", "a jitdump file, which `perf inject --jit` merges into a recording"),
    MAGIC("gmon\1", "gprof data"),
    MAGIC("heap profile:", HEAP),
    MAGIC("heap_v2/", HEAP),
    MAGIC("--- heap", HEAP),
    MAGIC("--- contention", "a contention profile in text; convert it with `pprof -proto`"),
    MAGIC("goroutine profile:", "a goroutine profile in text; fetch it without debug=1"),
    MAGIC("# callgrind format", "callgrind data, which has no stacks"),
    MAGIC("version: 1\ncreator:", "callgrind data, which has no stacks"),
    MAGIC("version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"),
    MAGIC("#!/", "a script"),
};

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* `text` has a NUL after its `size` bytes. */
static const char *kind_by_content(const char *text, size_t size)
{
    for (size_t i = 0; i < CLF_COUNT_OF(foreign); i++)
        if (size >= foreign[i].size && memcmp(text, foreign[i].bytes, foreign[i].size) == 0)
            return foreign[i].kind;
    if (size > 262 && memcmp(text + 257, "ustar", 5) == 0 && strlen(text) < 257)
        return "a tar archive; unpack it first";
    text += strspn(text, " \t\r\n");
    if (starts_with(text, "<!doctype html") || starts_with(text, "<html"))
        return "an HTML page";
    if (starts_with(text, "<?xml") || starts_with(text, "<svg") || starts_with(text, "<!doctype"))
        return strstr(text, "<svg") ? "an SVG image; give the stacks that it was drawn from"
                                    : "XML";
    size_t opening = strspn(text, "[{ \t\r\n");
    if (opening > 0 && text[opening] == '"')
        return "JSON";
    if (text[0] == '#' && (strstr(text, "\n# Overhead ") || strstr(text, "\n# Children ")))
        return "the output of `perf report`; give perf.data, or the output of `perf script`";
    return NULL;
}

/* UTF-16 without a byte-order mark: every other byte of its first eight characters is zero. */
static bool is_unmarked_utf16(const char *text, size_t size)
{
    size_t count = 0;
    while (count < 8 && 2 * count + 1 < size && !text[2 * count] != !text[2 * count + 1] &&
           !text[2 * count] == !text[0])
        count++;
    return count == 8;
}

const char *clf_foreign_kind(struct clf_cursor head)
{
    size_t size;
    char *text = clf_head_as_text(head, &size);
    const char *kind = kind_by_content(text, size);
    free(text);
    return !kind && is_unmarked_utf16((const char *)head.at, clf_cursor_left(&head)) ? UTF_16
                                                                                     : kind;
}
