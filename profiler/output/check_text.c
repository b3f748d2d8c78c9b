#include "base/escape.h"
#include "base/memory.h"
#include "output/check_output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NO_USE "of no use for this program"

enum {
    WIDTH = 96,
    VALUE_COLUMN = 13,
    SHOWN_TALLIES = 5,
    SHOWN_COUNTED = 8,
    SHOWN_EXCUSED = 3,
    SHOWN_AT_EACH_END = 4, /* of an example stack */
    NOTABLE_PERCENT = 10,  /* of the stacks: a flaw in so many qualifies the verdict */
};

/* Never rounds to either extreme, so 0.0% means none and 100.0% means all. */
static double share(uint64_t part, uint64_t whole)
{
    double percent = clf_percent(part, whole);
    if (part > 0 && percent < 0.1)
        return 0.1;
    return part < whole && percent > 99.9 ? 99.9 : percent;
}

static void write_wrapped(const char *label, const char *text, FILE *stream)
{
    char *escaped = clf_escape(text);
    char *rest = escaped;
    size_t column = VALUE_COLUMN - 1;
    fprintf(stream, "    %-*s", VALUE_COLUMN - 5, label);
    for (const char *word; (word = strsep(&rest, " "));) {
        if (column >= VALUE_COLUMN && column + 1 + strlen(word) > WIDTH) {
            fprintf(stream, "\n%*s", VALUE_COLUMN - 1, "");
            column = VALUE_COLUMN - 1;
        }
        fprintf(stream, " %s", word);
        column += 1 + strlen(word);
    }
    fputc('\n', stream);
    free(escaped);
}

static size_t run_length(const struct clf_breakage *breakage, size_t start)
{
    size_t end = start + 1;
    while (end < breakage->example_depth && breakage->example[end] == breakage->example[start])
        end++;
    return end - start;
}

/* Writes the stack leaf first, folding repeats and leaving out the middle of a long one. */
static void write_example(const struct clf_breakage *breakage, FILE *stream)
{
    size_t runs = 0;
    for (size_t i = 0; i < breakage->example_depth; i += run_length(breakage, i))
        runs++;
    fputs(runs ? "    example  " : "    example  (empty)", stream);
    for (size_t i = 0, run = 0; i < breakage->example_depth; i += run_length(breakage, i), run++) {
        if (run >= SHOWN_AT_EACH_END && run + SHOWN_AT_EACH_END < runs) {
            fputs(run == SHOWN_AT_EACH_END ? " <- ..." : "", stream);
            continue;
        }
        fputs(run ? " <- " : "", stream);
        clf_put_escaped(breakage->example[i], stream);
        if (run_length(breakage, i) > 1)
            fprintf(stream, " (x%zu)", run_length(breakage, i));
    }
    fputc('\n', stream);
}

static void write_breakages(const struct clf_mode_result *mode, bool counts, FILE *stream)
{
    size_t limit = counts ? SHOWN_COUNTED : SHOWN_EXCUSED;
    size_t seen = 0;
    uint64_t left_out = 0;
    const char *last_remedy = NULL;
    for (size_t i = 0; i < mode->broken_count; i++) {
        const struct clf_breakage *breakage = &mode->broken[i];
        if (breakage->counts != counts)
            continue;
        if (seen++ >= limit) {
            left_out += breakage->samples;
            continue;
        }
        fprintf(stream, "\n  %s: %" PRIu64 " sample%s (%.1f%%)%s\n    ends at  ",
                breakage->cause.title, breakage->samples, breakage->samples == 1 ? "" : "s",
                share(breakage->samples, mode->samples),
                counts ? "" : ", counted only with --strict");
        clf_put_escaped(breakage->last_good_frame, stream);
        fputs("\n    object   ", stream);
        clf_put_escaped(breakage->object[0] ? breakage->object : "(none)", stream);
        fputc('\n', stream);
        write_example(breakage, stream);
        write_wrapped("remedy", breakage->remedy == last_remedy ? "As above." : breakage->remedy,
                      stream);
        last_remedy = breakage->remedy;
    }
    if (left_out)
        fprintf(stream, "\n  and %" PRIu64 " more (%.1f%%)%s, which --json lists\n", left_out,
                share(left_out, mode->samples), counts ? "" : " counted only with --strict");
}

