/* Tells an input's kind from its first bytes. */
#include "input/other.h"

#include "base/memory.h"
#include "input/lines.h"

#include <stdlib.h>

/* Enough to pass the warnings that perf prints before its samples. */
enum {
    LINES_TO_TELL = 40
};

typedef bool reader_function(const struct clf_reading *, struct clf_error *);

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

/* `text` is the head, with a NUL added. */
static const char *foreign_kind(const char *text, size_t size)
{
    for (size_t i = 0; i < CLF_COUNT_OF(foreign); i++)
        if (size >= foreign[i].size && memcmp(text, foreign[i].bytes, foreign[i].size) == 0)
            return foreign[i].kind;
    if (size > 262 && memcmp(text + 257, "ustar", 5) == 0)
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

static bool is_unmarked_utf16(const char *text, size_t size)
{
    size_t count = 0;
    while (count < 8 && 2 * count + 1 < size && !text[2 * count] != !text[2 * count + 1] &&
           !text[2 * count] == !text[0])
        count++;
    return count == 8;
}

/* Whether the first line is free of control characters. */
static bool starts_as_text(const char *text, size_t size)
{
    for (size_t i = strspn(text, "\r\n"); i < size && text[i] != '\n'; i++)
        if ((unsigned char)text[i] < ' ' && !clf_is_blank(text[i]) && text[i] != '\033')
            return false;
    return true;
}

/* Sets *has_content if there is more than blanks and comments. It cuts `text` into lines. */
static reader_function *text_reader(char *text, bool is_whole, bool *has_content)
{
    bool is_perf_header = strstr(text, "# ========") || strstr(text, "# captured on");
    int count = 0, folded = 0;
    for (char *line; count < LINES_TO_TELL && (line = strsep(&text, "\r\n"));) {
        for (size_t length = strlen(line); length > 0 && clf_is_blank(line[length - 1]);)
            line[--length] = '\0';
        char first = line[clf_count_blanks(line)];
        if (!first || first == '#')
            continue;
        *has_content = true;
        if (clf_is_script_line(line))
            return clf_read_script_text;
        /* The head may end before a deep stack's weight. */
        bool is_folded = clf_is_folded_line(line) || (!text && !is_whole && count == 0);
        if (is_folded && strchr(line, ';'))
            return clf_read_folded;
        folded += is_folded;
        count++;
    }
    if (count == 0 && !is_whole)
        return is_perf_header ? clf_read_script_text : clf_read_folded;
    return folded > 0 && 2 * folded >= count ? clf_read_folded : NULL;
}

static reader_function *choose_reader(struct clf_stream *stream, char *copy, size_t size,
                                      struct clf_error *error)
{
    const char *name = clf_stream_name(stream);
    struct clf_cursor head = clf_stream_head(stream);
    if (clf_is_gperftools(head))
        return clf_read_gperftools;
    size_t mark = clf_mark_length(copy, size);
    char *text = copy + mark;
    const char *kind = foreign_kind(text, size - mark);
    if (!kind && is_unmarked_utf16(copy, size))
        kind = UTF_16;
    if (!kind && clf_is_pprof(head))
        return clf_read_pprof;

    bool is_text = starts_as_text(text, size - mark), has_content = false, is_cut;
    reader_function *reader =
        !kind && is_text ? text_reader(text, size < CLF_PEEK_SIZE, &has_content) : NULL;
    if (reader)
        return reader;
    const char *problem = clf_stream_problem(stream, &is_cut);
    if (kind)
        clf_fail(error, "bad_input", "%s is not a profile that can be read: it seems to be %s",
                 name, kind);
    else if (problem)
        clf_fail(error, "bad_input", "cannot read %s: %s", name, problem);
    else if (is_text && !has_content)
        clf_fail(error, "bad_input", "%s is empty%s", name,
                 size > 0 ? ", but for blank lines and comments" : "");
    else
        clf_fail(error, "bad_input", "%s is not a profile: it is %s", name,
                 is_text ? "text, but neither `perf script` output nor folded stacks "
                           "(\"main;work 12\")"
                         : "binary, but neither perf.data, pprof nor a gperftools CPU profile");
    return NULL;
}

bool clf_read_other_input(const struct clf_reading *reading, struct clf_error *error)
{
    struct clf_cursor head = clf_stream_head(reading->stream);
    size_t size = clf_cursor_left(&head);
    char *copy = memcpy(clf_alloc(size + 1, 1), head.at, size);
    reader_function *reader = choose_reader(reading->stream, copy, size, error);
    free(copy);
    if (reader && reader != clf_read_script_text && reading->by_time)
        return clf_fail(error, "bad_usage", "%s has no times, so a time range cannot apply",
                        clf_stream_name(reading->stream));
    return reader && reader(reading, error);
}
