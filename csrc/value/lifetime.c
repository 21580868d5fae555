// How objects end: by their last release, or by a collection if they hold one another.
#include "value/children.h"

const char *type_name(Type type) {
#define X(name) #name,
    static const char *const names[] = {VALUE_TYPES(X)};
#undef X
    return names[type];
}

INLINE void free_object(Heap *heap, void *object) {
    heap_free_class(heap, header_of(object), header_of(object)->size_class);
}

// Containers wait their turn, so that freeing a long chain does not recurse.
INLINE void add_dying(Heap *heap, Ring *container) {
    ring_remove(container);
    container->next = heap->dying;
    heap->dying = container;
}

NOINLINE static void destroy_native(Heap *heap, Native *native) {
    native->class->finalize(native);
    free_object(heap, native);
}

INLINE void release_child(Heap *heap, const Value *child) {
    if (!(child->tag & TAG_COUNTED) || --header_of(child->object)->references > 0) {
        return;
    }
    if (type_of(*child) < TYPE_GTS) {
        free_object(heap, child->object);
    } else if (type_of(*child) >= TYPE_MAP) {
        add_dying(heap, child->object);
    } else {
        destroy_native(heap, child->native);
    }
}

enum { MOST_AT_ONCE = 64 }; // children, so that those that die are still in the cache at their turn

// Releases the last few. A dying container has no references, and so counts these there.
NOINLINE static void release_some(Heap *heap, Ring *container, Children left) {
    header_of(container)->references += MOST_AT_ONCE;
    for (size_t i = left.count; i-- > left.count - MOST_AT_ONCE;) {
        prefetch_object(left.values[i - MIN(i, 8)]);
        release_child(heap, &left.values[i]);
    }
}

INLINE void free_container(Heap *heap, Ring *container) {
    Type type = header_of(container)->type;
    if (type <= TYPE_SET) {
        if (!((Map *)container)->is_in_place) {
            map_free_tables(heap, (Map *)container);
        }
    } else if (type <= TYPE_VLIST) {
        const List *list = (List *)container;
        if (!list_is_in_place(list)) {
            heap_free(heap, list->items - list->skipped,
                      (list->skipped + list->capacity) * sizeof(Value));
        }
    } else if (((Bundle *)container)->cache) {
        ((Bundle *)container)->cache->free(((Bundle *)container)->cache);
    }
    free_object(heap, container);
}

NOINLINE static void destroy_dying(Heap *heap) {
    heap->destroying = true;
    for (Ring *container; (container = heap->dying);) {
        Children left = children_of(container);
        left.count -= header_of(container)->references;
        if (UNLIKELY(left.count > MOST_AT_ONCE)) {
            release_some(heap, container, left);
            continue;
        }
        heap->dying = container->next;
        for (const Value *child = left.values; child < left.values + left.count; child++) {
            release_child(heap, child);
        }
        free_container(heap, container);
    }
    heap->destroying = false;
}

// Each call in it is its last act, so a string or a list of numbers costs no saving of registers.
void object_destroy(void *object) {
    Heap *heap = heap_of(object);
    Type type = header_of(object)->type;
    if (type < TYPE_GTS) {
        free_object(heap, object);
    } else if (type < TYPE_MAP) {
        destroy_native(heap, object);
    } else if (type == TYPE_LIST && list_is_in_place(object) && !list_holds_counted(object)) {
        ring_remove(object);
        free_object(heap, object);
    } else {
        add_dying(heap, object);
        if (!heap->destroying) {
            destroy_dying(heap);
        }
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
        header_of(container)->old = true;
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