static bool is_notable(uint64_t samples, const struct clf_mode_result *mode)
{
    return clf_percent(samples, mode->samples) >= NOTABLE_PERCENT;
}

static void write_nameless(const struct clf_mode_result *mode, FILE *stream)
{
    for (size_t i = 0; i < mode->nameless_object_count; i++) {
        const struct clf_tally *object = &mode->nameless_objects[i];
        if (!is_notable(object->samples, mode))
            break;
        fprintf(stream,
                "\n  missing symbols: %" PRIu64 " sample%s (%.1f%%), never counted\n    object   ",
                object->samples, object->samples == 1 ? "" : "s",
                share(object->samples, mode->samples));
        clf_put_escaped(object->name, stream);
        fputc('\n', stream);
        write_wrapped("remedy", object->remedy, stream);
    }
}

static void write_count(const char *label, uint64_t count, const struct clf_tally *parts,
                        size_t part_count, FILE *stream)
{
    fprintf(stream, "  %-22s %8" PRIu64, label, count);
    for (size_t i = 0; i < part_count && i < SHOWN_TALLIES; i++) {
        fputs(i ? ", " : "  ", stream);
        clf_put_escaped(parts[i].name, stream);
        fprintf(stream, " %" PRIu64, parts[i].samples);
    }
    fputs(part_count > SHOWN_TALLIES ? ", ...\n" : "\n", stream);
}

static void write_recovery(const struct clf_recovery *recovery, FILE *stream)
{
    if (recovery->is_recorders)
        fputs("  clearfiber unwound these stacks as it recorded, so this judges its unwinding and "
              "not\n  perf's. To judge perf's, give check -p PID or -- COMMAND.\n",
              stream);
    else if (recovery->is_judged)
        fputs(
            "  perf is not installed, so these are clearfiber's own stacks; perf may lose more.\n",
            stream);
    else if (recovery->is_known)
        fprintf(stream, "  %-22s %8" PRIu64 "  %.1f%% of %" PRIu64 ", in `clearfiber report`\n",
                "complete without perf", recovery->complete,
                share(recovery->complete, recovery->samples), recovery->samples);
}

/* A function that makes no frame record, but leaves the frame pointer alone, breaks no walk. It
 * only hides its caller, as any frameless leaf may, so these samples are shown but do not affect
 * the verdict. */
static void write_gaps(const struct clf_mode_result *mode, FILE *stream)
{
    uint64_t gapped = mode->recovery.by_verdict[CLF_STACK_GAPPED];
    if (mode->mode != CLF_MODE_FP || gapped == 0)
        return;
    double percent = share(gapped, mode->recovery.samples);
    fprintf(stream,
            "  %-22s %8" PRIu64 "  %.1f%%: complete, but some function had no frame record\n",
            "may lack callers", gapped, percent);
    if (!*mode->recovery.gapped_leaf)
        return;
    write_wrapped("mostly", mode->recovery.gapped_leaf, stream);
    enum clf_runtime runtime = mode->recovery.gapped_runtime;
    char *note = clf_format(
        "Unless that is a small leaf, %s. Recording with DWARF shows every caller.",
        runtime == CLF_RUNTIME_NATIVE || runtime == CLF_RUNTIME_NODE
            ? "compile its object with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"
            : clf_runtime_advice(runtime)->frame_pointers);
    write_wrapped("note", note, stream);
    free(note);
}

static void write_roots(const struct clf_mode_result *mode, FILE *stream)
{
    for (size_t i = 0; i < mode->root_count && i < SHOWN_TALLIES; i++) {
        fputs("    root     ", stream);
        clf_put_escaped(mode->roots[i].name, stream);
        fprintf(stream, ": %s\n", clf_root_reason(mode->roots[i].root));
    }
}

