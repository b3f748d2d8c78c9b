#include "symbols/demangle.h"

#include "base/memory.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* without it, libiberty.h declares its own basename */
#include <libiberty/demangle.h>

enum {
    /* libiberty's own limit, 1024 bytes, refuses real templates. A limit is still needed, since the
     * demangler's stack use grows with the name's length. */
    MANGLED_MAX = 16384,
    /* Back-references let a short name stand for an exponentially long one. */
    DEMANGLED_MAX = 65536,
};

struct sink {
    jmp_buf full;
    size_t length;
    char text[DEMANGLED_MAX];
};

bool clf_is_mangled(const char *raw)
{
    return raw[0] == '_' && (raw[1] == 'Z' || raw[1] == 'R');
}

static size_t without(const char *raw, size_t length, const char *suffix)
{
    size_t size = strlen(suffix);
    return length > size && memcmp(raw + length - size, suffix, size) == 0 ? length - size : length;
}

static size_t without_one_clone(const char *raw, size_t length)
{
    static const char *const numbered[] = {".constprop.",  ".isra.",  ".part.",       ".cold.",
                                           ".lto_priv.",   ".llvm.",  ".__uniq.",     ".__part.",
                                           ".localalias.", ".clone.", ".specialized."};
    size_t word_end = length;
    while (word_end > 0 && raw[word_end - 1] >= '0' && raw[word_end - 1] <= '9')
        word_end--;
    if (word_end == length)
        return without(raw, without(raw, length, ".cold"), ".localalias");
    for (size_t i = 0; i < CLF_COUNT_OF(numbered); i++)
        if (without(raw, word_end, numbered[i]) < word_end)
            return without(raw, word_end, numbered[i]);
    /* The names of Go's closures also end in a bare number, but they are not clones. */
    return clf_is_mangled(raw) && without(raw, word_end, ".") < word_end ? word_end - 1 : length;
}

size_t clf_stem_length(const char *raw)
{
    size_t length = *raw ? 1 + strcspn(raw + 1, "@") : 0;
    for (size_t shorter; (shorter = without_one_clone(raw, length)) < length;)
        length = shorter;
    return length;
}

static void collect(const char *text, size_t length, void *context)
{
    struct sink *sink = context;
    if (length > DEMANGLED_MAX - sink->length)
        longjmp(sink->full, 1);
    memcpy(sink->text + sink->length, text, length);
    sink->length += length;
}

static bool demangle_into(struct sink *sink, const char *stem)
{
    if (setjmp(sink->full))
        return false;
    sink->length = 0;
    if (rust_demangle_callback(stem, 0, collect, sink)) /* first: old Rust names are valid C++ */
        return true;
    sink->length = 0;
    return cplus_demangle_v3_callback(
        stem, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, collect, sink);
}

char *clf_demangle(const char *raw)
{
    size_t length = clf_stem_length(raw);
    char *stem = memcpy(clf_alloc(length + 1, 1), raw, length);
    struct sink sink;
    if (!clf_is_mangled(stem) || length > MANGLED_MAX || !demangle_into(&sink, stem))
        return stem;
    free(stem);
    return memcpy(clf_alloc(sink.length + 1, 1), sink.text, sink.length);
}
