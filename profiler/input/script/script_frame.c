#include "input/script/script_frame.h"

#include "base/memory.h"
#include "input/lines.h"
#include "symbols/object.h"

#include <stdlib.h>

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"

/* Returns the end of `pattern` at the start of `text`, or NULL. In a pattern, # stands for a
 * decimal number and % for a hexadecimal one. */
static const char *match(const char *text, const char *pattern)
{
    for (; *pattern; pattern++) {
        size_t length = *pattern == '#'   ? strspn(text, DIGITS)
                        : *pattern == '%' ? strspn(text, HEX_DIGITS)
                                          : (size_t)(*text == *pattern);
        if (length == 0)
            return NULL;
        text += length;
    }
    return text;
}

bool clf_is_script_frame(const char *line, size_t length)
{
    const char *end = line + clf_count_blanks(line);
    uint64_t address;
    if (!clf_scan_hex(&end, &address) || (*end && !clf_is_blank(*end)))
        return false;
    if (*line == '\t') /* The field `brstackinsn` has a tab on both sides of an address. */
        return *end != '\t' || end - line != CLF_ADDRESS_WIDTH || clf_is_blank(line[1]);
    return end - line >= CLF_ADDRESS_WIDTH - 1 || line[length - 1] == ')';
}

bool clf_is_wide_script_frame(const char *line, size_t length)
{
    if (*line != '\t' || length < CLF_ADDRESS_WIDTH)
        return false;
    const char *end = line + CLF_ADDRESS_WIDTH, *at = end;
    while (clf_is_digit(at[-1]) || (at[-1] >= 'a' && at[-1] <= 'f'))
        at--;
    return at < end && (*end == ' ' || !*end) &&
           memcmp(line + 1, "                ", (size_t)(at - line) - 1) == 0;
}

bool clf_strip_inlined(char *text)
{
    static const char mark[] = " (inlined)";
    size_t length = strlen(text), size = sizeof mark - 1;
    if (length < size || strcmp(text + length - size, mark) != 0)
        return false;
    text[length - size] = '\0';
    return true;
}

/* Returns the start of a final "+0x1f", or NULL. */
static const char *final_offset(const char *text)
{
    const char *plus = strrchr(text, '+');
    const char *end = plus && plus > text ? match(plus, "+0x%") : NULL;
    return end && !*end ? plus : NULL;
}

static void strip_offset(char *text)
{
    const char *plus = final_offset(text);
    if (plus)
        text[plus - text] = '\0';
}

static bool follows_offset(const char *text, const char *at)
{
    const char *plus = memrchr(text, '+', (size_t)(at - text));
    return plus && match(plus, "+0x%") == at;
}

/* Returns what follows the bracket that closes this one, or NULL. */
static const char *after_brackets(const char *at)
{
    for (int open = 0; *at; at++)
        if ((open += (*at == '(') - (*at == ')')) == 0)
            return at + 1;
    return NULL;
}

/* Returns the next bracket that opens a path, or a name such as [vdso]; or NULL. */
static const char *next_path(const char *at)
{
    const char *start = at;
    while ((at = strchr(at, '(')) &&
           !(at > start && at[-1] == ' ' && (at[1] == '/' || at[1] == '[')))
        at++;
    return at;
}

/* Both a symbol and a path may contain parentheses, and those in a path need not be balanced. */
static const char *find_object(const char *text)
{
    size_t length = strlen(text), open = 0;
    if (length == 0 || text[length - 1] != ')')
        return NULL;
    const char *last = NULL;
    for (const char *path = text; (path = next_path(path)); last = path) {
        const char *end = after_brackets(path);
        if (follows_offset(text, path - 1) && (!end || !*end))
            return path;
    }
    if (last)
        return last;
    for (size_t i = length; i-- > 1;)
        if ((open += (size_t)(text[i] == ')') - (text[i] == '(')) == 0)
            return text[i - 1] == ' ' ? text + i : NULL;
    return NULL;
}

bool clf_ends_with_object(const char *text)
{
    const char *object = find_object(text);
    const char *end = object ? after_brackets(object) : NULL;
    return end && !*end;
}

/* Older perf prints kernel addresses as offsets, so a kernel frame is also known by its object. */
static bool is_kernel_object(const char *object)
{
    const char *name = basename(object), *suffix = strstr(name, ".ko");
    return strncmp(name, "[kernel.", 8) == 0 || strncmp(name, "vmlinux", 7) == 0 ||
           (suffix && (suffix[3] == '\0' || suffix[3] == '.'));
}

struct clf_frame clf_parse_script_frame(char *text, bool expects_object)
{
    struct clf_frame frame = {.is_inlined = clf_strip_inlined(text)};
    const char *at = text + clf_count_blanks(text);
    clf_scan_hex(&at, &frame.offset);
    text += at - text;
    const char *bracket = find_object(text);
    if (bracket && (expects_object || follows_offset(text, bracket - 1))) {
        char *object = text + (bracket - text);
        object[strlen(object) - 1] = object[-1] = '\0';
        strip_offset(++object);
        frame.object = clf_is_vdso_copy(object) ? CLF_VDSO : object;
    }
    text += clf_count_blanks(text);
    const char *plus = final_offset(text);
    if (plus) {
        frame.function_offset = frame.offset - strtoull(plus + 1, NULL, 16);
        text[plus - text] = '\0';
    }
    frame.symbol = *text ? text : NULL;
    frame.is_kernel =
        frame.offset >> 56 == 0xff || (frame.object && is_kernel_object(frame.object));
    return frame;
}

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*text == *patterns[i] && match(text, patterns[i]))
            return true;
    return false;
}

