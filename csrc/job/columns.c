#include "job/columns.h"

enum { MOST_CELLS = 1 << 14 };

bool column_block_init(ColumnBlock *block, size_t width) {
    block->most = MIN(MOST_CELLS / (width + 1) + 1, (size_t)MOST_BLOCK_ROWS);
    block->columns = calloc(width + 1, sizeof *block->columns);
    block->rooms = allocate(width * block->most, sizeof *block->rooms);
    block->width = block->columns ? width : 0;
    return block->columns && block->rooms;
}

void column_block_finalize(ColumnBlock *block) {
    column_block_clear(block);
    free(block->columns);
    free(block->rooms);
}

bool column_block_read(ColumnBlock *block, Vm *vm, Source *source) {
    column_block_clear(block);
    for (size_t i = 0; i < block->width; i++) {
        block->columns[i] = (SourceColumn){.room = block->rooms + i * block->most};
    }
    return !source->read_columns || source->read_columns(source, vm, block);
}

void column_block_clear(ColumnBlock *block) {
    for (SourceColumn *column = block->columns; column < block->columns + block->width; column++) {
        while (column->owned > 0) {
            release(column->room[--column->owned]);
        }
    }
    block->count = 0;
}
