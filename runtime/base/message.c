#include "base/message.h"
#include "base/own_call.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Not fprintf: to an unbuffered stream, that puts 8 KiB on a stack that may be small. */
__attribute__((format(printf, 2, 0))) static void print_line(const char *prefix, const char *format,
                                                             va_list arguments)
{
    char text[640];
    size_t length = (size_t)snprintf(text, sizeof text, "%s", prefix);
    vsnprintf(text + length, sizeof text - length - 1, format, arguments);
    for (; text[length]; length++)
        if ((unsigned char)text[length] < ' ')
            text[length] = '?'; /* labels and paths are untrusted */
    text[length++] = '\n';
    while (CLF_OWN_CALL(write(STDERR_FILENO, text, length)) < 0 && errno == EINTR)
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