static bool is_branch_target(const char *word)
{
    const char *arrow_end = match(word, "=>");
    const char *end = arrow_end ? match(arrow_end + clf_count_blanks(arrow_end), "%") : NULL;
    return end && end - arrow_end >= CLF_ADDRESS_WIDTH;
}

bool clf_is_trailing_field(const char *word)
{
    static const char *const starts[] = {"ABI:#",   "ilen: #", "insn: %", "IPC: #.# (",
                                         "0x%/0x%", "0x%(",    "0x% (/",  "0x% (["};
    return matches_any(word, starts, CLF_COUNT_OF(starts)) || is_branch_target(word);
}

/* Each entry of a branch stack ends in its flags and cycles, as in "/P/-/-/12". */
bool clf_has_branch_flags(const char *text, size_t length)
{
    static const char *const ends[] = {"/-/-/#", "/X/-/#", "/-/A/#", "/X/A/#"};
    const char *end = text + length;
    for (const char *at = text; (at = memchr(at, '/', (size_t)(end - at))); at++)
        if (at > text && strchr("PMN-", at[-1]) && matches_any(at, ends, CLF_COUNT_OF(ends)))
            return true;
    return false;
}

static bool is_page_size(const char *word, const char *end)
{
    const char *unit = match(word, "#");
    return match(word, "N/A") == end || (unit && unit + 1 == end && strchr("BKMG", *unit));
}

/* The length of `text` without the trailing fields that have no names: a physical address, in 16
 * columns with no blank before them, and then the sizes of the data page and the code page. */
static size_t without_unnamed_fields(const char *text)
{
    const size_t columns = CLF_ADDRESS_WIDTH - 1;
    const char *end = text + strlen(text);
    for (int i = 0; i < 2; i++) {
        const char *blank = memrchr(text, ' ', (size_t)(end - text));
        if (blank && is_page_size(blank + 1, end))
            end = blank;
    }
    const char *field = (size_t)(end - text) >= columns ? end - columns : NULL;
    if (field && match(field, "  ") && match(field + clf_count_blanks(field), "%") == end)
        end = field;
    return (size_t)(end - text);
}

/* Of the trailing fields, only these three can end as a frame does. */
static void strip_frame_like_fields(char *text)
{
    for (char *at = text; (at = strpbrk(at, "\t=")); at++) {
        if (at > text && (match(at, "\t\t") || match(at, "\t IPC: #") || is_branch_target(at))) {
            while (at > text && clf_is_blank(at[-1]))
                at--;
            *at = '\0';
            return;
        }
    }
}

/* Returns the end of a frame's object that other fields follow, or NULL if it has none. */
static const char *after_object(const char *text)
{
    const char *object = next_path(text);
    for (const char *path = object; path; path = next_path(path))
        if (follows_offset(text, path - 1)) {
            object = path;
            break;
        }
    const char *end = object ? after_brackets(object) : NULL;
    const char *last = object && !end ? strrchr(object, ')') : NULL;
    return last ? last + 1 : end;
}

static const char *after_offset(const char *text)
{
    const char *end = NULL;
    for (const char *at = text; !end && (at = strchr(at, '+')); at++)
        end = match(at, "+0x%");
    return end;
}

static const char *before_named_field(const char *text)
{
    while ((text = strchr(text, ' ')) && !clf_is_trailing_field(text + 1))
        text++;
    return text;
}

/* A symbol may hold any text. So the frame's own end is looked for first, and the fields' names
 * count only in a frame that has neither object nor offset. */
bool clf_strip_trailing_fields(char *text)
{
    strip_frame_like_fields(text);
    bool ends_with_path = *text && text[strlen(text) - 1] == ')' && next_path(text);
    if (ends_with_path || find_object(text) || final_offset(text))
        return true;
    const char *named = before_named_field(text);
    bool has_branches = clf_has_branch_flags(text, strlen(text));
    /* Branches have objects and offsets too, which must not pass for the frame's. */
    if (has_branches && named && !clf_has_branch_flags(text, (size_t)(named - text))) {
        text[named - text] = '\0';
        return true;
    }
    const char *end = after_object(text);
    /* `brstacksym` puts no blank before its first symbol, so only an object can end the frame's. */
    if (has_branches && !end)
        return false;
    end = end ? end : after_offset(text);
    end = end ? end : named;
    text[end ? (size_t)(end - text) : without_unnamed_fields(text)] = '\0';
    return true;
}

bool clf_is_trailing_line(const char *line)
{
    static const char *const starts[] = {"|# ", "\t%\t", "\t\t", "\t... not reaching sample",
                                         "\tmismatch of LBR data"};
    const char *word = line + clf_count_blanks(line);
    return matches_any(line, starts, CLF_COUNT_OF(starts)) || clf_is_trailing_field(word) ||
           match(word, "BPF output:") || match(word, "BPF string:") ||
           (word - line > CLF_ADDRESS_WIDTH - 1 && match(word, "%: % ")) || /* more BPF output */
           (*line == '\t' && line[strlen(line) - 1] == ':') || /* a label of `brstackinsn` */
           clf_has_branch_flags(line, strlen(line)) || without_unnamed_fields(line) == 0;
}
