// Package malloc tunes the C allocator, which holds Pebble's block cache and memtables.
package malloc

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void tune(int arenas, int mapped_bytes, int spare_bytes) {
	mallopt(M_ARENA_MAX, arenas);
	mallopt(M_MMAP_THRESHOLD, mapped_bytes);
	mallopt(M_TRIM_THRESHOLD, spare_bytes);
}
#else
static void tune(int arenas, int mapped_bytes, int spare_bytes) {}
#endif
*/
import "C"

const (
	// mappedBytes is a block that gets pages of its own, which go back to the system with it. Left alone, glibc
	// raises this to the size of a memtable, which then leaves a hole among the cached blocks.
	mappedBytes = 1 << 20
	// spareBytes is the free memory that an arena keeps at its end.
	spareBytes = 8 << 20
)

// Tune bounds glibc's separate heaps, of which it would make eight for each core. Goroutines wander among
// threads, so a cached block is freed in one heap and its successor taken from another, and each keeps its own peak.
// It has effect only early in the life of the process.
func Tune(arenas int) { C.tune(C.int(arenas), mappedBytes, spareBytes) }
