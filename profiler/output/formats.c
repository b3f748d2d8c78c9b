#include "output/formats.h"

#include "base/memory.h"
#include "output/output_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const struct clf_format clf_formats[] = {
    {"text", {"txt"}, clf_write_text, clf_write_diff_text, false},
    {"json", {NULL}, clf_write_json, clf_write_diff_json, true},
    {"folded", {"collapsed"}, clf_write_folded, NULL, true},
    {"svg", {NULL}, clf_write_svg, clf_write_diff_svg, false},
    {"html", {"htm"}, clf_write_html, clf_write_diff_html, false},
    {"callgrind", {NULL}, clf_write_callgrind, NULL, true},
    {"dot", {"gv"}, clf_write_dot, NULL, false},
    {"pprof", {"pb.gz", "pb", "pprof.gz"}, clf_write_pprof, NULL, true},
};
const size_t clf_format_count = CLF_COUNT_OF(clf_formats);
static const struct clf_format *const text = &clf_formats[0];

static bool has_extension(const char *path, const char *extension)
{
    if (!extension || strlen(path) <= strlen(extension))
        return false;
    const char *ending = path + strlen(path) - strlen(extension);
    return ending[-1] == '.' && strcmp(ending, extension) == 0;
}

static bool suits_path(const struct clf_format *format, const char *path)
{
    /* KCachegrind lists only the files whose names begin so. */
    if (strncmp(basename(path), "callgrind.out", strlen("callgrind.out")) == 0)
        return format->write_report == clf_write_callgrind;
    for (size_t i = 0; i < CLF_COUNT_OF(format->extensions); i++)
        if (has_extension(path, format->extensions[i]))
            return true;
    return has_extension(path, format->name);
}

static bool is_special_file(const char *path)
{
    struct stat status;
    return clf_is_standard_output(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

const struct clf_format *clf_choose_format(const char *name, const char *path, bool for_diff,
                                           struct clf_error *error)
{
    if (!name && !path)
        return text;
    char names[128] = "";
    for (size_t i = 0; i < clf_format_count; i++) {
        const struct clf_format *format = &clf_formats[i];
        if (for_diff && !format->write_diff)
            continue;
        if (name ? strcmp(name, format->name) == 0 : suits_path(format, path))
            return format;
        snprintf(names + strlen(names), sizeof names - strlen(names), " %s", format->name);
    }
    if (name)
        clf_fail(error, "bad_usage", "--format takes one of:%s; not '%.100s'", names, name);
    else if (is_special_file(path))
        return text;
    else
        clf_fail(error, "bad_usage",
                 "the name '%.500s' tells no format; add --format, with one of:%s", path, names);
    return NULL;
}

bool clf_format_shows_notes(const struct clf_format *format, FILE *stream)
{
    return format == text && stream == stdout && isatty(STDOUT_FILENO);
}
