/* The name of the frame that stands for a fiber's label, in a perf map file or in a recording. */
#ifndef CLF_FORMATS_LABEL_NAME_H
#define CLF_FORMATS_LABEL_NAME_H

#include <stdio.h>

#define CLF_LABEL_TEXT_SIZE 128 /* with its zero */
#define CLF_LABEL_NAME_SIZE (sizeof "fiber:" + 4 * (size_t)CLF_LABEL_TEXT_SIZE)

static inline void clf__name_label(char name[CLF_LABEL_NAME_SIZE], const char *label)
{
    char *end = name + snprintf(name, CLF_LABEL_NAME_SIZE, "fiber:");
    for (const unsigned char *at = (const unsigned char *)label; *at; at++) {
        /* A newline would begin a forged line, and readers drop a space at the end. */
        if (*at < ' ' || *at == 0x7f || (*at == ' ' && !at[1]))
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", *at);
        else
            *end++ = (char)*at;
    }
    *end = '\0';
}

#endif
