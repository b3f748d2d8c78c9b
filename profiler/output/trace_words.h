/* Puts the parts of a trace into words. Each text lasts as long as `words`, and is not escaped. */
#ifndef CLF_OUTPUT_TRACE_WORDS_H
#define CLF_OUTPUT_TRACE_WORDS_H

#include "trace/trace.h"

struct clf_words {
    const struct clf_trace *trace;
    const struct clf_flight *flight;
    int name_room; /* the columns that a label or a function may take */
    struct clf_intern strings;
    struct clf_name *names; /* of each frame of each place */
    size_t *first_name;     /* of each place */
    uint32_t *outermost;    /* for each place that is a fiber's function: a place where one waits */
};

void clf_words_init(struct clf_words *words, const struct clf_trace *trace, bool full_names,
                    int name_room);
void clf_words_deinit(struct clf_words *words);

const char *clf_words_format(struct clf_words *words, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Such as "12.3 ms". */
const char *clf_words_time(struct clf_words *words, int64_t nanoseconds);

/* Such as "1 request" or "1,200 requests". */
const char *clf_words_count(struct clf_words *words, uint64_t count, const char *noun);

/* The program's own frame, such as "query (db.c:41)"; or NULL if the place is unknown. */
const char *clf_words_place(struct clf_words *words, uint32_t place);

/* The same, and its caller if that is known. */
const char *clf_words_place_and_caller(struct clf_words *words, uint32_t place);

/* The label in quotes; without one, the fiber's function. */
const char *clf_words_work(struct clf_words *words, uint32_t label, uint32_t entry);

/* Such as `fiber 12 "GET /"`. */
const char *clf_words_fiber(struct clf_words *words, uint32_t fiber, uint32_t label);

/* Such as "worker 1", with its runtime if there are several. */
const char *clf_words_worker(struct clf_words *words, uint32_t ring);

/* What a finding says: a title, a sentence, and two more unless they are NULL. */
struct clf_verdict {
    const char *title, *what, *where, *path;
};

struct clf_verdict clf_words_verdict(struct clf_words *words,
                                     const struct clf_trace_finding *finding);

#endif