static void write_mode(const struct clf_mode_result *mode, FILE *stream)
{
    fprintf(stream, "%s: %s, %.1f%% of %" PRIu64 " stacks complete\n", clf_mode_command(mode),
            mode->useless ? NO_USE : clf_verdict_name(mode->verdict),
            share(mode->complete, mode->samples), mode->samples);
    write_count("complete", mode->complete, mode->roots, mode->root_count, stream);
    write_roots(mode, stream);
    write_count("truncated", mode->truncated, NULL, 0, stream);
    write_count("with [unknown]", mode->unknown, NULL, 0, stream);
    write_count("with stacked [unknown]", mode->stacked_unknown, NULL, 0, stream);
    write_count("with missing symbols", mode->missing_symbols, mode->nameless_objects,
                mode->nameless_object_count, stream);
    write_count("with kernel frames", mode->kernel, NULL, 0, stream);
    write_count("lost", mode->lost, NULL, 0, stream);

    const struct clf_tally apart[] = {{.name = "exec", .samples = mode->exec},
                                      {.name = "exit", .samples = mode->exiting},
                                      {.name = "kernel only", .samples = mode->kernel_only}};
    uint64_t total = mode->exec + mode->exiting + mode->kernel_only;
    write_count("set apart", total, apart, total ? 3 : 0, stream);
    write_recovery(&mode->recovery, stream);
    write_gaps(mode, stream);
    write_breakages(mode, true, stream);
    write_breakages(mode, false, stream);
    write_nameless(mode, stream);
    fputc('\n', stream);
}

static bool is_usable(const struct clf_mode_result *mode)
{
    return mode->verdict == CLF_SOUND && !mode->useless;
}

/* Names the modes that are of no use, and says whether there were any. */
static bool write_useless(const struct clf_result *result, const char *before, FILE *stream)
{
    bool any = false;
    for (const struct clf_mode_result *mode = result->modes;
         mode < result->modes + result->mode_count; mode++) {
        if (!mode->useless)
            continue;
        fprintf(stream, "%s`%s` is " NO_USE ", with %.1f%% of its stacks complete",
                any ? "; " : before, clf_mode_command(mode), share(mode->complete, mode->samples));
        any = true;
    }
    return any;
}

/* What a reader of the word "sound" alone would wrongly assume. */
static void write_reservations(const struct clf_result *result, FILE *stream)
{
    const char *joint = write_useless(result, ", but ", stream) ? ", and " : ", but ";
    bool lacks_names = false;
    for (const struct clf_mode_result *mode = result->modes;
         mode < result->modes + result->mode_count; mode++) {
        if (mode->useless || !(is_usable(mode) || mode->foiled_by_runtime))
            continue;
        lacks_names |= is_notable(mode->nameless_generated, mode);
        if (mode->foiled_by_runtime || is_notable(mode->samples - mode->complete, mode)) {
            fprintf(stream, "%s`%s` completes only %.1f%% of its stacks", joint,
                    clf_mode_command(mode), share(mode->complete, mode->samples));
            joint = ", and ";
        }
        if (*mode->recovery.gapped_leaf) {
            fprintf(stream, "%smost stacks by frame pointers may lack callers", joint);
            joint = ", and ";
        }
    }
    if (lacks_names)
        fprintf(stream, "%sthe code made at run time has no names", joint);
}

static void write_verdict(const struct clf_result *result, FILE *stream)
{
    const struct clf_error *why;
    enum clf_verdict verdict = clf_result_verdict(result, &why);
    const struct clf_mode_result *usable = NULL;
    for (size_t i = 0; i < result->mode_count; i++)
        usable = is_usable(&result->modes[i]) ? &result->modes[i] : usable;

    fputs("Verdict: ", stream);
    if (verdict == CLF_SOUND && !usable) {
        write_useless(result, "", stream);
    } else if (verdict == CLF_SOUND) {
        fputs("sound", stream);
        write_reservations(result, stream);
    } else if (verdict == CLF_UNJUDGED) {
        fputs("unjudged", stream);
        write_useless(result, ": ", stream);
    } else {
        fputs("broken: ", stream);
        clf_put_escaped(why->message, stream);
        if (usable)
            fprintf(stream, "; `%s` works, with %.1f%% of its stacks complete",
                    clf_mode_command(usable), share(usable->complete, usable->samples));
    }
    fputc('\n', stream);
}

void clf_write_check_text(const struct clf_result *result, FILE *stream)
{
    for (size_t i = 0; i < result->mode_count; i++)
        write_mode(&result->modes[i], stream);
    if (result->mode_count > 0)
        write_verdict(result, stream);
}
