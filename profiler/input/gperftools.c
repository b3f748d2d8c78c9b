/* A gperftools CPU profile. It is made of words as wide as the profiled program's pointers:
 *
 *     0, 3, 0, PERIOD in microseconds, 0
 *     COUNT, DEPTH, PC...      any number of times, leaf first
 *     0, 1, 0
 *
 * and then the text of /proc/self/maps. So stacks are kept as addresses until that has been read.
 */
#include "input/gperftools.h"

#include "base/maps_line.h"
#include "base/memory.h"
#include "input/lines.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    HANDLER_FRAMES = 2,    /* the most that a signal handler leaves on a stack */
    CALLEE_SPAN = 16 << 10 /* addresses farther apart are taken to be in different functions */
};

struct mapping {
    uint64_t start, end, offset;
    const char *path;
};

struct gperftools {
    const struct clf_reading *reading;
    struct clf_error *error;
    size_t word_size;
    uint64_t period; /* in nanoseconds */
    uint8_t *bytes;
    uint64_t *words;
    struct clf_intern stacks;
    uint64_t *counts;
    struct mapping *mappings;
    size_t mapping_count;
    bool has_trailer;
};

static uint64_t read_word(struct clf_cursor *cursor, size_t size)
{
    return size == 8 ? clf_cursor_u64(cursor) : clf_cursor_u32(cursor);
}

static size_t word_size_of(struct clf_cursor head)
{
    for (size_t size = 4; size <= 8; size += 4) {
        struct clf_cursor cursor = head;
        uint64_t count = read_word(&cursor, size), length = read_word(&cursor, size);
        if (count == 0 && length == 3 && read_word(&cursor, size) == 0)
            return size;
    }
    return 0;
}

bool clf_is_gperftools(struct clf_cursor head)
{
    return word_size_of(head) > 0;
}

static bool read_words(struct gperftools *input, size_t count)
{
    struct clf_stream *stream = input->reading->stream;
    uint64_t offset = clf_stream_offset(stream);
    size_t got = clf_stream_read(stream, input->bytes, count * input->word_size);
    struct clf_cursor cursor = clf_cursor_over(input->bytes, got, offset);
    for (size_t i = 0; i < count; i++)
        input->words[i] = read_word(&cursor, input->word_size);
    return !cursor.failed;
}

static bool stop_early(struct gperftools *input, uint64_t offset)
{
    bool is_cut;
    const char *name = clf_stream_name(input->reading->stream);
    const char *problem = clf_stream_problem(input->reading->stream, &is_cut);
    if (problem && !is_cut)
        return clf_fail(input->error, "bad_input", "cannot read %s: %s", name, problem);
    clf_profile_mark_partial(input->reading->profile,
                             "%s is cut short at offset %" PRIu64
                             ", before the memory map that names need",
                             name, offset);
    return true;
}

static void count_stack(struct gperftools *input, size_t depth, uint64_t count)
{
    uint32_t known = input->stacks.count;
    uint32_t number = clf_intern(&input->stacks, input->words, depth * sizeof(uint64_t));
    if (number == known) {
        input->counts = clf_grow(input->counts, known, sizeof *input->counts);
        input->counts[number] = 0;
    }
    if (__builtin_add_overflow(input->counts[number], count, &input->counts[number]))
        input->counts[number] = UINT64_MAX;
}

static bool read_samples(struct gperftools *input)
{
    struct clf_stream *stream = input->reading->stream;
    if (!read_words(input, 5))
        return stop_early(input, 0);
    if (input->words[3] == 0 || input->words[3] > UINT32_MAX)
        return clf_fail(input->error, "bad_input",
                        "%s is corrupt at offset %zu: a period of %" PRIu64 " microseconds",
                        clf_stream_name(stream), 3 * input->word_size, input->words[3]);
    input->period = input->words[3] * 1000;
    for (;;) {
        uint64_t offset = clf_stream_offset(stream);
        if (!read_words(input, 2))
            return stop_early(input, offset);
        uint64_t count = input->words[0], depth = input->words[1];
        if (depth > CLF_STACK_DEPTH_MAX || (count == 0 && depth != 1))
            return clf_fail(input->error, "bad_input",
                            "%s is corrupt at offset %" PRIu64 ": %" PRIu64
                            " samples of depth %" PRIu64 " (the limit is %d frames)",
                            clf_stream_name(stream), offset, count, depth, CLF_STACK_DEPTH_MAX);
        if (!read_words(input, depth))
            return stop_early(input, offset);
        if (count == 0 && input->words[0] == 0)
            return input->has_trailer = true;
        if (count > 0)
            count_stack(input, depth, count);
    }
}

/* In a path, $build stands for the program. */
static void read_mapping(struct gperftools *input, const char *text, const char *build)
{
    struct clf_maps_line line;
    if (!clf__parse_maps_line(text, &line) || !line.is_executable || !*line.name)
        return;
    struct mapping mapping = {.start = line.start, .end = line.end, .offset = line.offset};
    const char *at = line.name;
    char *path = build && strncmp(at, "$build", 6) == 0 ? clf_format("%s%s", build, at + 6) : NULL;
    mapping.path = clf_profile_string(input->reading->profile, path ? path : at);
    free(path);
    input->mappings = clf_grow(input->mappings, input->mapping_count, sizeof mapping);
    input->mappings[input->mapping_count++] = mapping;
}

