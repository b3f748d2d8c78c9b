#include "stack/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* fprintf to an unbuffered stream puts 8 KiB on a stack that may be small. */
__attribute__((format(printf, 2, 0))) static void print_line(const char *prefix, const char *format,
                                                             va_list arguments)
{
    char text[640];
    size_t length = (size_t)snprintf(text, sizeof text, "%s", prefix);
    vsnprintf(text + length, sizeof text - length - 1, format, arguments);
    for (; text[length]; length++)
        if ((unsigned char)text[length] < ' ')
            text[length] = '?'; /* names are other people's text */
    text[length++] = '\n';
    while (write(STDERR_FILENO, text, length) < 0 && errno == EINTR)
        ;
}

void clf__print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void clf__fatal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("clearfiber: ", format, arguments);
    va_end(arguments);
    abort();
}

int clf__options_convert(void *ours, size_t our_size, const void *theirs, size_t their_size)
{
    memset(ours, 0, our_size);
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return -E2BIG;
    return 0;
}

const char *clf_strerror(int error)
{
    if (error == -CLF_EMAPLIMIT)
        return "Too many memory mappings for another guarded stack: raise vm.max_map_count";
    return strerror(error < 0 && error > -4096 ? -error : error);
}

const char *clf_version(void)
{
    return CLF_VERSION_TEXT;
}
