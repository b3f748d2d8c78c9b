/* Survives the truncation of a mapped object, with which `cp` begins to overwrite it. */
#ifndef CLF_SYMBOLS_TRUNCATION_H
#define CLF_SYMBOLS_TRUNCATION_H

#include <stdbool.h>
#include <sys/stat.h>

/* From now on, the calling thread reads zeros beyond a mapped file's end, and gets no SIGBUS. */
void clf_survive_truncation(void);

/* Whether it has read any since the last call. What it made of them is then worthless. */
bool clf_met_truncation(void);

/* Whether an open file has been written since its fstat. `fd` may be -1, for none. */
bool clf_file_has_changed(int fd, const struct stat *as_opened);

#endif
