#include "groups/bindings.h"

// The key's variable and the row map's come after those of the cells.
bool bindings_init(Bindings *bindings, Vm *vm, RowNames names) {
    size_t width = names.cells.list->size, key_width = names.key_columns.list->size;
    *bindings = (Bindings){.vm = vm,
                           .width = width,
                           .mapped = names.mapped,
                           .key_width = key_width,
                           .cells = calloc(width + 2, sizeof(Variable *)),
                           .columns = allocate(width, sizeof(size_t)),
                           .slots = allocate(width, sizeof(Value *)),
                           .gathered = allocate(width * GATHERED_ROWS, sizeof(Value)),
                           .of_key = allocate(key_width, sizeof(KeyBinding))};
    OWNED Value map_name = names.mapped ? string_from(vm->heap, "value") : NULL_VALUE;
    bool ok = bindings->cells && bindings->columns && bindings->slots && bindings->gathered &&
              bindings->of_key && !is_absent(map_name);
    for (size_t i = 0; ok && i < width + 2; i++) {
        Value name = i < width ? names.cells.list->items[i] : i == width ? names.key : map_name;
        ok = is_null(name) || (bindings->cells[i] = vm_variable(vm, name));
    }
    bindings->key = ok ? bindings->cells[width] : NULL;
    bindings->row_map = ok ? bindings->cells[width + 1] : NULL;
    return ok;
}

void bindings_finalize(const Bindings *bindings) {
    free(bindings->cells);
    free(bindings->columns);
    free(bindings->slots);
    free(bindings->gathered);
    free(bindings->of_key);
}

static bool is_needed(const FrameLayout *layout, const Variable *variable) {
    return variable &&
           (part_may_read(layout, PART_EACH, variable) || frame_carries(layout, variable));
}

void bindings_choose(Bindings *bindings, FrameLayout *layout, RowNames names) {
    for (size_t i = 0; i < bindings->key_width; i++) {
        Variable *variable = bindings->cells[names.key_columns.list->items[i].integer];
        if (frame_leave_out(layout, variable)) {
            bindings->of_key[bindings->of_key_count++] = (KeyBinding){variable, i};
        }
    }
    frame_leave_out(layout, bindings->key);
    size_t key_cell =
        bindings->key_width == 1 ? (size_t)names.key_columns.list->items[0].integer : 0;
    for (size_t i = 0; i < bindings->width; i++) {
        Variable *variable = bindings->cells[i];
        if (!is_needed(layout, variable)) {
            continue;
        }
        if (i > 0 && i == key_cell && !script_may_store(layout, variable)) {
            bindings->key_cell = i;
            bindings->key_slots[bindings->key_slot_count++] = &variable->value;
        } else {
            bindings->columns[bindings->count] = i;
            bindings->slots[bindings->count++] = &variable->value;
        }
    }
    bindings->is_map_needed = is_needed(layout, bindings->row_map);
    if ((bindings->is_key_needed = is_needed(layout, bindings->key))) {
        bindings->key_slots[bindings->key_slot_count++] = &bindings->key->value;
    }
}

bool bindings_are_plain(const Bindings *bindings, const Chunk *chunk) {
    if (chunk->count == 0) {
        return true;
    }
    bool are_plain = !bindings->is_map_needed &&
                     !(bindings->key_slot_count && chunk->numbering.has_packed) &&
                     (!bindings->key_cell || chunk->columns[bindings->key_cell].tag == CELL_IS_KEY);
    for (size_t i = 0; i < bindings->count; i++) {
        are_plain &= !chunk->columns[bindings->columns[i]].has_unusual;
    }
    return are_plain;
}

void bindings_gather(const Bindings *bindings, const Chunk *chunk, const uint32_t *rows,
                     size_t count) {
    for (size_t i = 0; i < bindings->count; i++) {
        chunk_gather(chunk, bindings->columns[i], rows, count, bindings->gathered + i,
                     bindings->count);
    }
}

static bool bind_cell(const Bindings *bindings, const Chunk *chunk, size_t column, size_t row) {
    Value value;
    bool ok = chunk_cell(chunk, bindings->vm, column, row, &value);
    if (ok) {
        variable_set(bindings->vm, bindings->cells[column], value);
    }
    return ok;
}

static bool bind_cells(const Bindings *bindings, const Chunk *chunk, size_t row) {
    bool ok = true;
    for (size_t i = 0; ok && i < bindings->width; i++) {
        ok = !bindings->cells[i] || bind_cell(bindings, chunk, i, row);
    }
    return ok;
}

static bool bind_group(const Bindings *bindings, const Chunk *chunk, size_t row) {
    Vm *vm = bindings->vm;
    return !bindings->key || vm_store(vm, bindings->key, key_value(vm, row_key(chunk, row)));
}

static Value row_map_of(const Bindings *bindings) {
    OWNED Value map = map_new_record(bindings->vm->heap, bindings->mapped);
    for (size_t i = 1; !is_absent(map) && i <= bindings->mapped; i++) {
        const Variable *column = bindings->cells[i];
        if (!map_append_inline(map.map, share(column->name), share(column->value))) {
            return ABSENT;
        }
    }
    return take(&map);
}

// The row map is made of the cells' variables.
bool bind_row(const Bindings *bindings, const Chunk *chunk, size_t row) {
    Vm *vm = bindings->vm;
    return bind_cells(bindings, chunk, row) && bind_group(bindings, chunk, row) &&
           (!bindings->row_map || vm_store(vm, bindings->row_map, row_map_of(bindings)));
}

bool bind_extras(const Bindings *bindings, const Chunk *chunk, size_t row) {
    if (!bindings->is_map_needed) {
        return (!bindings->key_cell || bind_cell(bindings, chunk, bindings->key_cell, row)) &&
               (!bindings->is_key_needed || bind_group(bindings, chunk, row));
    }
    for (size_t i = 0; i < bindings->width; i++) {
        if (is_absent(stored_cell(chunk, i, row))) {
            return false;
        }
    }
    return bind_row(bindings, chunk, row);
}

bool bind_key(const Bindings *bindings, const GroupKey *key) {
    Vm *vm = bindings->vm;
    if (!bindings->key && bindings->of_key_count == 0) {
        return true;
    }
    OWNED Value value = copy_if_view(vm->heap, key_value(vm, key));
    bool ok = !is_absent(value) && (!bindings->key || vm_store(vm, bindings->key, share(value)));
    for (size_t i = 0; ok && i < bindings->of_key_count; i++) {
        KeyBinding binding = bindings->of_key[i];
        ok = vm_store(vm, binding.variable,
                      share(bindings->key_width == 1 ? value : value.list->items[binding.place]));
    }
    return ok;
}
