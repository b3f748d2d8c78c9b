#include "input/script/script_layout.h"

#include "input/lines.h"
#include "input/script/script_frame.h"

#include <stdlib.h>

/* The reasons to believe that a line is a heading, weakest first. */
enum evidence {
    NO_EVIDENCE,
    HAS_ID_AND_EVENT,
    HAS_FRAMES,
    HAS_TIME,
    HAS_TIME_AND_FRAMES,
};

struct survey {
    struct clf_script_heading best;
    enum evidence evidence;
    size_t frames, objects;
    bool has_graphs, has_tabs;
};

/* Only a line with a time is known for a heading in spite of a name that no thread can have. */
static bool is_plausible(const struct clf_script_heading *heading)
{
    return heading->comm_length <= CLF_THREAD_NAME_MAX ||
           (heading->has_time && heading->has_ids && (heading->event || heading->has_period));
}

static void weigh(struct survey *survey, const struct clf_script_heading *heading, bool has_frames)
{
    enum evidence evidence = heading->has_ids && heading->event ? HAS_ID_AND_EVENT : NO_EVIDENCE;
    if (heading->has_time)
        evidence = has_frames ? HAS_TIME_AND_FRAMES : HAS_TIME;
    else if (has_frames)
        evidence = HAS_FRAMES;
    if (evidence > survey->evidence && is_plausible(heading) && !heading->record) {
        survey->best = *heading;
        survey->evidence = evidence;
    }
}

static void count_frame(struct survey *survey, const char *frame)
{
    survey->frames++;
    survey->objects += strstr(frame, " (") != NULL;
}

/* `before` is the last line, if that was neither blank nor a frame. */
static bool is_graph_frame(const struct survey *survey, const char *line,
                           const struct clf_script_heading *heading,
                           const struct clf_script_heading *before)
{
    if (!clf_is_script_frame(line, strlen(line)))
        return false;
    if (clf_is_wide_script_frame(line, strlen(line)))
        return true;
    if (heading->has_time || (heading->has_ids && heading->comm && !before))
        return false;
    return *line == '\t' || survey->has_graphs ||
           (before && !before->frame && (before->has_time || before->has_ids));
}

struct clf_script_layout clf_find_script_layout(struct clf_cursor head)
{
    size_t size;
    char *text = clf_head_as_text(head, &size);
    struct survey survey = {0};
    struct clf_script_heading heading, last, *before = NULL;
    for (char *rest = text, *line; (line = clf_next_head_line(&rest));) {
        clf_parse_script_heading(line, &heading);
        if (!*line) {
            before = NULL;
        } else if (is_graph_frame(&survey, line, &heading, before)) {
            if (before && !survey.has_graphs)
                weigh(&survey, before, true);
            survey.has_graphs = true;
            survey.has_tabs |= *line == '\t';
            count_frame(&survey, line);
            before = NULL;
        } else {
            if (heading.frame)
                count_frame(&survey, heading.frame);
            else /* An inlined frame has no object, and may say why on its source line. */
                survey.objects += strstr(line, " (inlined)") != NULL;
            if (*line != '#')
                weigh(&survey, &heading, heading.frame != NULL);
            last = heading;
            before = &last;
        }
    }
    const struct clf_script_heading *best = &survey.best;
    struct clf_script_layout layout = {.has_names = best->comm != NULL,
                                       .has_ids = best->has_ids,
                                       .has_times = best->has_time,
                                       .has_periods = best->has_period,
                                       .has_events = best->event != NULL,
                                       .has_lone_frames = best->frame && !survey.has_graphs,
                                       .has_tabs = survey.has_tabs,
                                       .lacks_objects = 2 * survey.objects < survey.frames};
    free(text);
    return layout;
}

bool clf_fits_script_layout(const struct clf_script_layout *layout,
                            const struct clf_script_heading *heading)
{
    if (heading->has_time)
        return layout->has_ids ? heading->has_ids : is_plausible(heading) || heading->has_ids;
    if (layout->has_times || !is_plausible(heading) || (layout->has_ids && !heading->has_ids) ||
        (layout->has_periods && !heading->has_period))
        return false;
    if (layout->has_events)
        return heading->event && (heading->comm || heading->has_ids || !layout->has_names);
    return heading->frame || !layout->has_lone_frames;
}
