/* The numbers of pprof's profile.proto. The command's reader and writer use them too. */
#ifndef CLF_FORMATS_TALLY_PPROF_FORMAT_H
#define CLF_FORMATS_TALLY_PPROF_FORMAT_H

/* Field numbers. A mapping, a location and a function each have their ID first. */
enum {
    ID = 1
};
enum {
    PROFILE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE,
    PROFILE_LAST,
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_STRING,
    LABEL_NUMBER
};
enum {
    MAPPING_START = 2,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_PATH,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_INLINE_FRAMES = 10
};
enum {
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILE
};

/* The string that ends each part of a tally's file. See pprof.c. */
#define TRAILER_PREFIX "clearfiber strings "
#define TRAILER_DIGITS 12
#define TRAILER_SIZE (sizeof TRAILER_PREFIX - 1 + TRAILER_DIGITS)

#endif
