// Digests and message authentication codes, by OpenSSL 3's EVP functions.
#include "library/bytes/linking.h"
#include "library/library.h"
#include "value/text.h"

// Its name in C, in WarpScript and in OpenSSL.
#define ALGORITHMS(X)                                                                              \
    X(MD5, "MD5", "MD5")                                                                           \
    X(RIPEMD160, "RIPEMD160", "RIPEMD160")                                                         \
    X(SHA1, "SHA1", "SHA1")                                                                        \
    X(SHA224, "SHA224", "SHA224")                                                                  \
    X(SHA256, "SHA256", "SHA256")                                                                  \
    X(SHA384, "SHA384", "SHA384")                                                                  \
    X(SHA512, "SHA512", "SHA512")                                                                  \
    X(SHA3_224, "SHA3.224", "SHA3-224")                                                            \
    X(SHA3_256, "SHA3.256", "SHA3-256")                                                            \
    X(SHA3_384, "SHA3.384", "SHA3-384")                                                            \
    X(SHA3_512, "SHA3.512", "SHA3-512")

typedef enum Algorithm {
#define X(id, name, standard_name) id,
    ALGORITHMS(X)
#undef X
        ALGORITHM_COUNT
} Algorithm;

static const char *const STANDARD_NAMES[] = {
#define X(id, name, standard_name) standard_name,
    ALGORITHMS(X)
#undef X
};

static struct {
    void *(*fetch)(void *library_context, const char *algorithm, const char *properties);
    void (*free_method)(void *method);
    void *(*new_context)(void);
    void (*free_context)(void *context);
    int (*start)(void *context, const void *method, const void *parameters);
    int (*update)(void *context, const void *bytes, size_t size);
    int (*finish)(void *context, void *digest, unsigned *size);
    void (*clear_errors)(void);
} evp;

typedef struct Digesters {
    Native native;
    void *methods[ALGORITHM_COUNT], *contexts[ALGORITHM_COUNT];
} Digesters;

static void free_digesters(Native *native) {
    const Digesters *digesters = (Digesters *)native;
    for (size_t i = 0; i < ALGORITHM_COUNT; i++) {
        evp.free_context(digesters->contexts[i]);
        evp.free_method(digesters->methods[i]);
    }
}

static Library openssl = {
    .name = "OpenSSL",
    .symbols = (const char *const[]){"EVP_MD_fetch", "EVP_MD_free", "EVP_MD_CTX_new",
                                     "EVP_MD_CTX_free", "EVP_DigestInit_ex2", "EVP_DigestUpdate",
                                     "EVP_DigestFinal_ex", "ERR_clear_error", NULL},
    .functions = &evp,
    .workspace_class = {.finalize = free_digesters},
    .workspace_size = sizeof(Digesters),
};

typedef struct Digest {
    char bytes[64];
    unsigned size;
} Digest;

static bool digest_directly(Digesters *digesters, Algorithm algorithm, Text head, Text tail,
                            Digest *digest) {
    void **method = &digesters->methods[algorithm], **context = &digesters->contexts[algorithm];
    // A script's digest guards nothing, so it need not be one that FIPS approves.
    *method = *method ? *method : evp.fetch(NULL, STANDARD_NAMES[algorithm], "-fips");
    *context = *context ? *context : evp.new_context();
    bool done = *method && *context && evp.start(*context, *method, NULL) &&
                evp.update(*context, head.bytes, head.size) &&
                evp.update(*context, tail.bytes, tail.size) &&
                evp.finish(*context, digest->bytes, &digest->size);
    if (!done) {
        evp.clear_errors(); // or the host would take them for its own
    }
    return done;
}

static bool digest_in_host(Vm *vm, Algorithm algorithm, Text head, Text tail, Digest *digest) {
    OWNED Value name = string_from(vm->heap, STANDARD_NAMES[algorithm]);
    OWNED Value first = bytes_new(vm->heap, head.bytes, head.size);
    OWNED Value second = bytes_new(vm->heap, tail.bytes, tail.size);
    OWNED Value answer = is_absent(name) || is_absent(first) || is_absent(second)
                             ? ABSENT
                             : vm_call_host(vm, "digest", (Value[]){name, first, second}, 3);
    if (is_absent(answer)) {
        return false;
    }
    digest->size = (unsigned)size_of(answer);
    memcpy(digest->bytes, answer.bytes, digest->size);
    return true;
}

static const Text NOTHING = {"", 0};

// Of two runs of bytes, one after the other.
static bool digest_of(Vm *vm, Algorithm algorithm, Text head, Text tail, Digest *digest) {
    void *digesters;
    return library_workspace(vm, &openssl, &digesters) &&
           ((digesters && digest_directly(digesters, algorithm, head, tail, digest)) ||
            digest_in_host(vm, algorithm, head, tail, digest));
}

FUNCTION_BODY(push_digest) {
    Digest digest;
    return digest_of(vm, *(const Algorithm *)form->data, text_of(args[0]), NOTHING, &digest) &&
           push(vm, bytes_new(vm->heap, digest.bytes, digest.size));
}

#define X(id, name, standard_name)                                                                 \
    static const Algorithm id##_DATA = id;                                                         \
    FAMILY_MEMBER(push_digest, &id##_DATA, name, "data:BYTES -> BYTES",                            \
                  "The " standard_name " digest.")
ALGORITHMS(X)
#undef X

enum { BLOCK_SIZE = 64, INNER_PAD = 0x36, OUTER_PAD = 0x5C };

static bool digest_after_key(Vm *vm, Algorithm algorithm, Text key, char pad, Text message,
                             Digest *digest) {
    char block[BLOCK_SIZE] = {0};
    memcpy(block, key.bytes, key.size);
    for (size_t i = 0; i < BLOCK_SIZE; i++) {
        block[i] ^= pad;
    }
    return digest_of(vm, algorithm, (Text){block, BLOCK_SIZE}, message, digest);
}

// As RFC 2104 defines it. OpenSSL's own takes longer to set up than a record does to digest.
FUNCTION_BODY(push_hmac) {
    Algorithm algorithm = *(const Algorithm *)form->data;
    Text key = text_of(args[1]);
    Digest short_key, inner, outer;
    if (key.size > BLOCK_SIZE) {
        if (!digest_of(vm, algorithm, key, NOTHING, &short_key)) {
            return false;
        }
        key = (Text){short_key.bytes, short_key.size};
    }
    return digest_after_key(vm, algorithm, key, INNER_PAD, text_of(args[0]), &inner) &&
           digest_after_key(vm, algorithm, key, OUTER_PAD, (Text){inner.bytes, inner.size},
                            &outer) &&
           push(vm, bytes_new(vm->heap, outer.bytes, outer.size));
}

FAMILY_MEMBER(push_hmac, &SHA1_DATA, "SHA1HMAC", "message:BYTES key:BYTES -> BYTES",
              "The HMAC of a message, with SHA-1.")
FAMILY_MEMBER(push_hmac, &SHA256_DATA, "SHA256HMAC", "message:BYTES key:BYTES -> BYTES",
              "The HMAC of a message, with SHA-256.")
