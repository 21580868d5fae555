#include "job/table_rows.h"

static Value cell_at(const ColumnBlock *block, size_t column, size_t row) {
    return column < block->width ? share(source_cell(&block->columns[column], row))
                                 : long_value(block->first_key + (int64_t)row);
}

// The key's index, -1, is past every column too.
static Value current_cell(Feed *feed, int64_t index) {
    return cell_at(&((TableRows *)feed)->block, (size_t)index, feed->rows.next - 1);
}

static bool refuse(MAYBE_UNUSED Feed *feed) { return false; }

static bool add_slot(TableRows *rows, Vm *vm, Value name, size_t column) {
    Variable *variable = is_absent(name) ? NULL : vm_variable(vm, name);
    if (variable) {
        rows->columns[rows->feed.rows.width] = column;
        rows->slots[rows->feed.rows.width++] = &variable->value;
    }
    return variable;
}

bool table_rows_start(TableRows *rows, Vm *vm, Value each, Value names, bool needs_key) {
    size_t width = names.list->size;
    bool ok = column_block_init(&rows->block, width) &&
              (rows->columns = allocate(width + 1, sizeof *rows->columns)) &&
              (rows->slots = allocate(width + 1, sizeof(Value *))) &&
              (rows->cells = allocate((width + 1) * rows->block.most, sizeof *rows->cells));
    rows->feed = (Feed){.rows = {.cells = rows->cells, .slots = rows->slots, .advance = refuse},
                        .cell = current_cell};
    for (size_t i = 0; ok && i < width; i++) {
        Value name = names.list->items[i];
        needs_key &= is_null(name) || !string_is(name, "key");
        ok = is_null(name) || add_slot(rows, vm, name, i);
    }
    OWNED Value key_name = string_from(vm->heap, "key");
    return ok && (!needs_key || add_slot(rows, vm, key_name, width)) &&
           !is_absent(rows->loop = row_loop_new(vm->heap, each));
}

void table_rows_finalize(TableRows *rows) {
    const RowFeed *feed = &rows->feed.rows;
    for (size_t i = feed->next * feed->width; i < rows->block.count * feed->width; i++) {
        release(rows->cells[i]);
    }
    release(take(&rows->loop));
    column_block_finalize(&rows->block);
    free(rows->columns);
    free(rows->slots);
    free(rows->cells);
}

static void spread_column(const ColumnBlock *block, size_t column, Value *cells, size_t stride) {
    const SourceColumn source = column < block->width ? block->columns[column] : (SourceColumn){0};
    bool is_uncounted = column < block->width && source.owned == 0;
    for (size_t row = 0, count = block->count; row < count; row++, cells += stride) {
        Value cell = is_uncounted ? source_cell(&source, row) : cell_at(block, column, row);
        cells->tag = cell.tag;
        cells->integer = cell.integer;
    }
}

bool table_rows_read(TableRows *rows, Vm *vm, Source *source) {
    if (table_rows_are_left(rows)) {
        return true;
    }
    RowFeed *feed = &rows->feed.rows;
    feed->next = 0;
    if (!column_block_read(&rows->block, vm, source)) {
        return false;
    }
    for (size_t i = 0; i < feed->width; i++) {
        spread_column(&rows->block, rows->columns[i], rows->cells + i, feed->width);
    }
    return true;
}

bool table_rows_run(TableRows *rows, Vm *vm) {
    rows->feed.rows.end = rows->block.count;
    return vm_call(vm, rows->loop);
}

Record table_rows_latest(const TableRows *rows, Heap *heap) {
    const ColumnBlock *block = &rows->block;
    size_t row = rows->feed.rows.next - 1;
    OWNED Value cells = list_new(heap, block->width);
    bool ok = !is_absent(cells);
    for (size_t i = 0; ok && i < block->width; i++) {
        ok = list_push(cells.list, cell_at(block, i, row));
    }
    return (Record){cell_at(block, block->width, row), ok ? take(&cells) : ABSENT};
}
