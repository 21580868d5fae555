// How objects end: by their last release, or by a collection if they hold one another.
#include "value/children.h"

const char *type_name(Type type) {
#define X(name) #name,
    static const char *const names[] = {VALUE_TYPES(X)};
#undef X
    return names[type];
}

// `level` is how many containers are being freed, one inside another.
static void destroy_container(Heap *heap, Ring *container, int level);

// For code that may release more, which finds the level in the heap.
INLINE void finalize_native(Heap *heap, Native *native, int level) {
    uint8_t outer = heap->destroying;
    heap->destroying = (uint8_t)level;
    native->class->finalize(native);
    heap->destroying = outer;
}

static void free_cache(Heap *heap, Cache *cache, int level) {
    uint8_t outer = heap->destroying;
    heap->destroying = (uint8_t)level;
    cache->free(cache);
    heap->destroying = outer;
}

INLINE void destroy(Heap *heap, void *object, Type type, int level) {
    if (type >= TYPE_MAP) {
        destroy_container(heap, object, level);
        return;
    }
    if (type >= TYPE_GTS) {
        finalize_native(heap, object, level);
    }
    heap_free_class(heap, header_of(object), header_of(object)->size_class);
}

INLINE void release_children(Heap *heap, const Value *values, size_t count, int level) {
    enum { MOST_IN_THE_CACHE = 64 }; // a small container has most likely just been made
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(count > MOST_IN_THE_CACHE)) {
            prefetch_ahead(values, i, count);
        }
        if ((values[i].tag & TAG_COUNTED) && --header_of(values[i].object)->references == 0) {
            destroy(heap, values[i].object, type_of(values[i]), level);
        }
    }
}

// Past a few levels, containers wait in a queue, so that freeing a long chain does not recurse.
static void destroy_container(Heap *heap, Ring *container, int level) {
    enum { MOST_LEVELS = 8 };
    ring_remove(container);
    if (UNLIKELY(level == MOST_LEVELS)) {
        container->next = heap->dying;
        heap->dying = container;
        return;
    }
    Children children = children_of(container);
    release_children(heap, children.values, children.count, level + 1);
    Header *header = header_of(container);
    if (header->type == TYPE_LIST || header->type == TYPE_VLIST) {
        const List *list = (List *)container;
        if (!list_is_in_place(list)) {
            heap_free(heap, list->items - list->skipped,
                      (list->skipped + list->capacity) * sizeof(Value));
        }
    } else if (header->type == TYPE_MAP || header->type == TYPE_SET) {
        if (!((Map *)container)->is_in_place) {
            map_free_tables(heap, (Map *)container);
        }
    } else if (((Bundle *)container)->cache) {
        free_cache(heap, ((Bundle *)container)->cache, level + 1);
    }
    heap_free_class(heap, header, header->size_class);
}

COLD static void destroy_waiting(Heap *heap) {
    while (heap->dying && heap->destroying == 0) {
        Ring *container = heap->dying;
        heap->dying = container->next;
        ring_init(container);
        destroy_container(heap, container, 0);
    }
}

void object_destroy(void *object) {
    Header *header = header_of(object);
    Heap *heap = heap_of(object);
    if (header->type < TYPE_GTS) {
        heap_free_class(heap, header, header->size_class);
        return;
    }
    destroy(heap, object, header->type, heap->destroying);
    if (UNLIKELY(heap->dying)) {
        destroy_waiting(heap);
    }
}

static void ring_move_all(Ring *from, Ring *to) {
    if (from->next != from) {
        from->next->previous = to->previous;
        to->previous->next = from->next;
        from->previous->next = to;
        to->previous = from->previous;
        ring_init(from);
    }
}

bool copy_out_views(Heap *heap, Value *values, size_t count) {
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        if (values[i].tag & TAG_VIEW) {
            Value copy = view_copy(heap, values[i]);
            ok &= !is_absent(copy);
            values[i] = is_absent(copy) ? NULL_VALUE : copy;
        }
    }
    return ok;
}

bool heap_copy_out_views(Heap *heap) {
    bool ok = true;
    for (Ring *container = heap->young.next; container != &heap->young;
         container = container->next) {
        Children children = children_of(container);
        ok &= copy_out_views(heap, children.values, children.count);
    }
    ring_move_all(&heap->young, &heap->old);
    while (heap->pinned && heap->pinned->size > 0) {
        release(heap->pinned->items[--heap->pinned->size]);
    }
    heap->pinned_bytes = 0;
    return ok;
}

// Adds `change` to the count of a container once for each reference from a member of the ring.
static void count_inner_references(Ring *ring, int change) {
    for (Ring *container = ring->next; container != ring; container = container->next) {
        Children children = children_of(container);
        for (size_t i = 0; i < children.count; i++) {
            if (is_container(children.values[i])) {
                header_of(children.values[i].object)->references += (uint32_t)change;
            }
        }
    }
}

static void mark_reachable(Ring *container, Ring *reachable) {
    if (!header_of(container)->reachable) {
        header_of(container)->reachable = true;
        ring_remove(container);
        ring_add(reachable, container);
    }
}

// Moves out of `all` the containers that something outside it can reach.
static void separate_reachable(Ring *all, Ring *reachable) {
    count_inner_references(all, -1);
    for (Ring *container = all->next, *next; container != all; container = next) {
        next = container->next;
        if (header_of(container)->references > 0) {
            mark_reachable(container, reachable);
        }
    }
    for (Ring *container = reachable->next; container != reachable; container = container->next) {
        Children children = children_of(container);
        for (size_t i = 0; i < children.count; i++) {
            if (is_container(children.values[i])) {
                mark_reachable(children.values[i].object, reachable);
            }
        }
    }
    count_inner_references(all, 1);
    count_inner_references(reachable, 1);
    for (Ring *container = reachable->next; container != reachable; container = container->next) {
        header_of(container)->reachable = false;
    }
}

void heap_collect(Heap *heap) {
    Ring garbage;
    ring_init(&garbage);
    ring_move_all(&heap->old, &garbage);
    ring_move_all(&heap->young, &garbage);
    // Survivors count as young, since some may hold views.
    separate_reachable(&garbage, &heap->young);
    while (garbage.next != &garbage) {
        OWNED Value container = share(object_value(garbage.next));
        ring_remove(container.object);
        ring_add(&heap->old, container.object);
        Children children = children_of(container.object);
        for (size_t i = 0; i < children.count; i++) {
            release(take(&children.values[i]));
        }
    }
}
