#include "record/native/kernel_maps.h"

#include "base/elf_notes.h"
#include "base/memory.h"
#include "input/perf/decode/features.h"
#include "record/build_id_cache.h"
#include "symbols/text.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KALLSYMS "/proc/kallsyms"

static void read_build_id(char hex[CLF_PERF_HEX_SIZE])
{
    struct clf_cursor file;
    void *bytes = clf_text_load("/sys/kernel/notes", &file);
    struct clf_notes notes = {.bytes = bytes, .size = bytes ? clf_cursor_left(&file) : 0};
    struct clf_note note;
    *hex = '\0';
    if (clf__notes_find(&notes, "GNU", NT_GNU_BUILD_ID, &note))
        clf_perf_build_id_to_hex(clf_cursor_over(note.description, note.size, 0), hex);
    free(bytes);
}

/* The first of _text and _stext, which come early in a list that is slow to read to its end. The
 * address is 0 if kernel.kptr_restrict hides it. */
static const char *find_anchor(uint64_t *address)
{
    const char *path = NULL;
    char line[1024];
    FILE *file = fopen(KALLSYMS, "re");
    while (file && !path && fgets(line, sizeof line, file)) {
        const char *name = strrchr(line, ' ');
        if (name && strcmp(name, " _text\n") == 0)
            path = CLF_KERNEL "_text";
        else if (name && strcmp(name, " _stext\n") == 0)
            path = CLF_KERNEL "_stext";
    }
    *address = path ? strtoull(line, NULL, 16) : 0;
    if (file)
        fclose(file);
    return path ? path : CLF_KERNEL "_text";
}

/* A line is "NAME SIZE USERS DEPENDENTS STATE ADDRESS". */
static void describe_modules(struct clf_writer *writer)
{
    struct clf_cursor text = clf_cursor_over(NULL, 0, 0);
    void *bytes = clf_text_load("/proc/modules", &text);
    for (struct clf_cursor line; clf_text_line(&text, &line);) {
        struct clf_cursor name = clf_text_word(&line), size = clf_text_word(&line);
        for (int skipped = 0; skipped < 3; skipped++)
            clf_text_word(&line);
        uint64_t start = clf_text_hex(&line);
        if (line.failed || start == 0)
            continue;
        char *path = clf_format("[%.*s]", (int)clf_cursor_left(&name), (const char *)name.at);
        clf_write_mapping(
            writer,
            &(struct clf_perf_mmap){.pid = -1,
                                    .mode = CLF_MISC_KERNEL,
                                    .start = start,
                                    .end = start + strtoull((const char *)size.at, NULL, 10),
                                    .path = path},
            0);
        free(path);
    }
    free(bytes);
}

void clf_describe_kernel(struct clf_writer *writer)
{
    struct clf_perf_mmap image = {.pid = -1, .mode = CLF_MISC_KERNEL, .end = UINT64_MAX};
    image.path = find_anchor(&image.start);
    image.offset = image.start;
    read_build_id(image.build_id);
    clf_write_mapping(writer, &image, 0);
    describe_modules(writer);
}

void clf_keep_kernel(struct clf_writer *writer)
{
    char hex[CLF_PERF_HEX_SIZE];
    uint64_t anchor;
    read_build_id(hex);
    if (!*hex)
        return;
    clf_write_build_id(writer, CLF_KERNEL, hex, CLF_MISC_KERNEL);
    find_anchor(&anchor);
    int fd = anchor ? open(KALLSYMS, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    clf_cache_keep(fd, CLF_KERNEL, hex, "kallsyms");
    close(fd);
}
