#include "input/perf/convert/converter.h"

#include "base/memory.h"
#include "input/perf/convert/jits.h"
#include "input/perf/convert/samples.h"
#include "symbols/machine.h"

#include <stdio.h>
#include <stdlib.h>

/* Of all processes at one time. docs/inputs.md states this. */
#define MAPPINGS_MAX ((size_t)8 << 20)

/* The masks of registers that `perf record` asks for, which tell the architecture. */
#define X86_64_REGISTERS UINT64_C(0xff0fff)
#define AARCH64_REGISTERS UINT64_C(0x1ffffffff)
#define AARCH64_LINK_REGISTER (UINT64_C(1) << 30)

struct clf_perf_converter {
    struct clf_perf_samples samples;
    struct clf_perf_conversion conversion;
    struct clf_perf_profile_events events;
    struct clf_perf_tasks tasks;
    struct clf_perf_kernel kernel;

    bool knows_architecture;
    struct clf_intern objects; /* the paths that have a build-id; a key is an interned pointer */
    const char **build_ids;    /* by the path's number in `objects` */
    struct clf_intern files;   /* each path and inode that was mapped */
    bool *is_replaced;         /* by the number in `files` */
    uint64_t lost[CLF_PERF_LOSS_KINDS];
};

struct clf_perf_converter *clf_perf_converter_create(const struct clf_perf_conversion *conversion)
{
    struct clf_perf_converter *converter = clf_alloc(1, sizeof *converter);
    converter->conversion = *conversion;
    converter->kernel.profile = conversion->profile;
    converter->tasks.flush_waiting = clf_perf_flush_waiting;
    converter->tasks.context = &converter->samples;
    converter->samples.conversion = *conversion;
    converter->samples.events = &converter->events;
    converter->samples.tasks = &converter->tasks;
    converter->samples.kernel = &converter->kernel;
    return converter;
}

void clf_perf_converter_destroy(struct clf_perf_converter *converter)
{
    clf_perf_samples_deinit(&converter->samples);
    clf_perf_tasks_deinit(&converter->tasks);
    clf_perf_kernel_deinit(&converter->kernel);
    clf_perf_profile_events_deinit(&converter->events);
    clf_intern_deinit(&converter->objects);
    free(converter->build_ids);
    clf_intern_deinit(&converter->files);
    free(converter->is_replaced);
    free(converter);
}

static void set_architecture(struct clf_perf_converter *converter, const char *name)
{
    struct clf_profile *profile = converter->conversion.profile;
    snprintf(profile->architecture, sizeof profile->architecture, "%s", name);
    converter->samples.machine = clf_machine_named(name);
    converter->knows_architecture = true;
}

/* A recording that was cut short does not state its architecture. These return it, or NULL. */
static const char *architecture_of_registers(uint64_t mask)
{
    if (mask == X86_64_REGISTERS)
        return "x86_64";
    return mask == AARCH64_LINK_REGISTER || (mask & 0x3fffffffff) == AARCH64_REGISTERS ? "aarch64"
                                                                                       : NULL;
}

static const char *architecture_of_loader(const char *path)
{
    if (strstr(path, "/ld-linux-x86-64."))
        return "x86_64";
    return strstr(path, "/ld-linux-aarch64.") ? "aarch64" : NULL;
}

static void add_event(struct clf_perf_converter *converter)
{
    const struct clf_perf_event *event =
        clf_perf_track_event(&converter->events, &converter->conversion);
    const char *architecture = architecture_of_registers(event->register_mask);
    if (architecture && !converter->knows_architecture)
        set_architecture(converter, architecture);
}

