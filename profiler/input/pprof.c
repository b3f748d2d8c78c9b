/* A profile's messages come in any order and refer to each other, so we make one pass over the top
 * level for each kind: first strings, then the tables that refer to them, and samples last.
 *
 * In a file that is cut short a reference may dangle, and gives an unknown frame. In a whole file
 * that is corruption. */
#include "input/pprof.h"

#include "base/memory.h"
#include "formats/tally/pprof_format.h"
#include "input/protobuf.h"
#include "profile/view.h"
#include "symbols/demangle.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIELDS_MAX = 8 /* we read only the fields of a message whose numbers are below this */
};

/* A few bytes can name a long inline chain many times over, so the frames that samples expand to
 * are limited to FRAMES_FREE, plus FRAMES_PER_BYTE for each byte of the profile. */
enum {
    FRAMES_FREE = 1 << 24,
    FRAMES_PER_BYTE = 32
};

/* A message's numeric fields, indexed by field number. */
struct message {
    uint64_t at[FIELDS_MAX];
};

struct table {
    struct clf_intern ids;
    struct message *rows;
};

/* A location's row holds its range in `location_frames`, and the frame that replaces the last of
 * that range when the location is a caller. */
enum {
    ROW_FIRST = ID + 1,
    ROW_COUNT,
    ROW_AS_CALLER
};

/* A function's row also holds its index in `names`, plus one. No field has this number. */
enum {
    ROW_NAME
};

struct type {
    const char *name, *unit;
    uint32_t event;
    uint64_t value; /* in the sample being read */
};

struct pprof {
    const char *name;
    struct clf_profile *profile;
    struct clf_error *error;
    struct clf_cursor whole; /* the input, less a last field that was cut short */
    uint64_t offset;         /* of the top-level field being read */
    bool is_cut, failed;
    bool is_ours; /* clearfiber wrote it, so a stack is whole unless it has the label "cut" */

    const char **strings;
    size_t string_count;
    bool has_distinct_names;
    const char **names; /* demangled */
    size_t name_count;
    struct type *types;
    size_t type_count, counting_type;
    const char *default_type;
    struct table mappings, functions, locations;
    uint32_t *location_frames;
    size_t location_frame_count;
    uint32_t *frames;
    uint64_t frames_left;
};

static void refuse(struct pprof *pprof, const char *cause)
{
    if (!pprof->failed)
        clf_fail(pprof->error, "bad_input", "%s, pprof data at offset %" PRIu64 ": %s", pprof->name,
                 pprof->offset, cause);
    pprof->failed = true;
}

static bool next_field(struct pprof *pprof, struct clf_cursor *cursor, struct field *field)
{
    if (pprof->failed || clf_cursor_left(cursor) == 0)
        return false;
    if (!read_field(cursor, field))
        refuse(pprof, "a corrupt field");
    return !pprof->failed;
}

static bool suits_profile(const struct field *field)
{
    bool has_bytes = field->number <= PROFILE_STRING || field->number == PROFILE_PERIOD_TYPE;
    return field->number > 0 && field->number <= PROFILE_LAST &&
           (field->wire == (has_bytes ? WIRE_BYTES : WIRE_VARINT) ||
            (field->number == PROFILE_COMMENT && field->wire == WIRE_BYTES));
}

/* There is no magic number, and text that begins with a blank line parses for a while. But a
 * message begins with its field 1, whose key is a control character that text lacks. */
bool clf_is_pprof(struct clf_cursor head)
{
    struct field field;
    for (int count = 0; count < 3 && clf_cursor_left(&head) > 0; count++) {
        if (!read_field(&head, &field) || !suits_profile(&field))
            return false;
        bool is_empty = field.wire == WIRE_BYTES && field.value == 0;
        uint8_t key = clf_cursor_u8(&field.bytes);
        if (field.number == PROFILE_STRING ? is_empty : key == ID << 3)
            return true;
        if (field.number == PROFILE_SAMPLE && key == (SAMPLE_LOCATION << 3 | WIRE_BYTES))
            return true;
        count -= field.wire == WIRE_VARINT;
    }
    return false;
}

static struct message read_message(struct pprof *pprof, struct clf_cursor bytes)
{
    struct message message = {{0}};
    for (struct field field; next_field(pprof, &bytes, &field);)
        if (field.number < FIELDS_MAX && field.wire != WIRE_BYTES)
            message.at[field.number] = field.value;
    return message;
}

/* NULL for the empty string. */
static const char *string_at(struct pprof *pprof, uint64_t index)
{
    if (index < pprof->string_count)
        return *pprof->strings[index] ? pprof->strings[index] : NULL;
    if (index > 0 && !pprof->is_cut)
        refuse(pprof, "a string is missing from the table, so the file is corrupt or cut");
    return NULL;
}

