#include "base/say.h"

#include "base/escape.h"
#include "base/memory.h"

#include <stdlib.h>

void clf_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = clf_vformat(format, arguments);
    va_end(arguments);
    char *escaped = clf_escape(message);
    fprintf(stderr, "clearfiber: %s\n", escaped);
    free(escaped);
    free(message);
}
