#include "job/batch.h"

#include "job/columns.h"

static Value view_of(Value string) {
    return string_view(string.bytes, size_of(string), is_ascii(string));
}

static Value borrow(Heap *heap, Value value) {
    return is_string(value) ? view_of(value) : value_copy(heap, value);
}

static bool read_batch(Source *source, Vm *vm, Record *records, size_t *count) {
    Batch *batch = (Batch *)source;
    size_t wanted = MIN(*count, batch_size(batch) - batch->given);
    for (*count = 0; *count < wanted; ++*count, batch->given++) {
        Record record = batch_record(batch, batch->given);
        OWNED Value key = borrow(vm->heap, record.key);
        Value value = is_absent(key) ? ABSENT : borrow(vm->heap, record.value);
        if (is_absent(value)) {
            return *count > 0 || (vm->heap->too_deep &&
                                  fail(vm, "a record is nested more than %d deep", MAX_NESTING));
        }
        records[*count] = (Record){take(&key), value};
    }
    return true;
}

// False unless the record is the block's next row, and has only scalars and strings.
static bool lend_row(ColumnBlock *block, Record record) {
    if (!is_long(record.key) || !is_list(record.value) || record.value.list->size != block->width) {
        return false;
    }
    block->first_key = block->count == 0 ? record.key.integer : block->first_key;
    bool is_plain = (uint64_t)record.key.integer - (uint64_t)block->first_key == block->count;
    for (size_t i = 0; i < block->width; i++) {
        Value cell = record.value.list->items[i];
        is_plain &= type_of(cell) <= TYPE_STRING;
        block->columns[i].room[block->count] = is_string(cell) ? view_of(cell) : cell;
    }
    return is_plain;
}

static bool read_batch_columns(Source *source, MAYBE_UNUSED Vm *vm, ColumnBlock *block) {
    Batch *batch = (Batch *)source;
    while (block->count < block->most && batch->given < batch_size(batch) &&
           lend_row(block, batch_record(batch, batch->given))) {
        block->count++;
        batch->given++;
    }
    for (SourceColumn *column = block->columns; column < block->columns + block->width; column++) {
        column->values = column->room;
        column->stride = 1;
    }
    return true;
}

bool batch_is_in_its_pages(const Batch *batch) {
    size_t size = batch->items->capacity * sizeof(Value);
    return !batch->heap.may_hold_more &&
           heap_unpooled_bytes(&batch->heap) == (size > batch->heap.pooled_limit ? size : 0);
}

static void free_batch(Source *source) {
    Batch *batch = (Batch *)source;
    bool is_abandoned = batch->items && batch_is_in_its_pages(batch);
    if (is_abandoned) {
        batch->items->size = 0;
    }
    release(object_value(batch->items));
    (is_abandoned ? heap_abandon : heap_finalize)(&batch->heap);
    free(batch);
}

Batch *batch_new(void) {
    Batch *batch = malloc(sizeof *batch);
    if (!batch) {
        return NULL;
    }
    *batch = (Batch){
        .source = {.read = read_batch, .free = free_batch, .read_columns = read_batch_columns}};
    heap_init(&batch->heap, true);
    if (!(batch->items = list_new(&batch->heap, 2).list)) {
        free_batch(&batch->source);
        return NULL;
    }
    return batch;
}

void batch_clear(Batch *batch) {
    while (batch->items->size > 0) {
        release(batch->items->items[--batch->items->size]);
    }
}

bool batch_add(Batch *batch, Value key, Value value) {
    List *items = batch->items;
    if (is_absent(key) || is_absent(value) || !list_reserve(items, items->size + 2)) {
        release(key);
        release(value);
        return false;
    }
    items->items[items->size++] = key;
    items->items[items->size++] = value;
    return true;
}