static bool equals(const char *text, const char *other)
{
    return text && other && strcmp(text, other) == 0;
}

static void add_row(struct pprof *pprof, struct table *table, uint64_t id, struct message row)
{
    uint32_t known = table->ids.count;
    if (clf_intern(&table->ids, &id, sizeof id) < known) {
        refuse(pprof, "an ID is used twice; profiles cannot be joined with cat");
        return;
    }
    table->rows = clf_grow(table->rows, known, sizeof row);
    table->rows[known] = row;
}

/* A row of zeros if there is none. */
static struct message find_row(struct table *table, uint64_t id, bool *found)
{
    uint32_t known = table->ids.count, number = clf_intern(&table->ids, &id, sizeof id);
    if (number == known) {
        table->rows = clf_grow(table->rows, known, sizeof *table->rows);
        table->rows[number] = (struct message){{0}};
    }
    *found = table->rows[number].at[ID] != 0;
    return table->rows[number];
}

static void read_string(struct pprof *pprof, const struct field *field)
{
    size_t size = clf_cursor_left(&field->bytes);
    char *copy = memcpy(clf_alloc(size + 1, 1), field->bytes.at, size);
    pprof->strings = clf_grow(pprof->strings, pprof->string_count, sizeof *pprof->strings);
    pprof->strings[pprof->string_count++] = clf_profile_string(pprof->profile, copy);
    free(copy);
}

static void read_default_type(struct pprof *pprof, const struct field *field)
{
    pprof->default_type = string_at(pprof, field->value);
}

static void read_comment(struct pprof *pprof, const struct field *field)
{
    if (field->value >= pprof->string_count || field->wire != WIRE_VARINT)
        return;
    const char *comment = pprof->strings[field->value];
    pprof->has_distinct_names |= equals(comment, CLF_PPROF_DISTINCT_NAMES);
    if (equals(comment, "Gathered in the process by clearfiber."))
        pprof->is_ours = pprof->profile->is_from_process = true;
}

static void read_type(struct pprof *pprof, const struct field *field)
{
    struct message type = read_message(pprof, field->bytes);
    const char *name = string_at(pprof, type.at[TYPE_NAME]);
    const char *unit = string_at(pprof, type.at[TYPE_UNIT]);
    if (pprof->type_count == CLF_EVENTS_MAX)
        refuse(pprof, "there are more sample types than the limit");
    pprof->types = clf_grow(pprof->types, pprof->type_count, sizeof *pprof->types);
    pprof->types[pprof->type_count++] = (struct type){.name = name, .unit = unit ? unit : "count"};
}

static const char *function_name(struct pprof *pprof, const struct message *function)
{
    const char *name = string_at(pprof, function->at[FUNCTION_NAME]);
    if (!name)
        name = string_at(pprof, function->at[FUNCTION_SYSTEM_NAME]);
    if (!name || !clf_is_mangled(name))
        return name;
    char *demangled = clf_demangle(name);
    name = clf_profile_string(pprof->profile, demangled);
    free(demangled);
    return name;
}

static void read_row(struct pprof *pprof, const struct field *field)
{
    struct message row = read_message(pprof, field->bytes);
    const char *name = field->number == PROFILE_FUNCTION ? function_name(pprof, &row) : NULL;
    if (name) {
        pprof->names = clf_grow(pprof->names, pprof->name_count, sizeof name);
        pprof->names[pprof->name_count++] = name;
    }
    row.at[ROW_NAME] = name ? pprof->name_count : 0;
    add_row(pprof, field->number == PROFILE_MAPPING ? &pprof->mappings : &pprof->functions,
            row.at[ID], row);
}

/* Two types may have one name, or none, and still must not be summed. */
static void add_event(struct pprof *pprof, size_t index)
{
    struct type *type = &pprof->types[index];
    bool is_unique = type->name;
    for (size_t i = 0; i < index; i++)
        is_unique &= pprof->types[i].name != type->name;
    char *name = is_unique ? clf_format("%s", type->name)
                           : clf_format("%s#%zu", type->name ? type->name : "type", index + 1);
    type->event = clf_profile_add_event(pprof->profile, name, type->unit);
    if (pprof->counting_type == SIZE_MAX)
        pprof->profile->events[type->event].counts = CLF_COUNTS_ABSENT;
    free(name);
}

/* The default sample type becomes the first event. If the profile names none, it is the last type,
 * as in pprof. */
