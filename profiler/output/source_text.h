/* `report --source`: one function's source, with the cost of each line beside it. */
#ifndef CLF_OUTPUT_SOURCE_TEXT_H
#define CLF_OUTPUT_SOURCE_TEXT_H

#include "output/report.h"
#include "output/text_page.h"

/* The view must have the function that the layout names. */
void clf_write_source(const struct clf_report *report, struct clf_text_page *page);

#endif
