/* Copies a flight recorder into the saved format while it goes on recording. clf_flight_save and
 * `clearfiber trace` are both built from this code. It sees the process only through a census, and
 * trusts nothing that it reads.
 *
 * The steps are: begin; records, once or more; sightings and mappings; end. Call deinit in any
 * case. */
#ifndef CLF_FORMATS_FLIGHT_EXPORT_H
#define CLF_FORMATS_FLIGHT_EXPORT_H

#include "formats/census/census.h"
#include "formats/flight/file.h"

/* A turn is looked into if it has lasted this long, and its thread is interrupted for its stack if
 * it has lasted that long. */
#define CLF_FLIGHT_LONG_TURN_NS INT64_C(1000000)
#define CLF_FLIGHT_STUCK_TURN_NS INT64_C(20000000)

struct clf_flight_export {
    /* The caller sets these, and zeroes the rest. */
    const struct clf_census *census; /* only its layout has been read */
    void (*write)(void *context, const void *bytes, size_t size);
    void *context;
    int64_t from; /* the earliest time that is wanted */

    struct clf_flight_state state;
    bool lacks_memory;
    bool is_incomplete; /* some of the recorder's memory is unreadable or damaged */
    uint64_t checksum;
    struct clf_address_map serials; /* of the rings that it has met */
    uint64_t *next_records;         /* by index in `serials` */
    struct clf_flight_record *copy;
    size_t copy_capacity;
    uint64_t written_places[(UINT16_MAX + 1) / 64], written_labels[(UINT16_MAX + 1) / 64];
};

/* Returns false if it cannot be read. Its version is yet to be checked. */
bool clf__flight_read_state(const struct clf_census *census, struct clf_flight_state *state);

/* `state` is of this version. */
void clf__flight_export_begin(struct clf_flight_export *export,
                              const struct clf_flight_state *state);

/* Writes the records up to that time that it has not written yet, with their places and labels. */
void clf__flight_export_records(struct clf_flight_export *export, int64_t until);

/* The number of the label at that address, or 0. */
uint16_t clf__flight_find_label(const struct clf_flight_export *export, uint64_t address);

void clf__flight_export_sighting(struct clf_flight_export *export,
                                 const struct clf_flight_sighting *sighting);
void clf__flight_export_mapping(struct clf_flight_export *export,
                                struct clf_flight_mapping_chunk range, const char *path,
                                const char *build_id);
void clf__flight_export_end(struct clf_flight_export *export, const char *program, int64_t until);
void clf__flight_export_deinit(struct clf_flight_export *export);

#endif