static void add_build_id(struct clf_perf_converter *converter, const struct clf_perf_build_id *id)
{
    struct clf_profile *profile = converter->conversion.profile;
    const char *hex = clf_profile_string(profile, id->hex);
    const char *path = clf_profile_string(profile, id->path);
    if (id->is_kernel_image)
        converter->kernel.build_id = hex;
    uint32_t count = converter->objects.count;
    uint32_t number = clf_intern(&converter->objects, &path, sizeof path);
    if (number == count) {
        converter->build_ids = clf_grow(converter->build_ids, count, sizeof hex);
        clf_profile_add_build_id(profile, path, hex);
    }
    converter->build_ids[number] = hex;
}

/* `path` is interned. Returns NULL if it has none. */
static const char *build_id_of(const struct clf_perf_converter *converter, const char *path)
{
    uint32_t number;
    return clf_intern_find(&converter->objects, &path, sizeof path, &number)
               ? converter->build_ids[number]
               : NULL;
}

/* A file that was replaced during the recording is treated as one replaced before it. Its build-id
 * is dropped, since perf read that from the new file. */
static void disown_if_replaced(struct clf_perf_converter *converter, uint64_t inode,
                               struct clf_mapping *mapping)
{
    const uint64_t key[] = {(uintptr_t)mapping->path, inode};
    uint32_t known = converter->files.count;
    uint32_t number = clf_intern(&converter->files, key, sizeof key);
    if (number == known) {
        converter->is_replaced = clf_grow(converter->is_replaced, known, sizeof(bool));
        converter->is_replaced[number] =
            clf_was_replaced(mapping->path, inode, converter->conversion.writing);
    }
    if (!converter->is_replaced[number])
        return;
    char *path = clf_format("%s" CLF_DELETED, mapping->path);
    mapping->path = clf_profile_string(converter->conversion.profile, path);
    mapping->build_id = NULL;
    free(path);
}

static void add_mapping(struct clf_perf_converter *converter, const struct clf_perf_mmap *mmap)
{
    if (clf_perf_is_guest(mmap->mode))
        return;
    struct clf_profile *profile = converter->conversion.profile;
    struct clf_mapping mapping = {.start = mmap->start,
                                  .end = mmap->end,
                                  .offset = mmap->offset,
                                  .path = clf_profile_string(profile, mmap->path),
                                  .is_executable = mmap->is_executable};
    mapping.build_id = *mmap->build_id ? clf_profile_string(profile, mmap->build_id)
                                       : build_id_of(converter, mapping.path);
    if (mmap->mode == CLF_MISC_KERNEL) {
        clf_perf_map_kernel(&converter->kernel, &mapping);
        return;
    }
    /* Code without a file was made at run time, and its names are in the process's perf map. */
    if (mapping.is_executable && clf_mapping_has_no_file(&mapping)) {
        char path[sizeof "/tmp/perf--2147483648.map"];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", mmap->pid);
        mapping.path = clf_profile_string(profile, path);
        mapping.offset = mapping.start;
    } else if (mapping.is_executable) {
        disown_if_replaced(converter, mmap->inode, &mapping);
    }
    const char *architecture =
        converter->knows_architecture ? NULL : architecture_of_loader(mapping.path);
    if (architecture)
        set_architecture(converter, architecture);
    clf_perf_watch_for_jit(&converter->conversion,
                           clf_perf_thread(&converter->tasks, mmap->pid, mmap->tid)->process,
                           &mapping);
    clf_perf_tasks_map(&converter->tasks, mmap->pid, mmap->tid, &mapping);
}

static bool mappings_fit(const struct clf_perf_converter *converter)
{
    return converter->tasks.mapping_count <= MAPPINGS_MAX ||
           clf_perf_over_limit(&converter->conversion.errors, MAPPINGS_MAX, "mappings at one time");
}

static void rename_thread(struct clf_perf_converter *converter, struct clf_perf_comm comm)
{
    struct clf_profile *profile = converter->conversion.profile;
    comm.name = clf_profile_string(profile, comm.name);
    clf_perf_tasks_comm(&converter->tasks, &comm);
    profile->execs += comm.is_exec;
}

