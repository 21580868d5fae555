// An item's key is the hash of its page with the lowest bit first, its packed key, and its kind.
#include "state/shelf.h"

#include "groups/packed_rows.h"

typedef enum ItemKind { ITEM_GROUP, ITEM_ROW } ItemKind;

void shelf_finalize(Shelf *shelf) {
    sorter_free(shelf->sorter);
    buffer_free(&shelf->sort_key);
    buffer_free(&shelf->key);
    buffer_free(&shelf->variables);
    buffer_free(&shelf->bytes);
    *shelf = (Shelf){0};
}

static Text held_by(const Buffer *buffer) { return (Text){buffer->bytes, buffer->size}; }

// Reverses the bits within each byte.
static uint32_t mirrored(uint32_t word) {
    for (uint32_t width = 4, mask = 0x0F0F0F0F; width > 0; width /= 2, mask ^= mask << width) {
        word = (word & mask) << width | (word >> width & mask);
    }
    return word;
}

static bool add(Shelf *shelf, Vm *vm, Text packed_key, ItemKind kind, Text payload) {
    Buffer *key = &shelf->sort_key;
    key->size = 0;
    buffer_add(key, &(uint32_t){mirrored(page_hash(packed_key))}, sizeof(uint32_t));
    buffer_add(key, packed_key.bytes, packed_key.size);
    buffer_add_byte(key, (char)kind);
    shelf->group_count += kind == ITEM_GROUP;
    return !key->failed && sorter_add(vm, shelf->sorter, (Item){held_by(key), payload}) &&
           vm_pace(vm, 1);
}

bool item_is_row(Item item) { return item.key.bytes[item.key.size - 1] == ITEM_ROW; }
Text item_group(Item item) { return (Text){item.key.bytes, item.key.size - 1}; }

static bool add_group(Shelf *shelf, const Lifetimes *lifetimes, const Memory *memory,
                      Group *group) {
    Shard *shard = lifetimes->shard;
    shelf->bytes.size = 0;
    if (!pack_group_key(shard->vm, &shelf->key, &group->key) ||
        !saved_group_write(lifetimes, memory, group, held_by(&shelf->key), &shelf->variables,
                           &shelf->bytes)) {
        return false;
    }
    frame_drop(&shard->layout);
    shard->current = NULL;
    group->has_begun = false;
    return add(shelf, shard->vm, held_by(&shelf->key), ITEM_GROUP, held_by(&shelf->bytes));
}

bool shelf_add_groups(Shelf *shelf, const Lifetimes *lifetimes, const Memory *memory) {
    GroupTable *table = &lifetimes->shard->table;
    for (size_t i = 0; i < table->count; i++) {
        Group *group = group_at(table, i);
        if (group->has_begun && !add_group(shelf, lifetimes, memory, group)) {
            return false;
        }
    }
    group_table_clear(table);
    return true;
}

bool shelf_add_page(Shelf *shelf, Vm *vm, Text page) {
    bool ok = true;
    for (ByteReader reader = reader_over(page); ok && reader.at < reader.end;) {
        OWNED_SAVED_GROUP SavedGroup group = {0};
        ok = saved_group_read(vm, &reader, &group) &&
             add(shelf, vm, group.packed_key, ITEM_GROUP, group.bytes);
    }
    return ok;
}

bool shelf_add_row(Shelf *shelf, Vm *vm, const Chunk *chunk, size_t row, Provenance provenance) {
    shelf->bytes.size = 0;
    return pack_group_key(vm, &shelf->key, row_key(chunk, row)) &&
           pack_row(&shelf->bytes, chunk, row, provenance) &&
           add(shelf, vm, held_by(&shelf->key), ITEM_ROW, held_by(&shelf->bytes));
}

bool shelf_peek(Shelf *shelf, Vm *vm) {
    return is_item(shelf->next) || sorter_next(vm, shelf->sorter, &shelf->next);
}

bool shelf_take_page(Shelf *shelf, Vm *vm, size_t page_count, SavedPage *page) {
    for (; shelf_peek(shelf, vm); shelf->next = NO_ITEM) {
        Item item = shelf->next;
        size_t number = is_item(item) ? mirrored((uint32_t)load64(item.key.bytes)) : 0;
        number &= page_count - 1;
        if (!is_item(item) || (page->count > 0 && number != page->number)) {
            return !page->bytes.failed;
        }
        OWNED_SAVED_GROUP SavedGroup group = {0};
        ByteReader reader = reader_over(item.payload);
        if (!saved_group_read(vm, &reader, &group)) {
            break;
        }
        int64_t time = is_long(group.last) ? group.last.integer : INT64_MAX;
        page->earliest = page->count++ == 0 ? time : MIN(page->earliest, time);
        page->number = number;
        page->rank = __builtin_bswap32(mirrored((uint32_t)number));
        buffer_add(&page->bytes, item.payload.bytes, item.payload.size);
    }
    return false;
}
