/* libunwind is used as if on another process, so that we decide how it finds tables and reads
 * memory. It is loaded privately: it also defines _Unwind_RaiseException and its kin, and would
 * otherwise take over some of the program's C++ exceptions. */
#include "walk.h"

#include "machine.h"
#include "objects.h"
#include "peek.h"
#include "rules.h"

#include <dlfcn.h>
#include <string.h>

#define QUOTE(text) #text
#define NAME_OF(macro) QUOTE(macro)

/* Exported for debuggers and profilers, though no header declares it. */
#define unw_search_table UNW_OBJ(dwarf_search_unwind_table)
int unw_search_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                     unw_proc_info_t *info, int needs_unwind_info, void *argument);

#define FUNCTIONS(X)                       \
    X(create_space, unw_create_addr_space) \
    X(each_rule, unw_reg_states_iterate)   \
    X(apply_rule, unw_apply_reg_state)     \
    X(search_table, unw_search_table)      \
    X(begin, unw_init_remote)              \
    X(get_register, unw_get_reg)           \
    X(step, unw_step)

static struct {
#define X(field, function) __typeof__(function) *(field);
    FUNCTIONS(X)
#undef X
} libunwind;

static unw_addr_space_t own_space;
static uintptr_t frames[CLF_TALLY_DEPTH_MAX];

struct walk {
    const ucontext_t *context;
    const struct clf_loaded_object *object; /* of the frame being left */
    struct clf_scheduler scheduler;
    uintptr_t sought; /* the address whose rule is being looked up, or 0 */
    void *found;
    bool lacks_cfi, met_new_object;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int needs_unwind_info, void *argument)
{
    /* The version, and the encodings that linkers use: pcrel|sdata4, udata4, datarel|sdata4. */
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    struct walk *walk = argument;
    const struct clf_loaded_object *object = walk->object;
    struct {
        uint8_t format[4];
        uint32_t eh_frame, count;
    } header;
    int result = -UNW_ENOINFO;
    if (ip >= object->start && ip < object->end &&
        clf__peek(object->eh_frame_hdr, &header, sizeof header) &&
        memcmp(header.format, usual, sizeof usual) == 0) {
        unw_dyn_info_t table = {.start_ip = object->start,
                                .end_ip = object->end,
                                .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                                .u.rti = {.segbase = object->eh_frame_hdr,
                                          .table_data = object->eh_frame_hdr + sizeof header,
                                          .table_len = header.count}};
        result = libunwind.search_table(space, ip, &table, info, needs_unwind_info, argument);
    }
    walk->lacks_cfi |= result < 0;
    return result;
}

/* libunwind frees what its own search gave it. */
static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

