// Package malloc tunes the C allocator, which holds Pebble's block cache and memtables.
package malloc

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void limit_arenas(int arenas) { mallopt(M_ARENA_MAX, arenas); }
#else
static void limit_arenas(int arenas) {}
#endif
*/
import "C"

// LimitArenas bounds glibc's separate heaps, of which it would make eight for each core. Goroutines wander among
// threads, so a cached block is freed in one heap and its successor taken from another, and each keeps its own peak.
// It has effect only early in the life of the process.
func LimitArenas(arenas int) { C.limit_arenas(C.int(arenas)) }
