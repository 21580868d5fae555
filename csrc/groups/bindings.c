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
    for (size_t i = 0; i < bindings->width; i++) {
        if (is_needed(layout, bindings->cells[i])) {
            bindings->columns[bindings->count] = i;
            bindings->slots[bindings->count++] = &bindings->cells[i]->value;
        }
    }
    bool needs_map = is_needed(layout, bindings->row_map);
    bindings->has_extras = needs_map || is_needed(layout, bindings->key);
    bindings->extras_last = !needs_map && !script_may_store(layout, bindings->key);
}

bool bindings_meet_unusual(const Bindings *bindings, const Chunk *chunk) {
    bool meets = false;
    for (size_t i = 0; chunk->count > 0 && i < bindings->count; i++) {
        meets |= chunk->columns[bindings->columns[i]].has_unusual;
    }
    return meets;
}

void bindings_gather(const Bindings *bindings, const Chunk *chunk, const uint32_t *rows,
                     size_t count) {
    for (size_t i = 0; i < bindings->count; i++) {
        chunk_gather(chunk, bindings->columns[i], rows, count, bindings->gathered + i,
                     bindings->count);
    }
}

static bool bind_cells(const Bindings *bindings, const Chunk *chunk, size_t row) {
    for (size_t i = 0; i < bindings->width; i++) {
        Value value;
        if (bindings->cells[i] && !chunk_cell(chunk, bindings->vm, i, row, &value)) {
            return false;
        }
        if (bindings->cells[i]) {
            variable_set(bindings->vm, bindings->cells[i], value);
        }
    }
    return true;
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
bool bind_extras(const Bindings *bindings, const Chunk *chunk, size_t row) {
    Vm *vm = bindings->vm;
    return (!bindings->row_map || bind_cells(bindings, chunk, row)) &&
           (!bindings->key || vm_store(vm, bindings->key, key_value(vm, row_key(chunk, row)))) &&
           (!bindings->row_map || vm_store(vm, bindings->row_map, row_map_of(bindings)));
}

bool bind_row(const Bindings *bindings, const Chunk *chunk, size_t row) {
    return (bindings->row_map || bind_cells(bindings, chunk, row)) &&
           bind_extras(bindings, chunk, row);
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
