#include "groups/router.h"

// Enough that handing over a chunk costs little, and little enough to stay in the cache.
enum { FULL_CHUNK_BYTES = 4 << 20 };

static const size_t NO_CELL = SIZE_MAX;

static size_t count_of(Value list) { return list.list->size; }

bool router_start(Router *router, Task *task, Vm *vm, Route route, Value *reason) {
    size_t stored = count_of(route.stored), keys = count_of(route.key_columns);
    *router = (Router){
        .task = task,
        .route = {route.width, share(route.key_columns), share(route.code), share(route.stored)},
        .cell_count = 1 + (route.width < 0 ? 1 : (size_t)route.width) + stored,
        .stored = allocate(stored, sizeof(Variable *)),
    };
    router->cells = calloc(router->cell_count + keys + stored, sizeof(Value));
    if (!router->cells || !router->stored || !task_start(task, vm, NULL_VALUE)) {
        return false;
    }
    router->key_values = router->cells + router->cell_count;
    router->unset = router->key_values + keys;
    for (size_t i = 0; i < stored; i++) {
        if (!(router->stored[i] = vm_variable(vm, route.stored.list->items[i]))) {
            return false;
        }
        router->unset[i] = share(router->stored[i]->value);
    }
    if (route.width >= 0 && is_null(route.code) && stored == 0 &&
        !column_block_init(&router->block, (size_t)route.width)) {
        return false;
    }
    *reason = NULL_VALUE;
    OWNED Value nothing = macro_of(vm->heap, NULL, 0);
    return is_null(route.code) ||
           (!is_absent(nothing) &&
            frame_layout_init(&router->layout, vm, (Value[]){route.code, nothing, nothing},
                              (Given){0}, reason));
}

void router_finalize(Router *router) {
    for (size_t i = 0; router->unset && i < count_of(router->route.stored); i++) {
        release(router->unset[i]);
    }
    release(router->route.key_columns);
    release(router->route.code);
    release(router->route.stored);
    frame_layout_finalize(&router->layout);
    free(router->stored);
    free(router->cells);
    buffer_free(&router->packed_key);
    column_block_finalize(&router->block);
    buffer_free(&router->entry_keys);
}

// A record at a time

static bool is_row(const Router *router, Value value) {
    return is_list(value) && value.list->size == router->route.width;
}

static bool gather_cells(Router *router, const Record *record) {
    Value *cell = router->cells;
    *cell++ = record->key;
    if (router->route.width < 0) {
        *cell++ = record->value;
    } else if (is_row(router, record->value)) {
        memcpy(cell, record->value.list->items, count_of(record->value) * sizeof *cell);
        cell += router->route.width;
    } else {
        return fail(router->task->vm, "the record is not a row of the table");
    }
    for (size_t i = 0; i < count_of(router->route.stored); i++) {
        *cell++ = router->stored[i]->value;
    }
    return true;
}

static void gather_columns(const Router *router, const List *columns, Value *values) {
    for (size_t i = 0; i < columns->size; i++) {
        Value column = columns->items[i], row = router->cells[1];
        const Value *found = is_long(column) ? &router->cells[1 + column.integer]
                             : is_map(row)   ? map_find(row.map, column)
                                             : NULL;
        values[i] = found ? *found : NULL_VALUE;
    }
}

// Leaves the key on the stack, or nothing if STOP has dropped the record.
static bool run_code(Router *router, const Record *record) {
    Vm *vm = router->task->vm;
    for (size_t i = 0; !router->layout.is_whole && i < count_of(router->route.stored); i++) {
        assign(&router->stored[i]->value, share(router->unset[i]));
    }
    if (!(frame_start(&router->layout) && push(vm, share(record->key)) &&
          push(vm, share(record->value)) && push_boolean(vm, false))) {
        return false;
    }
    bool has_returned = vm_call(vm, router->route.code);
    if (!has_returned && !vm_catch_stop(vm)) {
        return false;
    }
    return vm_depth(vm) == 1 || (vm_depth(vm) == 0 && !has_returned) ||
           fail(vm, "group must leave one value, the key, but it left %zu", vm_depth(vm));
}