static void keep_name(struct clf_profile *profile, const struct clf_perf_code_name *kept)
{
    profile->kept_names =
        clf_grow(profile->kept_names, profile->kept_name_count, sizeof *profile->kept_names);
    profile->kept_names[profile->kept_name_count++] =
        (struct clf_kept_name){kept->pid, kept->address, clf_profile_string(profile, kept->name)};
}

/* The sum saturates, so that a corrupt count cannot overflow the totals made from it. */
static void add_lost(struct clf_perf_converter *converter, struct clf_perf_lost lost)
{
    const uint64_t most = UINT64_C(1) << 48;
    uint64_t *sum = &converter->lost[lost.kind];
    *sum = lost.samples < most - *sum ? *sum + lost.samples : most;
}

/* Not inlined, so that samples, which are nearly all of the records, do not pay for its frame. */
__attribute__((noinline)) static bool convert_other(struct clf_perf_converter *converter,
                                                    const struct clf_perf_record *record)
{
    struct clf_profile *profile = converter->conversion.profile;
    switch (record->kind) {
    case CLF_PERF_SAMPLE: /* `convert` has dealt with it */
        break;
    case CLF_PERF_DEFERRED_CHAIN:
        clf_perf_add_deferred_chain(&converter->samples, &record->deferred_chain);
        break;
    case CLF_PERF_COMM:
        rename_thread(converter, record->comm);
        break;
    case CLF_PERF_FORK:
        clf_perf_tasks_fork(&converter->tasks, &record->fork);
        return mappings_fit(converter);
    case CLF_PERF_EXIT:
        clf_perf_tasks_exit(&converter->tasks, &record->exit);
        break;
    case CLF_PERF_SWITCH:
        clf_perf_sleeps_switch(&converter->samples.sleeps, &converter->conversion,
                               &converter->tasks, &record->change);
        break;
    case CLF_PERF_CODE_NAME:
        keep_name(profile, &record->code_name);
        break;
    case CLF_PERF_MMAP:
        add_mapping(converter, &record->mmap);
        return mappings_fit(converter);
    case CLF_PERF_KSYMBOL:
        clf_perf_map_ksymbol(&converter->kernel, &record->ksymbol);
        break;
    case CLF_PERF_LOST:
        add_lost(converter, record->lost);
        break;
    case CLF_PERF_THROTTLE:
        profile->throttled++;
        break;
    case CLF_PERF_EVENT:
        add_event(converter);
        break;
    case CLF_PERF_BUILD_ID:
        add_build_id(converter, &record->build_id);
        break;
    case CLF_PERF_ARCHITECTURE:
        set_architecture(converter, record->text);
        break;
    case CLF_PERF_KERNEL_RELEASE:
        profile->kernel_release = clf_profile_string(profile, record->text);
        break;
    }
    return true;
}

static bool convert(void *context, const struct clf_perf_record *record)
{
    struct clf_perf_converter *converter = context;
    return record->kind == CLF_PERF_SAMPLE
               ? clf_perf_add_sample(&converter->samples, &record->sample)
               : convert_other(converter, record);
}

struct clf_perf_sink clf_perf_converter_sink(struct clf_perf_converter *converter)
{
    return (struct clf_perf_sink){convert, converter};
}

uint64_t clf_perf_converter_finish(struct clf_perf_converter *converter)
{
    clf_perf_samples_flush(&converter->samples);
    clf_perf_publish_events(&converter->events, &converter->conversion);
    /* The summary repeats what the ring buffers have reported, so only the larger counts. */
    uint64_t in_ring = converter->lost[CLF_PERF_LOST_IN_RING];
    uint64_t in_summary = converter->lost[CLF_PERF_LOST_IN_SUMMARY];
    converter->conversion.profile->lost +=
        converter->lost[CLF_PERF_LOST_IN_HARDWARE] + (in_ring > in_summary ? in_ring : in_summary);
    return converter->samples.without_event;
}
