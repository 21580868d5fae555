// Rows are looked up a block at a time, so that the misses of the cache overlap. The usual row then
// takes `advance`, from inside the compiled loop. Any other leaves that loop, for `take_row`.
#include "groups/shard.h"

// Starting

static Value wire(const Shard *shard, Part part, Value macro) {
    const GroupScript *script = &shard->script;
    Heap *heap = shard->vm->heap;
    if (script->adds && part == PART_EACH && !is_absent(macro)) {
        return wire_adds(heap, macro, script->adds);
    }
    if (!script->is_classic || is_absent(macro)) {
        return share(macro);
    }
    const Value *names = script->cell_names.list->items;
    Value load = load_function(), eval = function_named("EVAL");
    return part == PART_END ? macro_of(heap, (Value[]){boolean_value(true), macro, eval}, 3)
                            : macro_of(heap,
                                       (Value[]){names[0], load, names[1], load,
                                                 boolean_value(false), macro, eval},
                                       7);
}

static bool wire_shared_macros(Shard *shard) {
    Heap *heap = shard->vm->heap;
    shard->each = wire(shard, PART_EACH, shard->script.parts[PART_EACH]);
    shard->end = wire(shard, PART_END, shard->script.parts[PART_END]);
    return !is_absent(shard->each) && !is_absent(shard->end) &&
           !is_absent(shard->loop = row_loop_new(heap, shard->each));
}

static size_t cell_count(const Shard *shard) { return shard->script.cell_names.list->size; }

// The key's variable and the row map's come after those of the cells.
static bool find_variables(Shard *shard) {
    Vm *vm = shard->vm;
    const GroupScript *script = &shard->script;
    size_t count = cell_count(shard);
    shard->cells = calloc(count + 2, sizeof(Variable *));
    shard->bindings = allocate(count + script->key_columns.list->size, sizeof(Binding));
    OWNED Value map_name = script->mapped ? string_from(vm->heap, "value") : NULL_VALUE;
    bool ok = shard->cells && shard->bindings && !is_absent(map_name);
    for (size_t i = 0; ok && i < count + 2; i++) {
        Value name = i < count    ? script->cell_names.list->items[i]
                     : i == count ? script->key_name
                                  : map_name;
        ok = is_null(name) || (shard->cells[i] = vm_variable(vm, name));
    }
    shard->key = ok ? shard->cells[count] : NULL;
    shard->row_map = ok ? shard->cells[count + 1] : NULL;
    return ok;
}

static bool is_needed_by_each(const Shard *shard, const Variable *variable) {
    return variable && (part_may_read(&shard->layout, PART_EACH, variable) ||
                        frame_carries(&shard->layout, variable));
}

// What `end` can have from the key need not be carried.
static void choose_bindings(Shard *shard) {
    const List *columns = shard->script.key_columns.list;
    shard->key_bindings = shard->bindings + cell_count(shard);
    for (size_t i = 0; i < columns->size; i++) {
        Variable *variable = shard->cells[columns->items[i].integer];
        if (frame_leave_out(&shard->layout, variable)) {
            shard->key_bindings[shard->key_binding_count++] = (Binding){variable, i};
        }
    }
    frame_leave_out(&shard->layout, shard->key);
    for (size_t i = 0; i < cell_count(shard); i++) {
        if (is_needed_by_each(shard, shard->cells[i])) {
            shard->bindings[shard->binding_count++] = (Binding){shard->cells[i], i};
        }
    }
    shard->has_extras =
        is_needed_by_each(shard, shard->key) || is_needed_by_each(shard, shard->row_map);
}

static Value current_cell(Feed *feed, int64_t index) {
    const Shard *shard = (Shard *)feed;
    Value cell;
    if (index < 0 && shard->script.adds->is_by_position) {
        return long_value((int64_t)shard->position);
    }
    return row_cell(shard->vm, shard->failed_row, (size_t)(index + 1), &cell) ? cell : ABSENT;
}

