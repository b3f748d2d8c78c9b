#include "read_back.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEPTH_MAX 1024
#define FOR_EACH_LINE(line, text) for (char *(line); ((line) = strsep(&(text), "\n"));)

const char *output_of(const char *script)
{
    struct outcome outcome = shell(script);
    if (outcome.status != 0)
        fail_msg("%s\nended with %d: %s", script, outcome.status, outcome.err);
    return outcome.out;
}

struct function_totals *totals_of(struct totals *totals, const char *name)
{
    for (size_t i = 0; i < totals->count; i++)
        if (strcmp(totals->functions[i].name, name) == 0)
            return &totals->functions[i];
    assert_true(totals->count < FUNCTIONS_MAX);
    struct function_totals *added = &totals->functions[totals->count++];
    snprintf(added->name, sizeof added->name, "%s", name);
    return added;
}

void count_stack(struct totals *totals, const char *const *names, size_t depth, uint64_t weight)
{
    for (size_t i = 0; i < depth; i++) {
        size_t first = 0;
        while (strcmp(names[first], names[i]) != 0)
            first++;
        totals_of(totals, names[i])->total += first == i ? weight : 0;
        totals_of(totals, names[i])->self += i == depth - 1 ? weight : 0;
    }
    totals->grand += weight;
}

bool totals_agree(struct totals *expected, struct totals *found, bool explain)
{
    bool agree = expected->grand == found->grand && expected->count == found->count;
    if (!agree && explain)
        print_error("%zu functions weigh %" PRIu64 ", not %zu and %" PRIu64 "\n", found->count,
                    found->grand, expected->count, expected->grand);
    for (size_t i = 0; i < found->count; i++) {
        const struct function_totals *is = &found->functions[i];
        const struct function_totals *wanted = totals_of(expected, is->name);
        if (is->self == wanted->self && is->total == wanted->total)
            continue;
        agree = false;
        if (explain)
            print_error("'%s' has %" PRIu64 "/%" PRIu64 ", not %" PRIu64 "/%" PRIu64 "\n", is->name,
                        is->self, is->total, wanted->self, wanted->total);
    }
    return agree;
}

static bool starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char *after(char *text, const char *mark)
{
    assert_contains(text, mark);
    return strstr(text, mark) + strlen(mark);
}

/* Ends `text` at the last `mark`, if there is one, and returns what followed. */
static char *cut_last(char *text, const char *mark)
{
    char *last = NULL;
    for (char *at = text; (at = strstr(at, mark)); at++)
        last = at;
    if (!last)
        return text + strlen(text);
    *last = '\0';
    return last + strlen(mark);
}

/* The next number, which may have commas. */
static uint64_t take_number(char **at)
{
    uint64_t value = 0;
    for (*at += strcspn(*at, "0123456789"); **at && strchr("0123456789,", **at); ++*at)
        if (**at != ',')
            value = value * 10 + (uint64_t)(**at - '0');
    return value;
}

static uint64_t number_in(char *text)
{
    return take_number(&text);
}

