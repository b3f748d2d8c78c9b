/* The section that holds only the function in which a worker waits for work. Unlike a symbol, it
 * survives stripping, so a report can always set an idle worker's sleep apart. */
#ifndef CLF_FORMATS_IDLE_SECTION_H
#define CLF_FORMATS_IDLE_SECTION_H

#define CLF_IDLE_SECTION ".clf_idle"

#endif
