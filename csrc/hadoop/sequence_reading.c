// Gives the records that are whole in the buffer, and reads more only when there is none, since
// reading ends the views of those already given. A split ends at the first sync marker past its
// end.
#include "hadoop/sequence.h"

enum {
    RECORD_HEADER = 2 * SIZE_BYTES,
    BLOCK_HEADER = (1 + BLOCK_PARTS) * SIZE_BYTES,
};

typedef struct Block {
    size_t records_left;
    ByteReader parts[BLOCK_PARTS];
} Block;

typedef struct SequenceRecords {
    ReadBuffer input;
    SequenceOptions options;
    WritableClass key_class, value_class;
    Block block;
    bool started, ended;
    char names[]; // what the options' texts point into
} SequenceRecords;

// Puts the place before the pending error, and returns false.
COLD static bool fail_here(const SequenceRecords *self, Vm *vm) {
    const Split *split = &self->input.split;
    OWNED Value cause = take(&vm->failure.message);
    return fail(vm, "%s offset %" PRId64 ": %.*s",
                split->decoded ? "in what is compressed from" : "at",
                split->decoded ? split->stream->origin : read_buffer_offset(&self->input),
                (int)size_of(cause), cause.bytes);
}

COLD static bool fail_as(const SequenceRecords *self, Vm *vm, const char *cause) {
    vm_record_error(vm, "%s", cause);
    return fail_here(self, vm);
}

// Makes sure of `size` bytes, and gives a reader of them.
static bool require(SequenceRecords *self, Vm *vm, size_t size, ByteReader *reader) {
    if (!read_buffer_fill(&self->input, vm, size)) {
        return false;
    }
    *reader = reader_over(read_buffer_unread(&self->input));
    return read_buffer_unread(&self->input).size >= size ||
           fail_as(self, vm, "the file is cut short");
}

static bool pass_sync(SequenceRecords *self, Vm *vm) {
    ByteReader reader;
    if (!require(self, vm, SIZE_BYTES + SYNC_SIZE, &reader)) {
        return false;
    }
    if (memcmp(reader.at + SIZE_BYTES, self->options.sync, SYNC_SIZE) != 0) {
        return fail_as(self, vm, "the sync marker is not the header's");
    }
    self->ended = read_buffer_offset(&self->input) >= self->input.split.end;
    self->input.used += SIZE_BYTES + SYNC_SIZE;
    return true;
}

static bool load_record(SequenceRecords *self, Vm *vm) {
    ByteReader reader;
    if (!require(self, vm, RECORD_HEADER, &reader)) {
        return false;
    }
    int64_t size = next_big_endian(&reader, SIZE_BYTES),
            key_size = next_big_endian(&reader, SIZE_BYTES);
    if (size == SYNC_ESCAPE) {
        return pass_sync(self, vm);
    }
    if (key_size < 0 || key_size > size || size > MAX_RECORD_SIZE) {
        return fail_as(self, vm, "a record's size is impossible, or over the limit of 1 GiB");
    }
    return require(self, vm, RECORD_HEADER + (size_t)size, &reader);
}

static bool load_block(SequenceRecords *self, Vm *vm) {
    ByteReader reader;
    size_t sizes[BLOCK_PARTS], total = BLOCK_HEADER;
    if (!require(self, vm, BLOCK_HEADER, &reader)) {
        return false;
    }
    size_t count = (uint32_t)next_big_endian(&reader, SIZE_BYTES);
    for (size_t i = 0; i < BLOCK_PARTS; i++) {
        total += sizes[i] = (uint32_t)next_big_endian(&reader, SIZE_BYTES);
    }
    if (!require(self, vm, total, &reader)) {
        return false;
    }
    next_bytes(&reader, BLOCK_HEADER);
    for (size_t i = 0; i < BLOCK_PARTS; i++) {
        self->block.parts[i] = reader_over((Text){next_bytes(&reader, sizes[i]), sizes[i]});
    }
    self->block.records_left = count;
    self->input.used += total;
    return true;
}

static bool block_is_spent(const Block *block) {
    for (size_t i = 0; i < BLOCK_PARTS; i++) {
        if (block->parts[i].at != block->parts[i].end) {
            return false;
        }
    }
    return block->records_left == 0;
}

// For when no record is whole in the buffer.
static bool load_more(SequenceRecords *self, Vm *vm) {
    if (!block_is_spent(&self->block)) {
        return fail_as(self, vm, "the sizes in a block do not match its contents");
    }
    if (!read_buffer_fill(&self->input, vm, 1)) {
        return false;
    }
    self->ended = read_buffer_unread(&self->input).size == 0;
    return self->ended || (self->options.in_blocks ? load_block(self, vm) : load_record(self, vm));
}

INLINE Value convert(const SequenceRecords *self, Vm *vm, const WritableClass *class, Text bytes) {
    const SequenceOptions *options = &self->options;
    if (options->form == AS_BINARY) {
        return bytes_new(vm->heap, bytes.bytes, bytes.size);
    }
    Writables writables = {vm, options->declarations, .strict = options->strict};
    OWNED Value value = writable_decode(&writables, class, bytes);
    return options->form == AS_VALUES || is_absent(value) ? take(&value)
                                                          : writable_to_string(vm, class, value);
}