// Whether a key gives back just that value: equal decimals, or NaNs, may be told apart.
INLINE bool is_kept_by_key(Value value) {
    return is_string(value) || (type_of(value) <= TYPE_LONG && !is_absent(value));
}

static bool number_key(Router *router, Chunk *chunk, const Value *values, size_t count,
                       uint32_t *number) {
    GroupKey key;
    return key_from_values(router->task->vm, &key, values, count, &router->packed_key) &&
           chunk_number_key(chunk, &key, number);
}

// `key_cell` is the one that the key was made of, or else NO_CELL.
static bool add_row(Router *router, Chunk *chunk, const Value *key, size_t count, size_t key_cell) {
    bool ok = chunk_reserve(chunk, router->cell_count, 1) &&
              number_key(router, chunk, key, count, &chunk->key_numbers[chunk->count]);
    for (size_t i = 0; ok && i < router->cell_count; i++) {
        const Value *cell = &router->cells[i];
        ok = i == key_cell && is_kept_by_key(*cell) ? chunk_put_keys(chunk, i, 1)
             : i == 0 && is_long(*cell)             ? chunk_put_numbers(chunk, i, cell->integer, 1)
                                                    : chunk_put(chunk, router->task->vm, i, *cell);
    }
    chunk->count += ok;
    return ok;
}

static bool route_by_code(Router *router, Chunk *chunk, const Record *record) {
    Vm *vm = router->task->vm;
    bool ok = run_code(router, record) &&
              (vm_depth(vm) == 0 ||
               (gather_cells(router, record) && add_row(router, chunk, vm->base, 1, NO_CELL)));
    vm_drop(vm, vm_depth(vm));
    return ok;
}

static bool route_by_columns(Router *router, Chunk *chunk, const Record *record) {
    const List *columns = router->route.key_columns.list;
    if (!gather_cells(router, record)) {
        return false;
    }
    gather_columns(router, columns, router->key_values);
    bool is_one_cell = columns->size == 1 && is_long(columns->items[0]);
    return add_row(router, chunk, router->key_values, columns->size,
                   is_one_cell ? 1 + (size_t)columns->items[0].integer : NO_CELL);
}

static bool route_records(Router *router, Chunk *chunk) {
    Task *task = router->task;
    bool ok = true;
    while (ok && task_has_records_left(task)) {
        const Record *record = task->feed.next++;
        ok = is_null(router->route.code) ? route_by_columns(router, chunk, record)
                                         : route_by_code(router, chunk, record);
    }
    task->failed = ok ? NULL : task->feed.next - 1;
    return ok;
}

// A column at a time

// These set the key numbers of a block's rows. `*are_kept` is cleared unless is_kept_by_key holds
// for all.

static bool number_by_dictionary(Router *router, Chunk *chunk, const SourceColumn *column) {
    Buffer *known = &router->entry_keys;
    size_t size = column->dictionary_size * sizeof(uint32_t);
    if (known->size == 0) {
        if (!buffer_room(known, size)) {
            return false;
        }
        memset(known->bytes, 0xFF, known->size = size);
    }
    uint32_t *entry_keys = (uint32_t *)known->bytes, *numbers = chunk->key_numbers + chunk->count;
    const uint32_t *indices = column->indices;
    for (size_t i = 0, count = router->block.count; i < count; i++) {
        uint32_t *number = &entry_keys[indices[i]];
        if (UNLIKELY(*number == UINT32_MAX) &&
            !number_key(router, chunk, &column->values[indices[i]], 1, number)) {
            return false;
        }
        numbers[i] = *number;
    }
    return true;
}

// Makes the keys of cells for as long as they are LONGs or short strings, and returns how many.
static size_t make_short_keys(const SourceColumn *column, size_t first, size_t count,
                              GroupKey *keys) {
    if (column->payloads) {
        for (size_t i = 0; column->tag == TYPE_LONG && i < count; i++) {
            key_from_scalar(&keys[i], long_value(source_cell(column, first + i).integer));
        }
        return column->tag == TYPE_LONG ? count : 0;
    }
    size_t made = 0, stride = column->stride;
    for (const Value *cell = column->values + first * stride; made < count; cell += stride) {
        if (LIKELY(is_string(*cell) && size_of(*cell) <= SHORT_KEY_SIZE)) {
            key_from_text(&keys[made++], text_of(*cell), 0);
        } else if (is_long(*cell)) {
            key_from_scalar(&keys[made++], long_value(cell->integer));
        } else {
            break;
        }
    }
    return made;
}

