/* Recognises files that users mistake for profiles, so that the refusal can say what to do. */
#ifndef CLF_INPUT_FOREIGN_H
#define CLF_INPUT_FOREIGN_H

#include "base/cursor.h"

/* Returns words that complete "it seems to be ...", or NULL. */
const char *clf_foreign_kind(struct clf_cursor head);

#endif
