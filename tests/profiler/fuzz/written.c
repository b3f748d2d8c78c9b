#include "written.h"

#include <jansson.h>
#include <stdlib.h>

static FILE *stream;
static char *text;
static size_t size;

FILE *written_begin(void)
{
    FUZZ_REQUIRE((stream = open_memstream(&text, &size)) != NULL);
    return stream;
}

static void check_characters(const char *start, size_t length)
{
    for (size_t i = 0; i < length; i++)
        FUZZ_REQUIRE(start[i] == '\n' || ((uint8_t)start[i] >= ' ' && start[i] != 0x7f));
    json_t *valid_utf8 = json_stringn(start, length);
    FUZZ_REQUIRE(valid_utf8);
    json_decref(valid_utf8);
}

static void check_json(const char *start, size_t length)
{
    json_error_t error;
    json_t *json =
        json_loadb(start, length, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    if (!json)
        fuzz_fail(error.text);
    json_decref(json);
}

/* Only the data varies. If a name ended its element early, it would not be JSON. */
static void check_page(void)
{
    static const char opening[] = "<script id=\"data\" type=\"application/json\">";
    const char *data = memmem(text, size, opening, strlen(opening));
    FUZZ_REQUIRE(data);
    data += strlen(opening);
    size_t length = strcspn(data, "<");
    FUZZ_REQUIRE(memcmp(data + length, "</script>", strlen("</script>")) == 0);
    check_characters(data, length);
    check_json(data, length);
}

void written_check(const char *format)
{
    FUZZ_REQUIRE(fclose(stream) == 0);
    if (strcmp(format, "html") == 0)
        check_page();
    else if (strcmp(format, "pprof") != 0)
        check_characters(text, size);
    if (strcmp(format, "json") == 0)
        check_json(text, size);
    free(text);
}
