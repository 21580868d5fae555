// Rows are sorted by their first column, and then those that tie by the next. Cells of one plain
// type are ranked as they are, and any others by their sort keys.
#include "groups/row_order.h"

#include "shuffle/sorter.h"
#include "value/scratch.h"
#include "value/sort.h"

bool order_value(Vm *vm, const Chunk *chunk, size_t row, Value column, Value *value) {
    if (is_long(column)) {
        return chunk_cell(chunk, vm, (size_t)column.integer, row, value);
    }
    OWNED Value cell = ABSENT;
    bool ok = chunk_cell(chunk, vm, 1, row, &cell);
    const Value *found = ok && is_map(cell) ? map_find(cell.map, column) : NULL;
    *value = found ? share(*found) : NULL_VALUE;
    return ok;
}

bool add_order_key(Vm *vm, Buffer *key, Value value) {
    if (buffer_add_sort_key(vm, key, value)) {
        return true;
    }
    const char *code = vm->failure.code;
    OWNED Value message = share(vm->failure.message);
    return code && (fail(vm, "a column of order_by= %.*s", SHOWN(message)) ||
                    vm_classify(vm, code, NULL_VALUE));
}

typedef struct Sorting {
    Vm *vm;
    Heap *heap; // for sort keys
    const Chunk *chunk;
    const size_t *column, *end; // the one to sort by now, and those for its ties
} Sorting;

static bool sort_by(Sorting sorting, uint32_t *rows, size_t count);

static bool sort_ties(Sorting sorting, uint32_t *rows, size_t count) {
    sorting.column++;
    return sort_by(sorting, rows, count);
}

static bool is_last(Sorting sorting) { return sorting.column + 1 == sorting.end; }

// Leaves the ranks as they are.
static bool rearrange(uint32_t *rows, const uint32_t *ranks, size_t count) {
    SCRATCH_ARRAY(uint32_t, before, count);
    if (!before) {
        return false;
    }
    memcpy(before, rows, count * sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        rows[i] = before[ranks[i]];
    }
    return true;
}

// The cells all have that type: BOOLEAN, LONG or DOUBLE.
static bool sort_scalars(Sorting sorting, Type type, uint32_t *rows, size_t count) {
    SCRATCH_ARRAY(int64_t, keys, count);
    SCRATCH_ARRAY(uint32_t, ranks, count);
    if (!keys || !ranks) {
        return false;
    }
    const int64_t *payloads = sorting.chunk->columns[*sorting.column].payloads;
    bool is_sorted = true;
    int64_t latest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        Value cell = {.integer = payloads[rows[i]]};
        keys[i] = type == TYPE_DOUBLE ? double_sort_key(cell.real + 0.0) // which has no -0.0
                                      : cell.integer;
        is_sorted &= latest <= keys[i];
        latest = keys[i];
    }
    bool ok = is_sorted || (rank_keys(sorting.vm->heap, keys, count, false, ranks) &&
                            rearrange(rows, ranks, count));
    for (size_t start = 0, end = 1; ok && !is_last(sorting) && start < count; start = end++) {
        int64_t key = keys[is_sorted ? start : ranks[start]];
        while (end < count && keys[is_sorted ? end : ranks[end]] == key) {
            end++;
        }
        ok = sort_ties(sorting, rows + start, end - start);
    }
    return ok;
}

INLINE Value bytes_view(Text text) {
    return (Value){.tag = TYPE_BYTES | TAG_VIEW | text.size << 32, .bytes = text.bytes};
}

// There is a key of BYTES for each row.
static bool sort_bytes(Sorting sorting, const Value *keys, uint32_t *rows, size_t count) {
    SCRATCH_ARRAY(uint32_t, ranks, count);
    bool ok = ranks && rank_scalars(sorting.vm->heap, keys, count, ranks) &&
              rearrange(rows, ranks, count);
    for (size_t start = 0, end = 1; ok && !is_last(sorting) && start < count; start = end++) {
        Text key = text_of(keys[ranks[start]]);
        while (end < count && text_equal(text_of(keys[ranks[end]]), key)) {
            end++;
        }
        ok = sort_ties(sorting, rows + start, end - start);
    }
    return ok;
}