static void add_events(struct pprof *pprof)
{
    size_t first = pprof->type_count - 1;
    pprof->counting_type = SIZE_MAX;
    for (size_t i = 0; i < pprof->type_count; i++) {
        if (equals(pprof->types[i].name, pprof->default_type))
            first = i;
        if (equals(pprof->types[i].name, "samples") && equals(pprof->types[i].unit, "count"))
            pprof->counting_type = i;
    }
    add_event(pprof, first);
    for (size_t i = 0; i < pprof->type_count; i++)
        add_event(pprof, i);
}

static struct clf_frame address_frame(struct pprof *pprof, const struct message *location)
{
    bool found;
    struct message mapping = find_row(&pprof->mappings, location->at[LOCATION_MAPPING], &found);
    struct clf_frame frame = {.object = string_at(pprof, mapping.at[MAPPING_PATH]),
                              .build_id = string_at(pprof, mapping.at[MAPPING_BUILD_ID]),
                              .offset = location->at[LOCATION_ADDRESS]};
    if (frame.object && strncmp(frame.object, CLF_KERNEL, strlen(CLF_KERNEL)) == 0) {
        frame.object = CLF_KERNEL;
        frame.is_kernel = true;
    }
    frame.is_kernel |= frame.offset >> 56 == 0xff;
    if (frame.object && !frame.is_kernel && strncmp(frame.object, "/tmp/perf-", 10) != 0 &&
        frame.offset >= mapping.at[MAPPING_START])
        frame.offset += mapping.at[MAPPING_OFFSET] - mapping.at[MAPPING_START];
    return frame;
}

static void add_location_frame(struct pprof *pprof, const struct clf_frame *frame)
{
    pprof->location_frames =
        clf_grow(pprof->location_frames, pprof->location_frame_count, sizeof(uint32_t));
    pprof->location_frames[pprof->location_frame_count++] =
        clf_profile_add_frame(pprof->profile, frame);
}

static void name_frame(struct pprof *pprof, struct clf_cursor bytes, struct clf_frame *frame)
{
    bool found;
    struct message line = read_message(pprof, bytes);
    struct message function = find_row(&pprof->functions, line.at[LINE_FUNCTION], &found);
    if (!found && line.at[LINE_FUNCTION] != 0 && !pprof->is_cut)
        refuse(pprof, "a location's function is missing, so the file is corrupt or cut");
    frame->symbol = function.at[ROW_NAME] ? pprof->names[function.at[ROW_NAME] - 1] : NULL;
    frame->file = string_at(pprof, function.at[FUNCTION_FILE]);
    frame->defined_in = pprof->has_distinct_names ? CLF_WHOLE_OBJECT : NULL;
    frame->line = line.at[LINE_NUMBER] <= UINT32_MAX ? (uint32_t)line.at[LINE_NUMBER] : 0;
}

/* A location's lines come innermost first. A caller's address is taken as it is: writers have
 * already moved it into the call. */
static void read_location(struct pprof *pprof, const struct field *field)
{
    struct message location = read_message(pprof, field->bytes);
    struct message row = {.at[ID] = location.at[ID]};
    struct clf_frame frame = address_frame(pprof, &location);
    size_t first = pprof->location_frame_count;
    struct clf_cursor bytes = field->bytes;
    for (struct field line; next_field(pprof, &bytes, &line);) {
        if (line.number != LOCATION_LINE)
            continue;
        frame.is_inlined = true;
        if (frame.symbol)
            add_location_frame(pprof, &frame);
        name_frame(pprof, line.bytes, &frame);
    }
    frame.is_inlined = false;
    add_location_frame(pprof, &frame);
    row.at[ROW_FIRST] = first;
    row.at[ROW_COUNT] = pprof->location_frame_count - first;
    frame.is_caller = !frame.symbol;
    row.at[ROW_AS_CALLER] = clf_profile_add_frame(pprof->profile, &frame);
    add_row(pprof, &pprof->locations, location.at[ID], row);
}

static void push_location(struct pprof *pprof, uint64_t id, uint32_t *depth)
{
    bool found;
    struct message row = find_row(&pprof->locations, id, &found);
    size_t count = found ? row.at[ROW_COUNT] : 1;
    if (count > CLF_STACK_DEPTH_MAX - *depth) {
        refuse(pprof, "a stack is deeper than the limit of 65536 frames");
        return;
    }
    uint32_t *to = pprof->frames + *depth;
    if (found) {
        memcpy(to, pprof->location_frames + row.at[ROW_FIRST], count * sizeof *to);
        if (*depth > 0)
            to[count - 1] = (uint32_t)row.at[ROW_AS_CALLER];
    } else if (pprof->is_cut) {
        *to = clf_profile_add_frame(pprof->profile, &(struct clf_frame){0});
    } else {
        refuse(pprof, "a sample's location is missing, so the file is corrupt or cut");
    }
    *depth += (uint32_t)count;
}

