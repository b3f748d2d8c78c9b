/* The text of `clearfiber trace`: the causes first, and then the tables that bear them out. */
#include "output/trace_output.h"

#include "base/escape.h"
#include "output/columns.h"
#include "output/trace_words.h"
#include "profile/phrase.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define SAY(...) clf_words_format(&page->words, __VA_ARGS__)

enum {
    NAME_ROOM = 48
};

struct page {
    const struct clf_trace *trace;
    struct clf_words words;
    size_t limit;
    int columns;
    FILE *stream;
};

static void put_line(const struct page *page, const char *lead, const char *text)
{
    fputs(lead, page->stream);
    clf_put_wrapped(text, (int)strlen(lead), page->columns, page->stream);
}

/* Ends a row of a table with others' text. */
static void end_row(const struct page *page, const char *text)
{
    clf_put_escaped(text, page->stream);
    fputc('\n', page->stream);
}

/* In milliseconds. The running sums are rounded, so that the parts as shown add up too. */
struct split {
    const char *total, *running, *queued, *parked;
};

static struct split split_of(struct page *page, const struct clf_delay *delay)
{
    int64_t length = clf_stretch_length(&delay->stretch);
    int digits = length < CLF_TRACE_MILLISECOND ? 3 : 1;
    int64_t unit = digits == 3 ? 1000 : 100000;
    int64_t first = (delay->running + unit / 2) / unit, total = (length + unit / 2) / unit;
    int64_t second = (delay->running + delay->queued + unit / 2) / unit;
    double scale = (double)unit / 1e6;
    return (struct split){SAY("%.*f", digits, (double)total * scale),
                          SAY("%.*f", digits, (double)first * scale),
                          SAY("%.*f", digits, (double)(second - first) * scale),
                          SAY("%.*f", digits, (double)(total - second) * scale)};
}

static bool may_be_longer(const struct clf_delay *delay)
{
    return delay->stretch.is_cut || delay->stretch.is_going_on;
}

static const char *work_of(struct page *page, const struct clf_stretch *stretch)
{
    return clf_words_work(&page->words, stretch->label,
                          page->trace->history.lives[stretch->fiber].entry);
}

static const char *tell_delay(struct page *page, const struct clf_delay *delay)
{
    struct split split = split_of(page, delay);
    return SAY("%s: %s%s ms%s = %s running + %s queued + %s parked", work_of(page, &delay->stretch),
               delay->may_be_shorter   ? "up to "
               : delay->stretch.is_cut ? "at least "
                                       : "",
               split.total, delay->stretch.is_going_on ? " so far" : "", split.running,
               split.queued, split.parked);
}

static const char *clock_time(struct page *page, int64_t time)
{
    int64_t wall = (int64_t)((uint64_t)time + (uint64_t)page->words.flight->wall_offset);
    time_t seconds = wall / 1000000000;
    struct tm parts;
    if (wall < 0 || !localtime_r(&seconds, &parts))
        return "?";
    return SAY("%02d:%02d:%02d.%03d", parts.tm_hour, parts.tm_min, parts.tm_sec,
               (int)(wall / 1000000 % 1000));
}

/* A core has no clock, so a turn that never ended may look short. */
static void write_open_turns(struct page *page)
{
    const struct clf_history *history = &page->trace->history;
    const struct clf_flight *flight = history->flight;
    for (size_t i = 0; flight->source == CLF_FLIGHT_FROM_CORE && i < flight->event_count; i++) {
        const struct clf_flight_event *event = &flight->events[i];
        uint32_t fiber = event->kind == CLF_FLIGHT_STALL && event->time == history->until
                             ? clf_history_find(history, event->fiber)
                             : CLF_NO_INDEX;
        if (fiber == CLF_NO_INDEX)
            continue;
        const char *place = clf_words_place_and_caller(&page->words, event->place);
        put_line(page, "",
                 SAY("At the core's time, %s held %s%s; a core does not say for how long.",
                     clf_words_fiber(&page->words, fiber, event->label),
                     clf_words_worker(&page->words, event->ring),
                     place ? SAY(", in %s", place) : ""));
    }
}

