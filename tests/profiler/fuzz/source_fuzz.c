/* Lists the input as a function's source. Its first bytes also choose the lines with samples. */
#include "written.h"

#include "output/report.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    SAMPLED_LINES = 4
};

/* Source is read only from a file with such a name. */
static char path[] = "/tmp/clearfiber-fuzz-XXXXXX.c";

static void remove_source(void)
{
    unlink(path);
}

static void write_source(const uint8_t *data, size_t size)
{
    static int fd = -1;
    if (fd < 0)
        FUZZ_REQUIRE((fd = mkstemps(path, strlen(".c"))) >= 0 && atexit(remove_source) == 0);
    FUZZ_REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
}

static uint32_t line_of(uint8_t byte)
{
    return byte < 0xf0 ? byte % 64 : UINT32_MAX - (0xff - byte);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= SAMPLED_LINES)
        return 0;
    write_source(data, size);
    struct clf_profile profile = {0};
    uint32_t event = clf_profile_add_event(&profile, "cycles", "cycles");
    clf_sources_add_file(&profile.sources, path, "/app", NULL, 0);
    clf_sources_add_start(&profile.sources, "f", path, line_of(data[SAMPLED_LINES]));
    bool has_line = false; /* line 0 stands for none, and calls for no source */
    for (size_t i = 0; i < SAMPLED_LINES; i++) {
        has_line |= line_of(data[i]) != 0;
        struct clf_frame frame = {
            .object = "/app", .symbol = "f", .file = path, .line = line_of(data[i])};
        clf_profile_add_stack(
            &profile,
            &(struct clf_stack){.frames = &(uint32_t){clf_profile_add_frame(&profile, &frame)},
                                .depth = 1,
                                .event = event,
                                .samples = 1,
                                .period = 1 + i});
    }

    struct clf_view_options options = {.event = event};
    struct clf_view view;
    struct clf_source_files files = {.named = &profile.sources, .maps = &(struct clf_texts){0}};
    struct clf_report report = {&view, &(struct clf_notes){0},
                                &(struct clf_report_layout){.title = "input", .source_of = "f"},
                                &files};
    clf_view_init(&view, &profile, &options);
    clf_write_text(&report, written_begin());
    written_check("text");
    clf_write_html(&report, written_begin());
    written_check("html");
    FUZZ_REQUIRE(clf_source_files_read(&files) == (has_line && !memchr(data, '\0', size)));
    clf_source_files_deinit(&files);
    clf_view_deinit(&view);
    clf_profile_deinit(&profile);
    return 0;
}
