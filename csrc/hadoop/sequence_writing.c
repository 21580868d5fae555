#include "hadoop/sequence.h"

static bool check_size(const SequencePacker *packer, size_t size) {
    return size <= MAX_RECORD_SIZE ||
           fail(packer->writables.vm, "a record takes more than the limit of 1 GiB");
}

static bool pack_as_record(SequencePacker *packer, Record record) {
    Buffer *out = &packer->parts[0];
    size_t header = out->size;
    buffer_add_big_endian(out, 0, 8);
    size_t start = out->size;
    bool ok = writable_encode(&packer->writables, &packer->key_class, record.key, out);
    size_t key_size = out->size - start;
    if (!ok || !writable_encode(&packer->writables, &packer->value_class, record.value, out)) {
        return false;
    }
    uint64_t sizes = __builtin_bswap64((out->size - start) << 32 | key_size);
    memcpy(out->bytes + header, &sizes, sizeof sizes);
    return check_size(packer, out->size - start);
}

static bool pack_with_size(SequencePacker *packer, const WritableClass *class, Value value,
                           Buffer *sizes, Buffer *contents) {
    size_t start = contents->size;
    if (!writable_encode(&packer->writables, class, value, contents)) {
        return false;
    }
    buffer_add_vlong(sizes, (int64_t)(contents->size - start));
    return !sizes->failed && check_size(packer, contents->size - start);
}

static bool pack_in_block(SequencePacker *packer, Record record) {
    Buffer *parts = packer->parts;
    return pack_with_size(packer, &packer->key_class, record.key, &parts[KEY_SIZES],
                          &parts[KEYS]) &&
           pack_with_size(packer, &packer->value_class, record.value, &parts[VALUE_SIZES],
                          &parts[VALUES]);
}

bool sequence_pack(SequencePacker *packer, Record record) {
    size_t before[BLOCK_PARTS];
    for (size_t i = 0; i < BLOCK_PARTS; i++) {
        before[i] = packer->parts[i].size;
    }
    bool ok = packer->in_blocks ? pack_in_block(packer, record) : pack_as_record(packer, record);
    for (size_t i = 0; !ok && i < BLOCK_PARTS; i++) {
        packer->parts[i].size = before[i];
    }
    return ok;
}