static void write_headline(struct page *page)
{
    const struct clf_trace *trace = page->trace;
    const struct clf_findings *findings = &trace->findings;
    struct clf_words *words = &page->words;
    const char *threshold = clf_words_time(words, trace->threshold);
    const char *requests = clf_words_count(words, trace->stretches.request_count, "request");
    const char *program = words->flight->program;
    const char *scope = SAY("in %s of %s (pid %u)",
                            clf_words_time(words, trace->history.until - trace->history.from),
                            *program ? basename(program) : "the process", words->flight->pid);
    if (findings->slow_requests)
        put_line(page, "",
                 SAY("%s of %s took over %s, %s.", clf_grouped(findings->slow_requests).text,
                     requests, threshold, scope));
    else if (findings->delay_count)
        put_line(page, "", SAY("Fibers were held up for over %s, %s.", threshold, scope));
    else if (trace->stretches.request_count)
        put_line(page, "",
                 SAY("Nothing was slow: none of %s took %s, %s.", requests, threshold, scope));
    else if (trace->history.life_count)
        put_line(page, "",
                 SAY("No request was seen, and no fiber waited %s for a worker or a lock, %s.",
                     threshold, scope));
    else
        put_line(page, "",
                 SAY("No fiber ran, %s. `clearfiber dump` shows what they wait for.", scope));
    if (!findings->delay_count && trace->stretches.request_count)
        put_line(page, "", SAY("The longest was %s", tell_delay(page, &findings->longest)));
    write_open_turns(page);
    if (words->flight->overwritten)
        put_line(
            page, "",
            SAY("Older events were overwritten; every worker is seen for the last %s.",
                clf_words_time(words, trace->history.until - clf_clamp(words->flight->whole_from,
                                                                       trace->history.from,
                                                                       trace->history.until))));
}

static void write_finding(struct page *page, size_t index)
{
    const struct clf_findings *findings = &page->trace->findings;
    const struct clf_trace_finding *finding = &findings->items[index];
    struct clf_verdict verdict = clf_words_verdict(&page->words, finding);
    const char *number = SAY("%zu. ", index + 1), *indent = SAY("%*s", (int)strlen(number), "");
    put_line(page, number, SAY("%s: %s", verdict.title, verdict.what));
    if (verdict.where)
        put_line(page, indent, verdict.where);
    const char *count = finding->requests
                            ? clf_words_count(&page->words, finding->requests, "slow request")
                            : clf_words_count(&page->words, finding->others, "delay");
    put_line(page, indent,
             SAY("%s, %s%s", count, finding->requests + finding->others > 1 ? "such as " : "",
                 tell_delay(page, &findings->delays[finding->delay])));
    if (verdict.path)
        put_line(page, indent, verdict.path);
}

static void write_rest(const struct page *page, size_t count)
{
    if (count > page->limit)
        fprintf(page->stream, "... and %s more; --limit 0 shows all.\n",
                clf_grouped(count - page->limit).text);
}

static void write_delays(struct page *page)
{
    const struct clf_findings *findings = &page->trace->findings;
    bool has_bounds = false;
    fprintf(page->stream, "\nThe longest delays, in ms\n%9s %8s %8s %8s %5s  %-12s %7s  %s\n",
            "took", "running", "queued", "parked", "cause", "began", "fiber", "label or function");
    for (size_t i = 0; i < findings->delay_count && i < page->limit; i++) {
        const struct clf_delay *delay = &findings->delays[i];
        struct split split = split_of(page, delay);
        const char *bound = delay->may_be_shorter ? "<" : may_be_longer(delay) ? ">" : "";
        has_bounds |= *bound != '\0';
        fprintf(page->stream, "%9s %8s %8s %8s %5s  %-12s %7" PRIu64 "  ",
                SAY("%s%s", bound, split.total), split.running, split.queued, split.parked,
                delay->finding == CLF_NO_INDEX ? "?" : SAY("%u", delay->finding + 1),
                clock_time(page, delay->stretch.first->start),
                page->trace->history.lives[delay->stretch.fiber].id);
        end_row(page, SAY("%s%s", work_of(page, &delay->stretch),
                          delay->stretch.is_request     ? ""
                          : delay->stretch.is_handed_on ? ", for a request that was handed on"
                                                        : ", outside any request"));
    }
    write_rest(page, findings->delay_count);
    if (has_bounds)
        put_line(page, "",
                 "> is cut by the trace's start or end. < is of input that came at some "
                 "time in a long turn.");
    if (findings->untraced)
        put_line(page, "",
                 SAY("The shortest %s were not traced to a cause, to save time.",
                     clf_grouped(findings->untraced).text));
}

