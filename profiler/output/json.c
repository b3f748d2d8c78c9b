#include "output/json.h"

#include "base/escape.h"
#include "base/memory.h"

#include <stdlib.h>

static void *allocate(size_t size)
{
    return clf_resize(NULL, size, 1);
}

/* Before main, so that no writer can make a value with jansson's own allocator. */
__attribute__((constructor)) static void make_allocation_failures_fatal(void)
{
    json_set_alloc_funcs(allocate, free);
}

json_t *clf_json_text(const char *raw)
{
    char *escaped = raw ? clf_escape(raw) : NULL;
    json_t *string = escaped ? json_string_nocheck(escaped) : json_null();
    free(escaped);
    return string;
}

void clf_json_set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new_nocheck(object, key,
                                json_integer((json_int_t)(count < INT64_MAX ? count : INT64_MAX)));
}

void clf_json_set_text(json_t *object, const char *key, const char *raw)
{
    json_object_set_new_nocheck(object, key, clf_json_text(raw));
}

static void put(const json_t *value, size_t flags, FILE *stream)
{
    json_dumpf(value, stream, flags | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
}

void clf_json_write(json_t *document, FILE *stream)
{
    put(document, JSON_INDENT(2), stream);
    fputc('\n', stream);
    json_decref(document);
}

struct clf_json_writer clf_json_begin(FILE *stream, size_t flags)
{
    fputc('{', stream);
    return (struct clf_json_writer){.stream = stream, .flags = flags};
}

void clf_json_end(struct clf_json_writer *writer)
{
    fputs("\n}\n", writer->stream);
}

/* Keys are our own words, and need no escapes. */
static void put_key(struct clf_json_writer *writer, const char *key)
{
    fprintf(writer->stream, "%s\n \"%s\":%s", writer->has_members ? "," : "", key,
            writer->flags & JSON_COMPACT ? "" : " ");
    writer->has_members = true;
}

void clf_json_add_members(struct clf_json_writer *writer, json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        put_key(writer, json_object_iter_key(at));
        put(json_object_iter_value(at), writer->flags, writer->stream);
    }
    json_decref(object);
}

void clf_json_begin_list(struct clf_json_writer *writer, const char *key)
{
    put_key(writer, key);
    fputc('[', writer->stream);
    writer->has_items = false;
}

void clf_json_add_item(struct clf_json_writer *writer, json_t *item)
{
    fputs(writer->has_items ? ",\n  " : "\n  ", writer->stream);
    writer->has_items = true;
    put(item, writer->flags, writer->stream);
    json_decref(item);
}

void clf_json_end_list(struct clf_json_writer *writer)
{
    fputs(writer->has_items ? "\n ]" : "]", writer->stream);
}
