// QProcess starts a child that shares its memory until exec, which ThreadSanitizer takes for a
// fork and dies of. This replaces its weak `clone`, so that the child really is a fork.

#include <linux/sched.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the runtime's names
extern "C" int __interceptor_clone(int (*run)(void*), void* stack, int flags, void* argument,
                                   int* parentId, void* tls, int* childId);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

extern "C" int clone(int (*run)(void*), void* stack, int flags, void* argument, int* parentId,
                     void* tls, int* childId) {
    return __interceptor_clone(run, stack, flags & ~(CLONE_VM | CLONE_VFORK), argument, parentId,
                               tls, childId);
}