static int compare_mappings(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static bool read_mappings(struct gperftools *input)
{
    struct clf_stream *stream = input->reading->stream;
    const char *build = NULL;
    struct clf_lines lines;
    clf_lines_init(&lines, input->reading, input->error);
    lines.newline = '\n';
    while (clf_lines_next(&lines)) {
        const char *text = lines.text + clf_count_blanks(lines.text);
        if (lines.is_unended)
            clf_profile_mark_partial(input->reading->profile,
                                     "%s is cut short at offset %" PRIu64 ", in its memory map",
                                     clf_stream_name(stream), clf_stream_offset(stream));
        else if (strncmp(text, "build=", 6) == 0)
            build = clf_profile_string(input->reading->profile, text + 6);
        else
            read_mapping(input, text, build);
    }
    if (input->mapping_count > 0)
        qsort(input->mappings, input->mapping_count, sizeof *input->mappings, compare_mappings);
    else
        clf_profile_warn(input->reading->profile,
                         "%s has no memory map, so its addresses cannot be named",
                         clf_stream_name(stream));
    return clf_lines_deinit(&lines);
}

static uint32_t frame_at(struct gperftools *input, uint64_t address, bool is_caller)
{
    struct clf_frame frame = {.offset = address - is_caller, .is_caller = is_caller};
    size_t low = 0;
    for (size_t high = input->mapping_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (input->mappings[middle].start <= frame.offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && frame.offset < input->mappings[low - 1].end) {
        const struct mapping *mapping = &input->mappings[low - 1];
        frame.object = mapping->path;
        frame.offset += mapping->offset - mapping->start;
    }
    return clf_profile_add_frame(input->reading->profile, &frame);
}

static const uint64_t *stack_at(const struct gperftools *input, uint32_t number, size_t *depth)
{
    *depth = input->stacks.entries[number].size / sizeof(uint64_t);
    return input->stacks.entries[number].key;
}

/* Some profilers leave their signal handler's frames under the leaf. pprof drops any second frame
 * that nearly all stacks share, and so also the real caller of a hot loop. We also require that the
 * frames beyond it differ, and that the leaves lie too far apart to be in one function.
 * Returns the handler's address at `index`, or 0. */
static uint64_t handler_at(const struct gperftools *input, size_t index)
{
    uint64_t address = 0, lowest = UINT64_MAX, highest = 0, outer = 0;
    uint32_t count = input->stacks.count, votes = 0, sharing = 0;
    bool outer_differs = false;
    size_t depth;
    for (uint32_t number = 0; number < count; number++) { /* Boyer and Moore's majority vote */
        const uint64_t *stack = stack_at(input, number, &depth);
        if (depth > index && votes == 0)
            address = stack[index];
        if (depth > index)
            votes = stack[index] == address ? votes + 1 : votes - 1;
    }
    for (uint32_t number = 0; number < count; number++) {
        const uint64_t *stack = stack_at(input, number, &depth);
        if (depth <= index || stack[index] != address)
            continue;
        sharing++;
        lowest = stack[0] < lowest ? stack[0] : lowest;
        highest = stack[0] > highest ? stack[0] : highest;
        if (depth > HANDLER_FRAMES + 1) {
            outer_differs |= outer && outer != stack[HANDLER_FRAMES + 1];
            outer = stack[HANDLER_FRAMES + 1];
        }
    }
    bool is_shared = sharing >= count - count / 32;
    return is_shared && outer_differs && highest - lowest > CALLEE_SPAN ? address : 0;
}

static void add_stacks(struct gperftools *input)
{
    struct clf_profile *profile = input->reading->profile;
    uint32_t event = clf_profile_add_event(profile, "cpu", "nanoseconds");
    uint32_t *frames = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof *frames);
    uint64_t handlers[HANDLER_FRAMES] = {0};
    for (size_t i = 0; i < HANDLER_FRAMES && (handlers[i] = handler_at(input, i + 1)); i++)
        clf_profile_warn(profile,
                         "%s: the frame at 0x%" PRIx64 " is under nearly every leaf, and was "
                         "dropped as the profiler's signal handler",
                         clf_stream_name(input->reading->stream), handlers[i]);
    for (uint32_t number = 0; number < input->stacks.count; number++) {
        size_t depth, next = 1;
        const uint64_t *addresses = stack_at(input, number, &depth);
        struct clf_stack stack = {
            .frames = frames, .event = event, .samples = input->counts[number]};
        if (__builtin_mul_overflow(stack.samples, input->period, &stack.period))
            stack.period = UINT64_MAX;
        while (next < depth && next <= HANDLER_FRAMES && addresses[next] == handlers[next - 1])
            next++;
        /* The signal's context and the unwinder may both have given the leaf. */
        next += next < depth && addresses[next] == addresses[0];
        if (depth > 0)
            frames[stack.depth++] = frame_at(input, addresses[0], false);
        for (; next < depth; next++)
            frames[stack.depth++] = frame_at(input, addresses[next], true);
        clf_profile_add_stack(profile, &stack);
    }
    free(frames);
}

bool clf_read_gperftools(const struct clf_reading *reading, struct clf_error *error)
{
    struct gperftools input = {.reading = reading,
                               .error = error,
                               .word_size = word_size_of(clf_stream_head(reading->stream)),
                               .bytes = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof(uint64_t)),
                               .words = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof(uint64_t))};
    bool succeeded = read_samples(&input) && (!input.has_trailer || read_mappings(&input));
    if (succeeded)
        add_stacks(&input);
    clf_intern_deinit(&input.stacks);
    free(input.bytes);
    free(input.words);
    free(input.counts);
    free(input.mappings);
    return succeeded;
}
