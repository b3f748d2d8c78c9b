/* Parses a line of /proc/PID/maps, or of a profile's copy of that file. Signal-safe. */
#ifndef CLF_BASE_MAPS_LINE_H
#define CLF_BASE_MAPS_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct clf_maps_line {
    uint64_t start, end, offset, inode;
    bool is_executable;
    /* The rest of the line, in which it lies: a path, a name such as "[vdso]", or "" for anonymous
     * memory. The path of a file that has been deleted ends in " (deleted)". */
    const char *name;
    size_t path_length; /* of the name without that ending */
    bool is_deleted;
};

/* `text` has no newline, and reads "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE NAME". Returns
 * false if any field before the name is missing or malformed. */
bool clf__parse_maps_line(const char *text, struct clf_maps_line *line);

#endif
