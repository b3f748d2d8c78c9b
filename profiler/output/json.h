/* What the JSON writers share. */
#ifndef CLF_OUTPUT_JSON_H
#define CLF_OUTPUT_JSON_H

#include "base/escape.h"

#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>

/* Untrusted text, escaped as in every other output. NULL gives null. */
static inline json_t *clf_json_text(const char *raw)
{
    char *escaped = raw ? clf_escape(raw) : NULL;
    json_t *string = escaped ? json_string_nocheck(escaped) : json_null();
    free(escaped);
    return string;
}

static inline void clf_json_set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new_nocheck(object, key,
                                json_integer((json_int_t)(count < INT64_MAX ? count : INT64_MAX)));
}

static inline void clf_json_set_text(json_t *object, const char *key, const char *raw)
{
    json_object_set_new_nocheck(object, key, clf_json_text(raw));
}

#endif