static bool number_by_column(Router *router, Chunk *chunk, const SourceColumn *column,
                             bool *are_kept) {
    uint32_t *numbers = chunk->key_numbers + chunk->count;
    bool ok = true;
    for (size_t row = 0, count = router->block.count; ok && row < count;) {
        GroupKey keys[KEYS_AT_A_TIME];
        size_t made = make_short_keys(column, row, MIN(count - row, KEYS_AT_A_TIME), keys);
        if (made > 0) {
            ok = chunk_number_short_keys(chunk, keys, made, &numbers[row]);
            row += made;
        } else {
            Value cell = source_cell(column, row);
            *are_kept &= is_kept_by_key(cell);
            ok = number_key(router, chunk, &cell, 1, &numbers[row++]);
        }
    }
    return ok;
}

static bool number_by_columns(Router *router, Chunk *chunk, bool *are_kept) {
    const List *places = router->route.key_columns.list;
    const SourceColumn *columns = router->block.columns;
    if (places->size == 1) {
        const SourceColumn *column = &columns[places->items[0].integer];
        return column->indices ? number_by_dictionary(router, chunk, column)
                               : number_by_column(router, chunk, column, are_kept);
    }
    bool ok = true;
    for (size_t row = 0; ok && row < router->block.count; row++) {
        for (size_t i = 0; i < places->size; i++) {
            router->key_values[i] = source_cell(&columns[places->items[i].integer], row);
        }
        ok = number_key(router, chunk, router->key_values, places->size,
                        &chunk->key_numbers[chunk->count + row]);
    }
    *are_kept = false;
    return ok;
}

static bool route_block(Router *router, Chunk *chunk) {
    const ColumnBlock *block = &router->block;
    bool are_kept = true;
    bool ok = chunk_reserve(chunk, router->cell_count, block->count) &&
              number_by_columns(router, chunk, &are_kept) &&
              chunk_put_numbers(chunk, 0, block->first_key, block->count);
    for (size_t i = 0; ok && i < block->width; i++) {
        ok = are_kept && (int64_t)i == router->route.key_columns.list->items[0].integer
                 ? chunk_put_keys(chunk, 1 + i, block->count)
                 : chunk_put_column(chunk, router->task->vm, 1 + i, &block->columns[i],
                                    block->count);
    }
    chunk->count += ok ? block->count : 0;
    return ok;
}

// Either way

static Outcome route_some(Router *router, Source *source, Chunk *chunk) {
    Task *task = router->task;
    ColumnBlock *block = &router->block;
    if (block->columns && !task_has_records_left(task)) {
        bool ok = column_block_read(block, task->vm, source);
        if (!ok || block->count > 0) {
            ok = ok && route_block(router, chunk) && vm_pace(task->vm, block->count);
            column_block_clear(block);
            return ok ? OUTCOME_MORE : OUTCOME_SOURCE_FAILED;
        }
    }
    return !task_read(task, source) || !vm_pace(task->vm, task->count) ? OUTCOME_SOURCE_FAILED
           : task->count == 0                                          ? OUTCOME_EXHAUSTED
           : route_records(router, chunk)                              ? OUTCOME_MORE
                                                                       : OUTCOME_SCRIPT_FAILED;
}

Outcome router_run(Router *router, Source *source, Chunk *chunk) {
    Vm *vm = router->task->vm;
    router->task->failed = NULL;
    router->entry_keys.size = 0;
    if (!vm_poll(vm)) {
        return OUTCOME_SOURCE_FAILED;
    }
    int64_t started = vm->last_poll_time;
    Outcome outcome;
    do {
        outcome = route_some(router, source, chunk);
    } while (outcome == OUTCOME_MORE && !source->may_wait && chunk_size(chunk) < FULL_CHUNK_BYTES &&
             vm->last_poll_time - started < LONGEST_DELAY_NANOSECONDS);
    return chunk_seal(chunk) ? outcome : OUTCOME_SOURCE_FAILED;
}