static int find_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *argument)
{
    (void)space, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                         void *argument)
{
    (void)space, (void)argument;
    return !writes && clf__peek(address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int writes, void *argument)
{
    (void)space;
    const struct walk *walk = argument;
    if (walk->sought) {
        *value = walk->sought; /* a lookup's cursor uses only its pc */
        return 0;
    }
    return !writes && clf__interrupted_register(walk->context, number, value) ? 0 : -UNW_EBADREG;
}

int clf__walk_init(void)
{
    void *library = dlopen(CLF_LIBUNWIND, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return -ELIBACC;
#define X(field, function)                                                            \
    libunwind.field = (__typeof__(libunwind.field))dlsym(library, NAME_OF(function)); \
    if (!libunwind.field)                                                             \
        return -ELIBACC;
    FUNCTIONS(X)
#undef X
    unw_accessors_t accessors = {.find_proc_info = find_proc_info,
                                 .put_unwind_info = put_unwind_info,
                                 .get_dyn_info_list_addr = find_dynamic_info,
                                 .access_mem = access_memory,
                                 .access_reg = access_register};
    own_space = libunwind.create_space(&accessors, 0);
    return own_space ? 0 : -ENOMEM;
}

static bool enter_object(struct walk *walk, uintptr_t address)
{
    bool is_new = false;
    walk->object = clf__object_at(address, &is_new);
    if (is_new)
        clf__rules_forget();
    walk->met_new_object |= is_new;
    if (walk->object && walk->object->scheduler.running_label)
        walk->scheduler = walk->object->scheduler;
    return walk->object;
}

static bool is_sigreturn(uintptr_t ip)
{
    uint64_t code;
    return clf__peek(ip, &code, sizeof code) && code == CLF_SIGRETURN_CODE;
}

static int consider_rule(void *argument, void *rule, size_t size, unw_word_t start, unw_word_t end)
{
    struct walk *walk = argument;
    if (walk->sought < start || walk->sought >= end)
        return 0;
    walk->found = clf__rule_keep(walk->sought, rule, size);
    return -UNW_ESTOPUNWIND;
}

/* Uses a new cursor, because that takes its pc as exact, and not as a return address. */
static void *look_up_rule(struct walk *walk, uintptr_t address)
{
    unw_cursor_t cursor;
    walk->sought = address;
    walk->found = NULL;
    if (libunwind.begin(&cursor, own_space, walk) == 0)
        libunwind.each_rule(&cursor, consider_rule, walk);
    walk->sought = 0;
    walk->lacks_cfi |= !walk->found;
    return walk->found;
}

static void cut(struct clf_tally_sample *sample, enum clf_tally_cut cause)
{
    sample->is_cut = true;
    sample->cut_by = cause;
}

/* A walk that ends at an invalid address may have gone wrong earlier, as it does while libgcc
 * installs a catching frame, or in aarch64's lazy binding. So only the innermost object's frames
 * are kept. */
static void drop_doubtful_frames(struct clf_tally_sample *sample)
{
    bool is_new = false;
    const struct clf_loaded_object *inner =
        sample->depth ? clf__object_at(frames[0], &is_new) : NULL;
    size_t kept = 0;
    while (inner && kept < sample->depth && frames[kept] >= inner->start &&
           frames[kept] < inner->end)
        kept++;
    sample->depth = kept;
}

static void add_frames(struct walk *walk, size_t depth_limit, struct clf_tally_sample *sample)
{
    unw_cursor_t cursor;
    unw_word_t ip;
    bool was_interrupted = true; /* so `ip` is no return address */
    int stepped = libunwind.begin(&cursor, own_space, walk) == 0 ? 1 : -1;
    while (stepped > 0 && libunwind.get_register(&cursor, UNW_REG_IP, &ip) == 0) {
        uintptr_t address = was_interrupted ? ip : ip - 1;
        if (sample->depth == depth_limit)
            return cut(sample, CLF_TALLY_DEPTH_LIMIT);
        if (!enter_object(walk, address)) {
            /* No object holds it: it is either code made at run time, or invalid. Only an
             * interrupted address is certain to be code. */
            if (was_interrupted)
                frames[sample->depth++] = address;
            else
                drop_doubtful_frames(sample);
            return cut(sample,
                       clf__is_readable(address, 1) ? CLF_TALLY_NO_CFI : CLF_TALLY_BAD_ROOT);
        }
        void *rule = clf__rule_at(address);
        bool ends_handler = !rule && is_sigreturn(ip);
        frames[sample->depth++] = ends_handler ? ip : address;
        /* Beyond the root there may be a label's frame, which is for perf. */
        if (ip == walk->scheduler.roots[0] || ip == walk->scheduler.roots[1])
            return;
        if (ends_handler)
            stepped = libunwind.step(&cursor); /* this understands the kernel's signal frame */
        else if (rule || (rule = look_up_rule(walk, address)))
            stepped = libunwind.apply_rule(&cursor, rule);
        /* To go on would be guesswork, which can invent callers. */
        if (walk->lacks_cfi)
            return cut(sample, CLF_TALLY_NO_CFI);
        was_interrupted = ends_handler;
    }
    if (stepped != 0) {
        drop_doubtful_frames(sample);
        cut(sample, CLF_TALLY_BAD_ROOT);
    }
}

bool clf__walk(const ucontext_t *context, size_t depth_limit, struct clf_tally_sample *sample)
{
    struct walk walk = {.context = context, .scheduler = *clf__permanent_scheduler()};
    clf__peek_forget();
    clf__objects_expire();
    sample->frames = frames;
    add_frames(&walk, depth_limit, sample);
    unw_word_t sp;
    if (walk.scheduler.label_at_sp && clf__interrupted_register(context, UNW_TDEP_SP, &sp))
        sample->label = walk.scheduler.label_at_sp(sp);
    else
        sample->label = walk.scheduler.running_label ? walk.scheduler.running_label() : NULL;
    return walk.met_new_object;
}