static void push_value(struct pprof *pprof, uint64_t value, size_t *count)
{
    if (value > INT64_MAX)
        refuse(pprof, "a value is negative, as in the difference of two profiles");
    if (*count < pprof->type_count)
        pprof->types[*count].value = value;
    ++*count;
}

static enum clf_stack_verdict cut_named(const char *name)
{
    for (enum clf_stack_verdict cut = CLF_STACK_WHOLE + 1; cut < CLF_STACK_VERDICTS; cut++)
        if (equals(name, clf_stack_verdict_name(cut)))
            return cut;
    return CLF_STACK_UNJUDGED;
}

static void read_label(struct pprof *pprof, struct clf_cursor bytes, struct clf_thread *thread,
                       enum clf_stack_verdict *verdict)
{
    struct message label = read_message(pprof, bytes);
    const char *key = string_at(pprof, label.at[LABEL_KEY]);
    const char *text = string_at(pprof, label.at[LABEL_STRING]);
    int32_t id =
        !text && label.at[LABEL_NUMBER] <= INT32_MAX ? (int32_t)label.at[LABEL_NUMBER] : -1;
    if (equals(key, "label"))
        thread->label = text;
    else if (equals(key, "thread"))
        thread->name = text;
    else if (equals(key, "pid"))
        thread->pid = id;
    else if (equals(key, "tid"))
        thread->tid = id;
    else if (equals(key, "cut") && pprof->is_ours)
        *verdict = cut_named(text);
}

/* Takes the next value of a repeated field, which is either one number or a packed list. */
static bool next_number(struct pprof *pprof, struct field *field, uint64_t *value)
{
    if (field->wire != WIRE_BYTES) {
        field->wire = WIRE_BYTES; /* so that the next call finds an empty list */
        *value = field->value;
        return true;
    }
    if (pprof->failed || clf_cursor_left(&field->bytes) == 0)
        return false;
    *value = clf_cursor_varint(&field->bytes);
    if (field->bytes.failed)
        refuse(pprof, "a corrupt number");
    return !pprof->failed;
}

static void add_sample(struct pprof *pprof, uint32_t depth, const struct clf_thread *thread,
                       enum clf_stack_verdict verdict)
{
    struct clf_stack stack = {.kernel_frames = pprof->frames, .verdict = verdict};
    /* The [truncated] frame is written for other viewers. Ours add it from the verdict. */
    if (clf_stack_is_cut(&stack) && depth > 0 &&
        equals(clf_profile_frame(pprof->profile, pprof->frames[depth - 1])->symbol, CLF_TRUNCATED))
        depth--;
    while (stack.kernel_depth < depth &&
           clf_profile_frame(pprof->profile, pprof->frames[stack.kernel_depth])->is_kernel)
        stack.kernel_depth++;
    stack.frames = pprof->frames + stack.kernel_depth;
    stack.depth = depth - stack.kernel_depth;
    if (thread->name || thread->label || thread->pid >= 0 || thread->tid >= 0)
        stack.thread = clf_profile_add_thread(pprof->profile, thread);
    for (size_t i = 0; i < pprof->type_count; i++) {
        if (pprof->frames_left < depth) {
            refuse(pprof, "the samples expand to more frames than the limit");
            return;
        }
        pprof->frames_left -= depth;
        stack.event = pprof->types[i].event;
        stack.period = pprof->types[i].value;
        stack.samples = pprof->counting_type != SIZE_MAX ? pprof->types[pprof->counting_type].value
                                                         : stack.period > 0;
        if (stack.samples > 0 || stack.period > 0)
            clf_profile_add_stack(pprof->profile, &stack);
    }
}

static void read_sample(struct pprof *pprof, const struct field *sample)
{
    struct clf_thread thread = {.pid = -1, .tid = -1};
    enum clf_stack_verdict verdict = pprof->is_ours ? CLF_STACK_WHOLE : CLF_STACK_UNJUDGED;
    struct clf_cursor bytes = sample->bytes;
    uint32_t depth = 0;
    size_t values = 0;
    uint64_t number;
    for (struct field field; next_field(pprof, &bytes, &field);) {
        while (field.number == SAMPLE_LOCATION && next_number(pprof, &field, &number))
            push_location(pprof, number, &depth);
        while (field.number == SAMPLE_VALUE && next_number(pprof, &field, &number))
            push_value(pprof, number, &values);
        if (field.number == SAMPLE_LABEL)
            read_label(pprof, field.bytes, &thread, &verdict);
    }
    if (values != pprof->type_count)
        refuse(pprof, "a sample does not have one value for each sample type");
    if (!pprof->failed)
        add_sample(pprof, depth, &thread, verdict);
}

