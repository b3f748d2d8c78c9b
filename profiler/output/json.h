/* What the JSON writers share. Small values are built with jansson, and a document is written as
 * they are made, so that a long list is never held in memory. jansson would drop a value that it
 * cannot allocate; here that ends the command with an error. */
#ifndef CLF_OUTPUT_JSON_H
#define CLF_OUTPUT_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Untrusted text, escaped as in every other output. NULL gives null. */
json_t *clf_json_text(const char *raw);

void clf_json_set_count(json_t *object, const char *key, uint64_t count);
void clf_json_set_text(json_t *object, const char *key, const char *raw);

/* The functions below take over the values that they are given. A failed write shows in the
 * stream's error flag. */

/* Writes a document that is small enough to build whole. */
void clf_json_write(json_t *document, FILE *stream);

/* A top-level object that is being written: one member, or one item of a list, on each line. */
struct clf_json_writer {
    FILE *stream;
    size_t flags;
    bool has_members, has_items;
};

/* `flags` is JSON_COMPACT or 0. */
struct clf_json_writer clf_json_begin(FILE *stream, size_t flags);
void clf_json_end(struct clf_json_writer *writer);

/* Adds each member of `object`. */
void clf_json_add_members(struct clf_json_writer *writer, json_t *object);

void clf_json_begin_list(struct clf_json_writer *writer, const char *key);
void clf_json_add_item(struct clf_json_writer *writer, json_t *item);
void clf_json_end_list(struct clf_json_writer *writer);

#endif