bool shard_start(Shard *shard, Vm *vm, GroupScript script, Value *reason) {
    Value *held[] = {&script.parts[PART_BEGIN], &script.parts[PART_EACH], &script.parts[PART_END],
                     &script.cell_names,        &script.key_name,         &script.key_columns};
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        share(*held[i]);
    }
    shard->vm = vm;
    shard->script = script;
    shard->feed.row = script.adds ? &script.adds->row : NULL;
    shard->feed.cell = current_cell;
    bool is_known = is_macro(script.parts[PART_EACH]);
    if (!find_variables(shard) || (is_known && !wire_shared_macros(shard)) ||
        !(vm->heap->pinned = list_new(vm->heap, 0).list)) {
        return false;
    }
    Value parts[] = {script.parts[PART_BEGIN], shard->each, shard->end};
    if (!frame_layout_init(&shard->layout, vm, is_known ? parts : NULL,
                           (Given){shard->cells, cell_count(shard) + 2}, reason)) {
        return false;
    }
    choose_bindings(shard);
    shard->has_own_macros = !is_known || (script.is_copied && shard->layout.is_whole);
    group_table_init(&shard->table, frame_size(&shard->layout) + (shard->has_own_macros ? 2 : 0));
    scale_init(&shard->scale, vm);
    shard->most_bytes = shard->horizon = UINT64_MAX;
    return true;
}

void shard_finalize(Shard *shard) {
    GroupScript *script = &shard->script;
    Value held[] = {script->parts[PART_BEGIN],
                    script->parts[PART_EACH],
                    script->parts[PART_END],
                    script->cell_names,
                    script->key_name,
                    script->key_columns,
                    shard->each,
                    shard->end,
                    shard->loop};
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        release(held[i]);
    }
    group_table_finalize(&shard->table);
    frame_layout_finalize(&shard->layout);
    free(shard->cells);
    free(shard->bindings);
}

// Output

static bool note_output(Shard *shard) {
    Buffer *positions = &shard->output->positions;
    for (; shard->noted < shard->feed.output->size; shard->noted += 2) {
        buffer_add(positions, &shard->position, sizeof shard->position);
    }
    return !positions->failed;
}

static bool is_output_due(const Shard *shard) {
    return shard->noted > 0 &&
           (feed_is_full(&shard->feed) ||
            shard->vm->last_poll_time - shard->started > LONGEST_DELAY_NANOSECONDS);
}

static bool open_output(Shard *shard, Output *output) {
    shard->output = output;
    shard->feed.output = output->batch->items;
    shard->noted = shard->feed.output->size;
    shard->failed_row = NULL;
    shard->failed_group = NULL;
    shard->vm->feed = &shard->feed;
    scale_resume(&shard->scale);
    bool ok = vm_pace(shard->vm, 1);
    shard->started = shard->vm->last_poll_time;
    return ok;
}

static Outcome close_output(Shard *shard, bool ok, bool is_done) {
    Vm *vm = shard->vm;
    vm->feed = NULL;
    scale_update(&shard->scale);
    vm_drop(vm, vm_depth(vm));
    return !(note_output(shard) && ok) ? OUTCOME_SCRIPT_FAILED
           : is_done                   ? OUTCOME_EXHAUSTED
                                       : OUTCOME_MORE;
}

// Looking up

// GCC would drop a call of this, which it takes to have no effect.
INLINE void prefetch_groups(const Shard *shard, size_t count) {
    const GroupTable *table = &shard->table;
    const KeyedRow *row = shard->next;
    for (size_t i = 0; i < count && row != shard->last; i++, row = row_after(row)) {
        __builtin_prefetch(&table->slots[row->hash & table->mask]);
    }
    row = shard->next;
    for (size_t i = 0; i < count && row != shard->last; i++, row = row_after(row)) {
        uint32_t slot = table->slots[row->hash & table->mask];
        const char *group = slot ? (const char *)group_in(table, slot) : table->groups;
        __builtin_prefetch(group, 1);
        __builtin_prefetch(group + table->stride - 1, 1);
    }
}