static void read_each(struct pprof *pprof, unsigned number,
                      void (*reader)(struct pprof *, const struct field *))
{
    struct clf_cursor cursor = pprof->whole;
    pprof->offset = 0;
    for (struct field field; next_field(pprof, &cursor, &field);) {
        if (field.number == number)
            reader(pprof, &field);
        pprof->offset = clf_cursor_offset(&cursor);
    }
}

/* Finds how much of the input is whole fields. */
static void survey(struct pprof *pprof, const uint8_t *bytes, size_t size)
{
    struct clf_cursor cursor = clf_cursor_over(bytes, size, 0);
    for (struct field field; clf_cursor_left(&cursor) > 0 && !pprof->failed;) {
        bool is_whole = read_field(&cursor, &field);
        if (cursor.failed && field.value <= CLF_PPROF_SIZE_MAX) {
            pprof->is_cut = true;
            break;
        }
        if (!is_whole || (field.number < PROFILE_LAST && !suits_profile(&field)))
            refuse(pprof, "a corrupt field");
        pprof->offset = clf_cursor_offset(&cursor);
    }
    pprof->whole = clf_cursor_over(bytes, pprof->offset, 0);
    pprof->frames_left = FRAMES_FREE + (uint64_t)FRAMES_PER_BYTE * size;
    if (pprof->is_cut)
        clf_profile_mark_partial(pprof->profile, "%s is cut short at offset %" PRIu64, pprof->name,
                                 pprof->offset);
}

static uint8_t *read_whole(struct pprof *pprof, struct clf_stream *stream, size_t *size)
{
    uint8_t *bytes = NULL;
    size_t capacity = 0;
    for (*size = 0; *size == capacity && *size <= CLF_PPROF_SIZE_MAX;) {
        capacity = !capacity                       ? CLF_PEEK_SIZE
                   : capacity < CLF_PPROF_SIZE_MAX ? 2 * capacity
                                                   : capacity + 1;
        bytes = clf_resize(bytes, capacity, 1);
        *size += clf_stream_read(stream, bytes + *size, capacity - *size);
    }
    bool is_cut;
    const char *problem = clf_stream_problem(stream, &is_cut);
    pprof->is_cut = problem && is_cut;
    if (*size > CLF_PPROF_SIZE_MAX)
        pprof->failed = !clf_fail(pprof->error, "bad_input",
                                  "%s is larger than the limit for pprof, %zu MiB uncompressed",
                                  pprof->name, CLF_PPROF_SIZE_MAX >> 20);
    else if (problem && !is_cut)
        pprof->failed =
            !clf_fail(pprof->error, "bad_input", "cannot read %s: %s", pprof->name, problem);
    return bytes;
}

static void table_deinit(struct table *table)
{
    clf_intern_deinit(&table->ids);
    free(table->rows);
}

bool clf_read_pprof(const struct clf_reading *reading, struct clf_error *error)
{
    struct pprof pprof = {.name = clf_stream_name(reading->stream),
                          .profile = reading->profile,
                          .error = error,
                          .frames = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof(uint32_t))};
    size_t size;
    uint8_t *bytes = read_whole(&pprof, reading->stream, &size);
    survey(&pprof, bytes, size);
    read_each(&pprof, PROFILE_STRING, read_string);
    read_each(&pprof, PROFILE_DEFAULT_TYPE, read_default_type);
    read_each(&pprof, PROFILE_COMMENT, read_comment);
    read_each(&pprof, PROFILE_TYPE, read_type);
    if (pprof.type_count == 0)
        refuse(&pprof,
               pprof.is_cut ? "it is cut short before its sample types" : "it has no sample types");
    else if (!pprof.failed)
        add_events(&pprof);
    read_each(&pprof, PROFILE_MAPPING, read_row);
    read_each(&pprof, PROFILE_FUNCTION, read_row);
    read_each(&pprof, PROFILE_LOCATION, read_location);
    read_each(&pprof, PROFILE_SAMPLE, read_sample);

    table_deinit(&pprof.mappings);
    table_deinit(&pprof.functions);
    table_deinit(&pprof.locations);
    free(pprof.strings);
    free(pprof.names);
    free(pprof.types);
    free(pprof.location_frames);
    free(pprof.frames);
    free(bytes);
    return !pprof.failed;
}
