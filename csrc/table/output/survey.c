// Notes what each place in a table holds, and leaves the choice of types to Python. A note is a
// LIST of the items below, and has a note for each member of its lists and maps.
#include "table/output/table.h"

#include "series/selection.h"

enum { TRAITS, FIRST_TYPE, COUNT, NULL_COUNT, MEMBERS, NOTE_SIZE };

// The traits are a TypeSet, and these.
#define INEXACT ((int64_t)1 << 32) // a LONG that no DOUBLE equals
#define LOCATED ((int64_t)1 << 33)
#define ELEVATED ((int64_t)1 << 34)
#define BUCKETIZED ((int64_t)1 << 35)

enum {
    MOST_POSITIONS = 32,  // a longer list is taken to hold items of one type
    MOST_NAMES = 1024,    // and a map with more keys, values of one type
    MAX_TABLE_DEPTH = 30, // Arrow reads 64 levels, and a map takes two
};

// Members go by position or name, and these two stand for all the others.
#define OTHER_ITEMS boolean_value(true)
#define OTHER_KEYS boolean_value(false)

static Value note_new(Heap *heap) {
    const Value items[NOTE_SIZE] = {long_value(0), long_value(TYPE_NULL), long_value(0),
                                    long_value(0), NULL_VALUE};
    return list_of(heap, items, NOTE_SIZE);
}

static Map *members_of(Vm *vm, Value *note) {
    if (!is_map(note[MEMBERS])) {
        note[MEMBERS] = map_new(vm->heap, 0);
    }
    return note[MEMBERS].map;
}

// NULL if memory runs out.
static Value *member_note(Map *members, Value name) {
    const Value *found = map_find_inline(members, name);
    if (found) {
        return found->list->items;
    }
    Value note = note_new(heap_of(members));
    return map_put(members, value_copy(heap_of(members), name), note) ? note.list->items : NULL;
}

INLINE void note_scalar(Value *note, Value value) {
    note[TRAITS].integer |= TYPE_BIT(type_of(value));
    note[COUNT].integer++;
    note[NULL_COUNT].integer += is_null(value);
    if (UNLIKELY(note[FIRST_TYPE].integer == TYPE_NULL)) {
        note[FIRST_TYPE].integer = type_of(value);
    }
    if (is_long(value) && !has_exact_double(value.integer)) {
        note[TRAITS].integer |= INEXACT;
    }
}

static bool note_series(Value *note, Map *members, const Series *series) {
    note[TRAITS].integer |= (series->locations ? LOCATED : 0) |
                            (series->elevations ? ELEVATED : 0) |
                            (series_is_bucketized(series) ? BUCKETIZED : 0);
    Value *values = member_note(members, OTHER_ITEMS);
    size_t count = series->types || series->type == TYPE_LONG ? series->size : series->size > 0;
    for (size_t i = 0; values && i < count; i++) {
        note_scalar(values, series_number(series, i));
    }
    return values;
}

static bool note_members(Vm *vm, Value *note, Value value, int depth);

INLINE bool note_value(Vm *vm, Value *note, Value value, int depth) {
    const TypeSet nested = TYPE_BIT(TYPE_LIST) | TYPE_BIT(TYPE_VLIST) | TYPE_BIT(TYPE_MAP) |
                           TYPE_BIT(TYPE_SET) | TYPE_BIT(TYPE_GTS) | TYPE_BIT(TYPE_ENCODER);
    if (!note) {
        return false;
    }
    note_scalar(note, value);
    return !has_type(value, nested) || note_members(vm, note, value, depth + 1);
}

// The members of a note that has seen only lists are in the order of their positions.
INLINE Value *position_note(Map *members, size_t position) {
    Value name = position < MOST_POSITIONS ? long_value((int64_t)position) : OTHER_ITEMS;
    const Entry *likely = position < members->used ? &members->entries[position] : NULL;
    return LIKELY(likely && likely->key.tag == name.tag && likely->key.integer == name.integer)
               ? likely->value.list->items
               : member_note(members, name);
}

INLINE bool note_list(Vm *vm, Map *members, const List *list, int depth) {
    Value *note = NULL;
    for (size_t i = 0; i < list->size; i++) {
        note = i <= MOST_POSITIONS ? position_note(members, i) : note;
        if (!note_value(vm, note, list->items[i], depth)) {
            return false;
        }
    }
    return true;
}

static bool note_entry(Vm *vm, Map *members, const Entry *entry, int depth) {
    if (is_string(entry->key) && (members->size < MOST_NAMES || map_find(members, entry->key))) {
        return note_value(vm, member_note(members, entry->key), entry->value, depth);
    }
    return note_value(vm, member_note(members, OTHER_KEYS), entry->key, depth) &&
           note_value(vm, member_note(members, OTHER_ITEMS), entry->value, depth);
}

static bool note_members(Vm *vm, Value *note, Value value, int depth) {
    if (depth > MAX_TABLE_DEPTH) {
        return fail(vm, "cannot take a value that holds itself or is nested over %d deep",
                    MAX_TABLE_DEPTH);
    }
    Map *members = members_of(vm, note);
    if (!members || !vm_may_descend(vm, depth)) {
        return false;
    }
    if (is_series(value)) {
        return note_series(note, members, value.series);
    }
    if (is_list(value)) {
        return note_list(vm, members, value.list, depth);
    }
    FOR_ENTRIES (entry, value.map) {
        if (!(is_map(value)
                  ? note_entry(vm, members, entry, depth)
                  : note_value(vm, member_note(members, OTHER_ITEMS), entry->key, depth))) {
            return false;
        }
    }
    return true;
}

INLINE bool note_cell(Table *table, Value cell, void *notes) {
    return note_value(table->vm, ((List *)notes)->items[table->column].list->items, cell, 0);
}

Value table_survey(Table *table) {
    OWNED Value notes = list_new(table->vm->heap, table->names->size);
    bool ok = !is_absent(notes);
    for (size_t i = 0; ok && i < table->names->size; i++) {
        ok = list_push(notes.list, note_new(table->vm->heap));
    }
    const Value *cells = table_lone_cells(table);
    if (ok && cells && are_alike_numbers(cells, batch_size(table->batch))) {
        Value *note = notes.list->items[0].list->items;
        note_scalar(note, cells[0]);
        note[COUNT].integer = (int64_t)batch_size(table->batch);
        return take(&notes);
    }
    return ok && table_visit(table, note_cell, notes.list) ? take(&notes) : ABSENT;
}