static bool look_up_block(Shard *shard) {
    enum { CACHED_BYTES = 256 << 10 };
    GroupTable *table = &shard->table;
    ptrdiff_t current = shard->current ? (char *)shard->current - table->groups : -1;
    bool has_room = group_table_reserve(table, RECORDS_AT_A_TIME);
    shard->current = current < 0 ? NULL : (Group *)(table->groups + current);
    if (!has_room) {
        return false;
    }
    if (table->count * table->stride > CACHED_BYTES) {
        prefetch_groups(shard, RECORDS_AT_A_TIME);
    }
    Group **found = shard->block_next = shard->block_end = shard->block;
    for (const KeyedRow *row = shard->next;
         row != shard->last && found < shard->block + RECORDS_AT_A_TIME; row = row_after(row)) {
        __builtin_prefetch((const char *)row + 2048); // which another core wrote
        GroupKey place;
        const GroupKey *key = row_key(row, &place);
        uint32_t *slot = group_table_slot(table, key, row->hash);
        if (UNLIKELY(!*slot) &&
            !group_table_add(table, slot, key, row->hash, shard->base + row->position)) {
            return false;
        }
        *found++ = group_in(table, *slot);
    }
    shard->block_end = found;
    return true;
}

// Rows into variables

static Value row_map_of(const Shard *shard) {
    OWNED Value map = map_new_record(shard->vm->heap, shard->script.mapped);
    for (size_t i = 1; !is_absent(map) && i <= shard->script.mapped; i++) {
        const Variable *column = shard->cells[i];
        if (!map_append_inline(map.map, share(column->name), share(column->value))) {
            return ABSENT;
        }
    }
    return take(&map);
}

static bool bind_extras(const Shard *shard, const KeyedRow *row) {
    Vm *vm = shard->vm;
    GroupKey place;
    return (!shard->key || vm_store(vm, shard->key, key_value(vm, row_key(row, &place)))) &&
           (!shard->row_map || vm_store(vm, shard->row_map, row_map_of(shard)));
}

static bool bind_row(const Shard *shard, const KeyedRow *row) {
    for (size_t i = 0; i < cell_count(shard); i++) {
        Value value;
        if (shard->cells[i] && !row_cell(shard->vm, row, i, &value)) {
            return false;
        }
        if (shard->cells[i]) {
            variable_set(shard->vm, shard->cells[i], value);
        }
    }
    return bind_extras(shard, row);
}

static bool bind_key(const Shard *shard, const Group *group) {
    Vm *vm = shard->vm;
    if (!shard->key && shard->key_binding_count == 0) {
        return true;
    }
    OWNED Value key = copy_if_view(vm->heap, key_value(vm, &group->key));
    bool ok = !is_absent(key) && (!shard->key || vm_store(vm, shard->key, share(key)));
    for (size_t i = 0; ok && i < shard->key_binding_count; i++) {
        Binding binding = shard->key_bindings[i];
        bool is_whole_key = shard->script.key_columns.list->size == 1;
        ok = vm_store(vm, binding.variable,
                      share(is_whole_key ? key : key.list->items[binding.cell]));
    }
    return ok;
}

// The usual row

INLINE void pass_row(Shard *shard) {
    shard->failed_row = shard->next;
    shard->position = shard->base + shard->next->position;
    shard->next = row_after(shard->next);
    shard->block_next++;
}

INLINE bool take_usual_row(Shard *shard) {
    if (UNLIKELY(shard->feed.output->size != shard->noted) &&
        (!note_output(shard) || is_output_due(shard))) {
        return false;
    }
    if (UNLIKELY(shard->block_next == shard->block_end)) {
        return false;
    }
    Group *group = *shard->block_next;
    const KeyedRow *row = shard->next;
    if (UNLIKELY(!group->has_begun || row->is_unusual)) {
        return false;
    }
    if (group != shard->current) {
        if (UNLIKELY(!frame_may_switch(&shard->layout, group->frame))) {
            return false;
        }
        Value *from = shard->current->frame;
        shard->current = group;
        if (UNLIKELY(!frame_switch(&shard->layout, from, group->frame))) {
            return false;
        }
    }
    for (const Binding *binding = shard->bindings, *end = binding + shard->binding_count;
         binding < end; binding++) {
        assign(&binding->variable->value, plain_cell(row, &row->cells[binding->cell]));
    }
    if (UNLIKELY(shard->has_extras) && !(shard->row_map ? bind_row : bind_extras)(shard, row)) {
        failure_clear(&shard->vm->failure); // take_row will meet it again
        return false;
    }
    pass_row(shard);
    return true;
}

static bool refuse(MAYBE_UNUSED Feed *feed) { return false; }

static bool advance(Feed *feed) {
    Shard *shard = (Shard *)feed;
    if (LIKELY(take_usual_row(shard))) {
        feed->rows.next = 0;
        feed->rows.end = 1;
        return true;
    }
    feed->rows.advance = refuse;
    return false;
}

