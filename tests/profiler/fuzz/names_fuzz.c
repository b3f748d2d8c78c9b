/* Shortens the input's lines together, as the names of a report. */
#include "fuzz.h"

#include "profile/short_names.h"

#include <stdlib.h>

enum {
    NAMES_MAX = 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_copy(data, size), *rest = text, *lines[NAMES_MAX];
    struct clf_name names[NAMES_MAX], reversed[NAMES_MAX];
    struct clf_intern strings = {0};
    size_t count = 0;
    /* Each gets a block of its own, so that ASan sees a read past either end. */
    for (; rest && count < NAMES_MAX; count++) {
        const char *line = strsep(&rest, "\n");
        lines[count] = fuzz_copy((const uint8_t *)line, strlen(line));
        names[count] = (struct clf_name){.full = lines[count], .stays_whole = *line == 'T'};
    }
    for (size_t i = 0; i < count; i++)
        reversed[i] = names[count - 1 - i];
    clf_shorten_names(names, count, &strings);
    clf_shorten_names(reversed, count, &strings);

    for (size_t i = 0; i < count; i++) {
        const struct clf_name *name = &names[i];
        for (const struct clf_name *other = names; other < name; other++)
            FUZZ_REQUIRE((strcmp(name->shortened, other->shortened) == 0) ==
                         (strcmp(name->full, other->full) == 0));
        FUZZ_REQUIRE(strcmp(name->shortened, reversed[count - 1 - i].shortened) == 0);
        FUZZ_REQUIRE(clf_is_short_for(name->shortened, name->full));
        clf_is_short_for(names[0].full, name->full); /* a user may give any text */
        clf_without_outer_scope(name->shortened);
    }
    for (size_t i = 0; i < count; i++)
        free(lines[i]);
    clf_intern_deinit(&strings);
    free(text);
    return 0;
}
