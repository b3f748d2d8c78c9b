/* Lists this process's executable mappings. It is signal-safe, as dl_iterate_phdr is not, and other
 * threads may load and unload code meanwhile. */
#ifndef CLF_FORMATS_TALLY_MAPS_H
#define CLF_FORMATS_TALLY_MAPS_H

#include <clearfiber/base.h>

#include <limits.h>

#define CLF_BUILD_ID_MAX 64

struct clf_code_mapping {
    uintptr_t start, end, offset;
    uintptr_t header;     /* where its file's first page is, or 0 */
    const char *path;     /* empty for anonymous memory */
    const char *build_id; /* in hex, or empty */
};

/* Working memory, which would be too large for a small stack. */
struct clf_maps_buffers {
    char text[2 * PATH_MAX];
    char build_id[2 * CLF_BUILD_ID_MAX + 1];
    unsigned char notes[1024];
};

/* Visits the mappings in order of address. Returns false, having visited none, if /proc is missing
 * or no descriptor is free. */
bool clf__each_code_mapping(struct clf_maps_buffers *buffers,
                            void (*visit)(const struct clf_code_mapping *mapping, void *context),
                            void *context);

/* The build-id of whatever file now has its first page at `header`, or "". It needs no
 * descriptor. */
const char *clf__build_id_at(struct clf_maps_buffers *buffers, uintptr_t header);

#endif