// Any row

bool shard_park(Shard *shard) {
    Group *group = shard->current;
    shard->current = NULL;
    if (group && shard->has_own_macros) {
        group->frame[frame_size(&shard->layout)] = take(&shard->each);
        group->frame[frame_size(&shard->layout) + 1] = take(&shard->end);
    }
    return !group || frame_save(&shard->layout, group->frame);
}

static bool enter(Shard *shard, Group *group) {
    if (group == shard->current) {
        return frame_check(&shard->layout);
    }
    if (!shard_park(shard)) {
        return false;
    }
    if (!group->has_begun) {
        return frame_start(&shard->layout);
    }
    shard->current = group;
    if (shard->has_own_macros) {
        assign(&shard->each, take(&group->frame[frame_size(&shard->layout)]));
        assign(&shard->end, take(&group->frame[frame_size(&shard->layout) + 1]));
    }
    return frame_load(&shard->layout, group->frame);
}

// STOP ends a part normally.
static bool call_part(const Shard *shard, Value part) {
    Vm *vm = shard->vm;
    bool ok =
        is_macro(part) ? vm_call(vm, part) : vm_eval(vm, part.list->items[1], part.list->items[0]);
    bool is_rowless = shard->feed.row && shard->failed_part != PART_EACH;
    return (ok || vm_catch_stop(vm)) && (!is_rowless || push(vm, END_OF_PART)) &&
           feed_emit_stack(vm);
}

static Value own_macro(const Shard *shard, Part part) {
    Vm *vm = shard->vm;
    Value given = shard->script.parts[part];
    OWNED Value macro = is_macro(given)
                            ? value_copy(vm->heap, given)
                            : vm_read_macro(vm, given.list->items[1], given.list->items[0]);
    return wire(shard, part, macro);
}

static bool take_own_macros(Shard *shard) {
    assign(&shard->each, own_macro(shard, PART_EACH));
    if (is_absent(shard->each)) {
        return false;
    }
    // A script that is called for both shares what its code holds.
    const List *wired = macro_statements(shard->each);
    assign(&shard->end, shard->script.is_classic
                            ? wire(shard, PART_END, wired->items[wired->size - 2])
                            : own_macro(shard, PART_END));
    return !is_absent(shard->end);
}

bool shard_enter(Shard *shard, Group *group) { return enter(shard, group); }

bool shard_adopt(Shard *shard, Group *group) {
    if (shard->has_own_macros && !take_own_macros(shard)) {
        return false;
    }
    group->has_begun = true;
    shard->current = group;
    return frame_check(&shard->layout);
}

// If it fails, the group's next record is its first.
static bool begin(Shard *shard, Group *group) {
    shard->failed_part = PART_BEGIN;
    if (!call_part(shard, shard->script.parts[PART_BEGIN]) || !shard_adopt(shard, group)) {
        frame_drop(&shard->layout);
        return false;
    }
    return true;
}

bool shard_exceeds(Shard *shard, size_t bytes) {
    return scale_exceeds(&shard->scale, shard->vm, &shard->table, bytes);
}

static bool require_room(Shard *shard, const Group *group, size_t more) {
    Vm *vm = shard->vm;
    scale_update(&shard->scale);
    if (LIKELY(more <= shard->most_bytes && !shard_exceeds(shard, shard->most_bytes))) {
        return true;
    }
    shard->failed_group = group;
    shard->failed_row = NULL;
    shard->horizon = MIN(shard->horizon, shard->position);
    shard->most_bytes = UINT64_MAX; // as the job ends here
    return fail(vm, "does not fit") || vm_classify(vm, "group_too_large", NULL_VALUE);
}

static bool end_group(Shard *shard, Group *group) {
    if (!group->has_begun) {
        return true;
    }
    shard->position = ENDS | group->first;
    shard->failed_part = PART_END;
    shard->failed_row = NULL;
    shard->failed_group = group;
    bool ok = enter(shard, group) && (shard->position >= shard->horizon ||
                                      (bind_key(shard, group) && call_part(shard, shard->end)));
    frame_drop(&shard->layout);
    shard->current = NULL;
    group->has_begun = false;
    return ok && note_output(shard);
}

