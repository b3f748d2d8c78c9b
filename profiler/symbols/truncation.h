/* Survives the truncation of a mapped object, with which `cp` begins to overwrite it. */
#ifndef CLF_SYMBOLS_TRUNCATION_H
#define CLF_SYMBOLS_TRUNCATION_H

#include <stdbool.h>

/* From now on, the calling thread reads zeros beyond a mapped file's end, and gets no SIGBUS. */
void clf_survive_truncation(void);

/* Whether it has read any since the last call. What it made of them is then worthless. */
bool clf_met_truncation(void);

#endif
