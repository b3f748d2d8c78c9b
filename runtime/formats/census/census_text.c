/* Writes a census as text. */
#include "formats/census/census.h"

#include "formats/printable.h"

#include <inttypes.h>

struct page {
    const struct clf_census *census;
    FILE *stream;
};

static void put_escaped(FILE *stream, const char *text, bool is_quoted)
{
    for (char piece[256]; *text; fputs(piece, stream))
        text = clf__escape(text, is_quoted, piece, sizeof piece);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void put_name(FILE *stream, const struct clf_code_name *name)
{
    put_escaped(stream, name->function ? name->function : "?", false);
    if (name->file) {
        fputs(" at ", stream);
        put_escaped(stream, name->file, false);
        if (name->line)
            fprintf(stream, ":%" PRIu32, name->line);
        return;
    }
    fputs(" (", stream);
    put_escaped(stream, name->object ? name->object : "", false);
    fprintf(stream, "%s%#" PRIx64 ")", name->object ? "+" : "", name->offset);
}

static void put_task(FILE *stream, const struct clf_census_task *task)
{
    if (task->id)
        fprintf(stream, "fiber %" PRIu64, task->id);
    else if (task->tid)
        fprintf(stream, "thread %" PRIu32, task->tid);
    else
        fputs("a plain thread", stream);
    if (task->label) {
        fputs(" \"", stream);
        put_escaped(stream, task->label, true);
        fputc('"', stream);
    }
}

static void put_duration(FILE *stream, int64_t nanoseconds)
{
    int64_t milliseconds = nanoseconds / 1000000;
    fprintf(stream, "%" PRId64 ".%03d s", milliseconds / 1000, (int)(milliseconds % 1000));
}

static void put_awaited(struct page page, const struct clf_census_task *task)
{
    const struct clf_census *census = page.census;
    if (task->reason == CLF_ENTRY(census, reason_join)) {
        fputs(" to join ", page.stream);
    } else {
        fputs(" for ", page.stream);
        put_escaped(page.stream, census->reasons[task->reason], false);
        if (task->has_descriptor)
            fprintf(page.stream, " on descriptor %" PRIu32, task->descriptor);
        else if (task->awaited)
            fprintf(page.stream, " %#" PRIx64, task->awaited);
        if (task->holder_kind != CLF_HOLDER_NONE)
            fputs(" held by ", page.stream);
    }
    if (task->holder_kind == CLF_HOLDER_TASK)
        put_task(page.stream, &census->tasks[task->holder]);
    else if (task->holder_kind == CLF_HOLDER_ENDED)
        fputs("one that has ended", page.stream);
    else if (task->holder_kind == CLF_HOLDER_READERS)
        fprintf(page.stream, "%" PRIu64 " reader%s", task->holder, plural(task->holder));
}

static void put_wait(struct page page, const struct clf_census_task *task)
{
    int64_t waited = clf__census_waited(page.census, task);
    if (waited < 0) {
        fputs(" waits", page.stream);
    } else {
        fputs(page.census->knows_now ? " has waited " : " has waited at least ", page.stream);
        put_duration(page.stream, waited);
    }
    if (task->awaited)
        put_awaited(page, task);
    if (task->has_deadline)
        fputs(", with a deadline", page.stream);
    int64_t overdue = clf__census_overdue(page.census, task);
    if (overdue > 0) {
        fputs(page.census->knows_now ? ", overdue by " : ", overdue by at least ", page.stream);
        put_duration(page.stream, overdue);
    }
}

static void put_cycle(struct page page, const struct clf_census_cycle *cycle)
{
    fputs(cycle->has_deadline ? "\nDeadlock, until a deadline passes:\n"
          : cycle->threads    ? "\nDeadlock, unless a thread's wait has a deadline:\n"
                              : "\nDeadlock:\n",
          page.stream);
    const struct clf_census_task *task = &page.census->tasks[cycle->first];
    for (uint32_t i = 0; i < cycle->length; i++, task = &page.census->tasks[task->holder]) {
        fputs("  ", page.stream);
        put_task(page.stream, task);
        put_wait(page, task);
        fputc('\n', page.stream);
    }
}

static void put_stack(struct page page, const struct clf_census_task *fiber)
{
    for (uint32_t i = 0; i < fiber->depth; i++) {
        const struct clf_census_site *site =
            clf__census_site(page.census, page.census->frames[fiber->first_frame + i]);
        for (uint32_t j = 0; j < site->count; j++) {
            fprintf(page.stream, "    #%-3" PRIu32 " ", i);
            put_name(page.stream, &site->names[j]);
            fputs(j + 1 < site->count ? " [inlined]\n" : "\n", page.stream);
        }
    }
    if (!fiber->is_whole && fiber->state != CLF_FIBER_NEW)
        fputs(fiber->depth ? "    [the stack is incomplete]\n"
                           : "    [the stack could not be read]\n",
              page.stream);
}

static void put_worker_name(struct page page, const struct clf_census_worker *worker)
{
    fprintf(page.stream, "worker %" PRIu32, worker->index);
    if (page.census->runtime_count > 1)
        fprintf(page.stream, " of runtime %" PRIu32, worker->runtime);
}

static void put_counts(FILE *stream, const size_t *counts)
{
    for (size_t i = 0; i < CLF_FIBER_STATES; i++)
        fprintf(stream, "%s %zu %s", i ? "," : ":", counts[i], clf__fiber_state_names[i]);
}

static void put_worker(struct page page, const struct clf_census_worker *worker)
{
    put_worker_name(page, worker);
    if (worker->tid)
        fprintf(page.stream, ", thread %" PRIu32, worker->tid);
    put_counts(page.stream, worker->counts);
    int64_t held = clf__census_held(page.census, worker);
    if (held) {
        fputs(page.census->knows_now ? "; held for " : "; held for at least ", page.stream);
        put_duration(page.stream, held);
    }
    if (worker->running_fiber) {
        fputs(held ? ", running " : "; running ", page.stream);
        put_task(page.stream, worker->running_fiber);
    }
    fputc('\n', page.stream);
}

static void put_worker_heading(struct page page, uint32_t worker)
{
    fputs("\n== ", page.stream);
    if (worker == CLF_NO_INDEX)
        fputs("worker unknown\n", page.stream);
    else
        put_worker(page, &page.census->workers[worker]);
}

static void put_fiber(struct page page, const struct clf_census_task *fiber)
{
    fputs("  ", page.stream);
    put_task(page.stream, fiber);
    if (fiber->state == CLF_FIBER_PARKED)
        put_wait(page, fiber);
    else if (fiber->tid)
        fprintf(page.stream, " runs on thread %" PRIu32, fiber->tid);
    if (fiber->spawner)
        fprintf(page.stream, "; spawned by fiber %" PRIu64 " in ", fiber->spawner);
    else
        fputs("; spawned by a plain thread in ", page.stream);
    put_name(page.stream, clf__census_spawn_site(page.census, fiber));
    if (fiber->on_worker != CLF_NO_INDEX) {
        fputs("; on ", page.stream);
        put_worker_name(page, &page.census->workers[fiber->on_worker]);
    }
    fputc('\n', page.stream);
}

static void put_group(struct page page, const struct clf_census_group *group)
{
    const struct clf_census_task *first = group->members[0];
    const struct clf_code_name *wrapped = clf__census_wrapped_function(page.census, first);
    const struct clf_code_name *function =
        wrapped ? wrapped : clf__census_function(page.census, first);
    /* A tail call may have hidden the function that the wrapper was given. */
    fprintf(page.stream, "\n%zu fiber%s %s ", group->count, plural(group->count),
            wrapped ? "in" : "of");
    if (function->function)
        put_escaped(page.stream, function->function, false);
    else
        put_name(page.stream, function);
    fprintf(page.stream, ", %s", clf__fiber_state_names[first->state]);
    if (first->state == CLF_FIBER_PARKED) {
        fputs(" (", page.stream);
        put_escaped(page.stream, page.census->reasons[first->reason], false);
        fputc(')', page.stream);
    }
    if (first->priority)
        fprintf(page.stream, ", %s priority", clf__priority_name(first->priority));
    fputs(":\n", page.stream);
    put_stack(page, first);
    for (size_t i = 0; i < group->count; i++)
        put_fiber(page, group->members[i]);
}

void clf__census_write_text(const struct clf_census *census, FILE *stream)
{
    struct page page = {census, stream};
    size_t counts[CLF_FIBER_STATES] = {0};
    for (size_t i = 0; i < census->fiber_count; i++)
        counts[census->fibers[i]->state]++;
    fprintf(stream, "%zu fiber%s on %zu worker%s", census->fiber_count, plural(census->fiber_count),
            census->worker_count, plural(census->worker_count));
    put_counts(stream, counts);
    fputc('\n', stream);
    if (census->damage)
        fprintf(stream, "This dump is incomplete: %s.\n", census->damage);
    if (!census->knows_now && counts[CLF_FIBER_PARKED])
        fputs("The process's clock cannot be read, so waits end at the last time that it noted.\n",
              stream);
    for (size_t i = 0; i < census->worker_count; i++) {
        fputs("  ", stream);
        put_worker(page, &census->workers[i]);
    }
    for (size_t i = 0; i < census->cycle_count; i++)
        put_cycle(page, &census->cycles[i]);
    for (size_t i = 0; i < census->group_count; i++) {
        uint32_t worker = census->groups[i].members[0]->on_worker;
        if (census->groups_by_worker &&
            (i == 0 || worker != census->groups[i - 1].members[0]->on_worker))
            put_worker_heading(page, worker);
        put_group(page, &census->groups[i]);
    }
}