static double milliseconds(int64_t time)
{
    return (double)time / 1e6;
}

static void write_latencies(struct page *page)
{
    const struct clf_trace *trace = page->trace;
    fprintf(page->stream, "\nLatency of whole requests, in ms\n%9s %8s %8s %8s %8s  %s\n", "count",
            "p50", "p90", "p99", "max", "label or function");
    for (size_t i = 0; i < trace->latency_count && i < page->limit; i++) {
        const struct clf_latencies *row = &trace->latencies[i];
        fprintf(page->stream, "%9s %8.2f %8.2f %8.2f %8.2f  ", clf_grouped(row->count).text,
                milliseconds(row->p50), milliseconds(row->p90), milliseconds(row->p99),
                milliseconds(row->longest));
        end_row(page, clf_words_work(&page->words, row->label, row->entry));
    }
    write_rest(page, trace->latency_count);
}

static double percent(int64_t part, int64_t whole)
{
    return whole > 0 ? 100 * (double)part / (double)whole : 0;
}

static void write_workers(struct page *page)
{
    const struct clf_trace *trace = page->trace;
    struct clf_words *words = &page->words;
    int width = 0;
    for (size_t i = 0; i < trace->worker_count; i++)
        width =
            (int)clf_later(width, (int64_t)strlen(clf_words_worker(words, trace->workers[i].ring)));
    fprintf(page->stream, "\n%-*s %8s %5s %9s %9s %7s %6s  %s\n", width, "Load", "seen", "busy",
            "preempted", "turns", "fibers", "steals", "longest turn");
    for (size_t i = 0; i < trace->worker_count; i++) {
        const struct clf_worker_load *load = &trace->workers[i];
        const struct clf_turn *turn = load->longest;
        fprintf(page->stream, "%-*s %8s %4.0f%% %8.0f%% %9s %7s %6s  ", width,
                clf_words_worker(words, load->ring), clf_words_time(words, load->seen),
                percent(load->busy - load->descheduled, load->seen),
                percent(load->descheduled, load->seen), clf_grouped(load->turns).text,
                clf_grouped(load->fibers).text, clf_grouped(load->steals).text);
        end_row(page, !turn ? "none"
                            : SAY("%s %s", clf_words_time(words, turn->end - turn->start),
                                  clf_words_work(words, turn->label,
                                                 trace->history.lives[turn->fiber].entry)));
    }
}

void clf_trace_write_text(const struct clf_trace *trace, uint32_t limit, bool full_names,
                          FILE *stream)
{
    struct page page = {.trace = trace,
                        .limit = limit ? limit : SIZE_MAX,
                        .columns = clf_columns_of(stream),
                        .stream = stream};
    clf_words_init(&page.words, trace, full_names, full_names ? CLF_UNLIMITED_COLUMNS : NAME_ROOM);
    write_headline(&page);
    for (size_t i = 0; i < trace->findings.count && i < page.limit; i++) {
        fputc('\n', stream);
        write_finding(&page, i);
    }
    write_rest(&page, trace->findings.count);
    if (trace->findings.delay_count)
        write_delays(&page);
    if (trace->latency_count)
        write_latencies(&page);
    if (trace->worker_count)
        write_workers(&page);
    clf_words_deinit(&page.words);
}