/* `pairs` holds spellings and their meanings, which are shorter, and ends in NULL. */
static char *replace(char *text, const char *const *pairs)
{
    char *out = text;
    for (const char *in = text; *in;) {
        const char *const *pair = pairs;
        while (*pair && !starts(in, *pair))
            pair += 2;
        if (*pair) {
            in += strlen(pair[0]);
            out = mempcpy(out, pair[1], strlen(pair[1]));
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
    return text;
}

char *unescape(char *name)
{
    char *out = name;
    for (const char *in = name; *in; out++) {
        assert_true((unsigned char)*in >= ' ');
        bool is_escape = starts(in, "\\x") && in[2] && in[3];
        if (is_escape)
            *out = (char)strtol((char[]){in[2], in[3], '\0'}, NULL, 16);
        else
            *out = *in;
        in += is_escape ? 4 : 1;
    }
    *out = '\0';
    return name;
}

static void add_function(struct totals *totals, char *name, uint64_t self, uint64_t total)
{
    struct function_totals *function = totals_of(totals, unescape(name));
    function->self += self;
    function->total += total;
    totals->grand += self;
}

void read_text(char *text, struct totals *totals)
{
    bool has_weights = strstr(text, "weight samples") != NULL; /* which else equal the samples */
    text = after(text, "samples  function\n");
    FOR_EACH_LINE(line, text)
    {
        if (!*line || starts(line, "Self is "))
            continue;
        uint64_t weights[2];
        for (int column = 0; column < 2; column++) {
            line = after(line, "%");
            weights[column] = take_number(&line);
            if (has_weights)
                take_number(&line);
        }
        cut_last(line + 2, "  (");
        add_function(totals, line + 2, weights[0], weights[1]);
    }
}

void read_json(char *text, struct totals *totals)
{
    json_t *top = json_loads(text, 0, NULL), *item;
    assert_non_null(top);
    uint64_t outgoing[FUNCTIONS_MAX] = {0};
    size_t i;
    json_array_foreach(json_object_get(top, "calls"), i, item)
    {
        outgoing[number(item, "caller")] += (uint64_t)number(item, "period");
    }
    json_array_foreach(json_object_get(top, "functions"), i, item)
    {
        char name[2048];
        snprintf(name, sizeof name, "%s", string(item, "name"));
        uint64_t self = (uint64_t)number(item, "self");
        add_function(totals, name, self, (uint64_t)number(item, "total"));
        assert_int_equal(self + outgoing[i], number(item, "total"));
    }
    assert_int_equal(totals->grand, number(json_object_get(top, "total"), "period"));
    json_decref(top);
}

void read_folded(char *text, struct totals *totals)
{
    FOR_EACH_LINE(line, text)
    {
        if (!*line || *line == '#')
            continue;
        const char *names[DEPTH_MAX];
        size_t depth = 0;
        uint64_t weight = number_in(cut_last(line, " "));
        while (line)
            names[depth++] = unescape(strsep(&line, ";"));
        count_stack(totals, names, depth, weight);
    }
}

/* A box's row gives its depth, and its parent is the last box in the row before. */
void read_svg(char *text, struct totals *totals)
{
    const char *names[DEPTH_MAX];
    uint64_t bottom = 0, all = 0;
    FOR_EACH_LINE(line, text)
    {
        if (!starts(line, "<g><title>"))
            continue;
        char *box = cut_last(line, "</title>"), *name = after(line, "<title>");
        char *weights = cut_last(name, " (");
        uint64_t weight = number_in(after(weights, ", ")), y = number_in(after(box, " y="));
        if (!bottom) {
            bottom = y;
            all = weight;
            continue;
        }
        double error = strtod(after(box, "width=\""), NULL) - 1180.0 * (double)weight / (double)all;
        assert_true(error > -0.6 && error < 0.1);
        assert_null(strchr(name, '<'));
        size_t depth = (y < bottom ? bottom - y : y - bottom) / 16;
        names[depth - 1] =
            unescape(replace(name, (const char *[]){"&lt;", "<", "&gt;", ">", "&amp;", "&", NULL}));
        count_stack(totals, names, depth, weight);
        count_stack(totals, names, depth - 1, 0 - weight); /* it is not the parent's self */
    }
    totals->grand = all;
}

void read_callgrind(char *text, struct totals *totals)
{
    const char *names[FUNCTIONS_MAX] = {0}, *function = "", *callee = "";
    uint64_t outgoing[FUNCTIONS_MAX] = {0};
    bool is_call = false;
    totals->grand = number_in(after(text, "\nsummary: "));
    FOR_EACH_LINE(line, text)
    {
        if (starts(line, "fn=") || starts(line, "cfn=")) {
            const char **name = *line == 'f' ? &function : &callee;
            uint64_t id = take_number(&line);
            if (line[1])
                names[id] = unescape(line + 2);
            *name = names[id];
        } else if (starts(line, "calls=")) {
            is_call = true;
        } else if (*line >= '0' && *line <= '9') {
            uint64_t weight = number_in(after(line, " "));
            if (!is_call)
                totals_of(totals, function)->self += weight;
            else
                totals_of(totals, callee)->total += weight;
            if (strcmp(function, "[all stacks]") != 0)
                outgoing[totals_of(totals, function) - totals->functions] += weight;
            is_call = false;
        }
    }
    for (size_t i = 0; i < totals->count; i++)
        if (totals->functions[i].total == 0)
            totals->functions[i].total = outgoing[i];
}

/* A label's lines are the object, if there is one, the name, and the two shares. */
void read_dot(char *text, struct totals *totals)
{
    uint64_t unexplained[FUNCTIONS_MAX] = {0};
    FOR_EACH_LINE(line, text)
    {
        if (!starts(line, "  f"))
            continue;
        char *weights = cut_last(line, "tooltip=");
        uint64_t node = take_number(&line), total = take_number(&weights);
        if (starts(line, " ->")) {
            unexplained[node] -= total;
            continue;
        }
        uint64_t self = take_number(&weights);
        unexplained[node] += total - self;
        char *name =
            replace(after(line, "label=\""),
                    (const char *[]){"\\n", "\n", "\\\\", "\\", "\\\"", "\"", "&amp;", "&", NULL});
        cut_last(name, "\n");
        cut_last(name, "\n");
        add_function(totals, strchr(name, '\n') ? after(name, "\n") : name, self, total);
    }
    for (size_t node = 0; node < FUNCTIONS_MAX; node++)
        assert_int_equal(unexplained[node], 0);
}

void read_drawing(char *text, struct totals *totals)
{
    json_t *top = json_loads(text, 0, NULL), *node, *step;
    assert_non_null(top);
    size_t i, j;
    json_array_foreach(json_object_get(top, "objects"), i, node)
    {
        const char *lines[3] = {"", "", ""};
        json_array_foreach(json_object_get(node, "_ldraw_"), j, step)
        {
            if (!json_object_get(step, "text"))
                continue;
            lines[0] = lines[1];
            lines[1] = lines[2];
            lines[2] = string(step, "text");
        }
        char name[2048], tip[128];
        snprintf(name, sizeof name, "%s", lines[0]);
        snprintf(tip, sizeof tip, "%s", string(node, "tooltip"));
        add_function(totals, name, number_in(after(tip, "self")), number_in(tip));
    }
    json_decref(top);
}

void read_pprof_top(char *text, struct totals *totals)
{
    text = after(text, "cum%\n");
    FOR_EACH_LINE(line, text)
    {
        if (!*line)
            continue;
        uint64_t self = take_number(&line);
        line = after(after(line, "%"), "%");
        uint64_t total = take_number(&line);
        line = after(line, "%  ");
        cut_last(line, " (inline)");
        cut_last(line, " (partial-inline)");
        add_function(totals, line, self, total);
    }
}

/* A row is "WEIGHT  FILE:NAME [OBJECT]". */
void read_annotation(char *text, struct totals *totals)
{
    int tables = 0;
    bool in_table = false;
    FOR_EACH_LINE(line, text)
    {
        if (strstr(line, " file:function")) {
            tables++;
            in_table = true;
        } else if (!*line) {
            in_table = false;
        } else if (in_table && *line != '-' && !strstr(line, "[all stacks]")) {
            char *name = after(line, ":");
            uint64_t weight = line[strspn(line, " ")] == '.' ? 0 : number_in(line);
            cut_last(name, " [");
            add_function(totals, name, tables == 1 ? weight : 0, tables == 2 ? weight : 0);
        }
    }
    assert_int_equal(tables, 2);
}