// The bytes of UTF-8 are in the order of its code points.
static bool sort_strings(Sorting sorting, uint32_t *rows, size_t count) {
    SCRATCH_ARRAY(Value, keys, count);
    for (size_t i = 0; keys && i < count; i++) {
        keys[i] = bytes_view(text_of(stored_cell(sorting.chunk, *sorting.column, rows[i])));
    }
    return keys && sort_bytes(sorting, keys, rows, count);
}

// The keys together may be more than a Buffer can hold, so each is a value of its own.
static bool sort_any(Sorting sorting, uint32_t *rows, size_t count) {
    Vm *vm = sorting.vm;
    OWNED Value keys = list_new(sorting.heap, count);
    LOCAL_BUFFER(key);
    bool ok = !is_absent(keys);
    for (size_t i = 0; ok && i < count; i++) {
        OWNED Value cell = ABSENT;
        key.size = 0;
        ok = chunk_cell(sorting.chunk, vm, *sorting.column, rows[i], &cell) &&
             add_order_key(vm, &key, cell) &&
             list_push_fresh(keys.list, buffer_bytes(sorting.heap, &key)) && vm_pace(vm, 1);
    }
    return ok && sort_bytes(sorting, keys.list->items, rows, count);
}

// Their stored cells all have that type, or else it is TYPE_ABSENT.
static bool sort_alike(Sorting sorting, Type type, uint32_t *rows, size_t count) {
    switch (type) {
    case TYPE_NULL:
        return sort_ties(sorting, rows, count);
    case TYPE_BOOLEAN:
    case TYPE_LONG:
    case TYPE_DOUBLE:
        return sort_scalars(sorting, type, rows, count);
    case TYPE_STRING:
        return sort_strings(sorting, rows, count);
    default:
        return sort_any(sorting, rows, count);
    }
}

// NULLs go first, which mostly leaves cells of one type.
static bool sort_unlike(Sorting sorting, uint32_t *rows, size_t count) {
    const uint64_t *tags = sorting.chunk->columns[*sorting.column].tags;
    size_t first = count; // of those that are not NULL
    uint64_t types = 0;
    {
        SCRATCH_ARRAY(uint32_t, nulls, count);
        if (!nulls) {
            return false;
        }
        for (size_t i = count, null = count; i-- > 0;) {
            Type type = type_of((Value){.tag = tags[rows[i]]});
            *(type == TYPE_NULL ? &nulls[--null] : &rows[--first]) = rows[i];
            types |= (uint64_t)(type != TYPE_NULL) << type;
        }
        memcpy(rows, nulls + count - first, first * sizeof *rows);
    }
    Type type = __builtin_popcountll(types) == 1 ? (Type)__builtin_ctzll(types) : TYPE_ABSENT;
    return sort_ties(sorting, rows, first) &&
           (count - first < 2 || sort_alike(sorting, type, rows + first, count - first));
}

static bool sort_by(Sorting sorting, uint32_t *rows, size_t count) {
    if (count < 2 || sorting.column == sorting.end) {
        return true;
    }
    uint64_t tag = sorting.chunk->columns[*sorting.column].tag;
    return tag == CELLS_DIFFER ? sort_unlike(sorting, rows, count)
                               : sort_alike(sorting, type_of((Value){.tag = tag}), rows, count);
}

bool sort_rows(Vm *vm, Heap *heap, const Chunk *chunk, const size_t *columns, size_t column_count,
               uint32_t *rows, size_t count) {
    return sort_by((Sorting){vm, heap, chunk, columns, columns + column_count}, rows, count);
}
