/* Fills a history's lanes from the events in order: each worker's turns, and what became of the
 * time in the long ones. */
#ifndef CLF_TRACE_LANES_H
#define CLF_TRACE_LANES_H

#include "trace/durations.h"
#include "trace/history.h"

struct clf_lane_builder {
    struct clf_history *history;
    struct clf_lane_progress *rings;
    struct clf_doubt *doubts;
    size_t doubt_count;
    struct clf_durations preemptions; /* their mean length, in each hold that had no blocking */
};

void clf_lanes_begin(struct clf_lane_builder *builder, struct clf_history *history);

/* `fiber` is the index of the event's, and `last_place` is where that fiber's last turn ended. */
void clf_lanes_add(struct clf_lane_builder *builder, const struct clf_flight_event *event,
                   uint32_t fiber, uint32_t last_place);

/* When the turn began to which an event belongs whose RUN is missing. */
int64_t clf_lanes_unseen_start(const struct clf_lane_builder *builder,
                               const struct clf_flight_event *event);

/* That worker's latest long turn, unless it has slept since; or NULL. */
const struct clf_hold *clf_lanes_last_long_turn(const struct clf_lane_builder *builder,
                                                uint32_t ring);

void clf_lanes_end(struct clf_lane_builder *builder);

#endif
