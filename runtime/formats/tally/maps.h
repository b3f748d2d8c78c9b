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

/* What is too large for a small stack. */
struct clf_maps_buffers {
    char text[2 * PATH_MAX];
    char build_id[2 * CLF_BUILD_ID_MAX + 1];
    unsigned char notes[1024];
};

/* In order of address. Returns false, having visited none, without /proc or a free descriptor. */
bool clf__each_code_mapping(struct clf_maps_buffers *buffers,
                            void (*visit)(const struct clf_code_mapping *mapping, void *context),
                            void *context);

/* What a mapping with that `header` would have now. It needs no descriptor. */
const char *clf__build_id_at(struct clf_maps_buffers *buffers, uintptr_t header);

#endif