static bool continues_group(const Shard *shard, const KeyedRow *row, const Group *group) {
    GroupKey place;
    return shard->is_numbered ? row->cells[0].integer != 0
                              : keys_equal(row_key(row, &place), &group->key);
}

// As look_up_block, for sorted rows. The table has one group at most.
static bool look_up_run(Shard *shard) {
    GroupTable *table = &shard->table;
    if (!group_table_reserve(table, table->count == 0)) {
        return false;
    }
    Group *group = group_at(table, 0);
    GroupKey place;
    const GroupKey *key = row_key(shard->next, &place);
    if (table->count > 0 && !require_room(shard, group, 0)) {
        return false;
    }
    if (table->count == 0 || !continues_group(shard, shard->next, group)) {
        if (table->count > 0 && !end_group(shard, group)) {
            return false;
        }
        group_table_clear(table);
        scale_reset(&shard->scale, shard->vm);
        if (!group_table_add(table, table->slots, key, 0, shard->base + shard->next->position)) {
            return false;
        }
    }
    shard->block_next = shard->block_end = shard->block;
    for (const KeyedRow *row = shard->next;
         row != shard->last && shard->block_end < shard->block + RECORDS_AT_A_TIME &&
         (row == shard->next || continues_group(shard, row, group));
         row = row_after(row)) {
        *shard->block_end++ = group;
    }
    return true;
}

// The cell is NULL for a group that had not begun.
static bool take_frame(Shard *shard, Group *group, const KeyedRow *row) {
    if (is_null(row->cells[0])) {
        return true;
    }
    Text packed = text_of(plain_cell(row, row->cells));
    group->has_begun = frame_unpack(&shard->layout, packed, group->frame, shard->table.width);
    return group->has_begun && require_room(shard, group, packed.size);
}

// Runs the script on a row, and on the usual ones that follow it.
static bool take_row(Shard *shard) {
    shard->failed_group = NULL;
    if (shard->block_next == shard->block_end &&
        !(shard->is_sorted ? look_up_run : look_up_block)(shard)) {
        return false;
    }
    Group *group = *shard->block_next;
    const KeyedRow *row = shard->next;
    pass_row(shard);
    if (row->is_frame) {
        return take_frame(shard, group, row);
    }
    shard->failed_group = group;
    shard->failed_part = PART_EACH;
    if (!enter(shard, group) || !bind_row(shard, row) ||
        (!group->has_begun && !(begin(shard, group) && bind_row(shard, row)))) {
        return false;
    }
    shard->failed_part = PART_EACH;
    if (shard->layout.is_whole) {
        return call_part(shard, shard->each);
    }
    shard->feed.rows = (Rows){.end = 1, .advance = advance};
    bool ok = vm_call(shard->vm, shard->loop);
    shard->failed_group = shard->current;
    return ok;
}

void shard_take_lane(Shard *shard, const Buffer *lane, uint64_t base) {
    shard->next = (const KeyedRow *)lane->bytes;
    shard->last = lane->size ? (const KeyedRow *)(lane->bytes + lane->size) : shard->next;
    shard->base = base;
    shard->block_next = shard->block_end = shard->block;
}

Outcome shard_run(Shard *shard, Output *output) {
    bool ok = open_output(shard, output);
    while (ok && shard->next != shard->last && !is_output_due(shard)) {
        ok = take_row(shard) && note_output(shard);
    }
    bool is_done = shard->next == shard->last;
    return close_output(shard, ok && (!is_done || vm_copy_out_views(shard->vm)), is_done);
}

Outcome shard_end_group(Shard *shard, Group *group, Output *output) {
    bool ok = open_output(shard, output) && end_group(shard, group);
    return close_output(shard, ok, !is_output_due(shard));
}

Outcome shard_end_groups(Shard *shard, Output *output) {
    GroupTable *table = &shard->table;
    bool ok = open_output(shard, output);
    while (ok && shard->ended < table->count && !is_output_due(shard)) {
        Group *group = group_at(table, shard->ended);
        ok = (!shard->is_sorted || require_room(shard, group, 0)) && end_group(shard, group);
        shard->ended += !group->has_begun;
    }
    bool is_done = ok && shard->ended == table->count;
    if (is_done) {
        group_table_clear(table);
        shard->ended = 0;
    }
    return close_output(shard, ok, is_done);
}