typedef enum Attempt { GIVEN, NOT_WHOLE, FAILED } Attempt;

INLINE Attempt give(const SequenceRecords *self, Vm *vm, Text key_bytes, Text value_bytes,
                    Record *record) {
    OWNED Value key = convert(self, vm, &self->key_class, key_bytes);
    Value value = is_absent(key) ? ABSENT : convert(self, vm, &self->value_class, value_bytes);
    if (UNLIKELY(is_absent(value))) {
        return FAILED;
    }
    *record = (Record){take(&key), value};
    return GIVEN;
}

// These two move on only if they give a record.

static Attempt give_from_records(SequenceRecords *self, Vm *vm, Record *record) {
    ByteReader reader = reader_over(read_buffer_unread(&self->input));
    size_t size = (size_t)next_big_endian(&reader, SIZE_BYTES);
    size_t key_size = (size_t)next_big_endian(&reader, SIZE_BYTES);
    const char *bytes = next_bytes(&reader, size);
    if (UNLIKELY(reader.failed || key_size > size)) {
        return NOT_WHOLE;
    }
    Attempt attempt =
        give(self, vm, (Text){bytes, key_size}, (Text){bytes + key_size, size - key_size}, record);
    self->input.used += attempt == GIVEN ? RECORD_HEADER + size : 0;
    return attempt;
}

INLINE Text next_in_block(ByteReader *sizes, ByteReader *contents) {
    size_t size = (size_t)next_vlong(sizes);
    return (Text){sizes->failed ? NULL : next_bytes(contents, size), size};
}

static Attempt give_from_block(SequenceRecords *self, Vm *vm, Record *record) {
    Block block = self->block;
    if (UNLIKELY(block.records_left-- == 0)) {
        return NOT_WHOLE;
    }
    Text key = next_in_block(&block.parts[KEY_SIZES], &block.parts[KEYS]);
    Text value = next_in_block(&block.parts[VALUE_SIZES], &block.parts[VALUES]);
    Attempt attempt = key.bytes && value.bytes ? give(self, vm, key, value, record) : NOT_WHOLE;
    if (LIKELY(attempt == GIVEN)) {
        self->block = block;
    }
    return attempt;
}

// Bad input waits for the next call if there are records to give before it; nothing else does.
static bool give_records(SequenceRecords *self, Vm *vm, Record *records, size_t *count,
                         size_t most) {
    Attempt attempt = GIVEN;
    for (*count = 0; *count < most && attempt == GIVEN; *count += attempt == GIVEN) {
        attempt = self->options.in_blocks ? give_from_block(self, vm, &records[*count])
                                          : give_from_records(self, vm, &records[*count]);
    }
    if (attempt != FAILED) {
        return true;
    }
    if (vm->failure.signal != SIGNAL_ERROR) {
        for (size_t i = 0; i < *count; i++) {
            release(records[i].key);
            release(records[i].value);
        }
        return false;
    }
    if (*count == 0) {
        return fail_here(self, vm);
    }
    failure_clear(&vm->failure);
    return true;
}

// Bytes need no class, so they may be of a custom one that has not been declared.
static bool find_class(const SequenceOptions *options, Vm *vm, Text name, WritableClass *class) {
    Writables writables = {.vm = vm, .declarations = options->declarations};
    bool is_custom = !text_skip(&(Text){name.bytes, name.size}, HADOOP_IO);
    return (is_custom && options->form == AS_BINARY) || writable_class(&writables, name, class);
}

static bool start(SequenceRecords *self, Vm *vm) {
    const SequenceOptions *options = &self->options;
    return self->started = find_class(options, vm, options->key_class, &self->key_class) &&
                           find_class(options, vm, options->value_class, &self->value_class) &&
                           load_more(self, vm);
}

static bool read_sequence(Source *source, Vm *vm, Record *records, size_t *count) {
    SequenceRecords *self = (SequenceRecords *)source;
    size_t most = *count;
    bool ok = self->started || start(self, vm);
    for (*count = 0; ok && *count == 0 && !self->ended;) {
        ok = give_records(self, vm, records, count, most) && (*count > 0 || load_more(self, vm));
    }
    return ok;
}

Source *sequence_records_new(Split split, SequenceOptions options) {
    size_t size = options.key_class.size + options.value_class.size + options.declarations.size;
    SequenceRecords *self = reader_new(split, sizeof *self + size);
    if (!self) {
        return NULL;
    }
    Text *texts[] = {&options.key_class, &options.value_class, &options.declarations};
    for (size_t i = 0, at = 0; i < COUNT_OF(texts); at += texts[i++]->size) {
        texts[i]->bytes = memcpy(self->names + at, texts[i]->bytes, texts[i]->size);
    }
    self->input = (ReadBuffer){{.read = read_sequence, .free = read_buffer_free}, .split = split};
    self->options = options;
    return &self->input.source;
}
