package exec

// ReservedMemory is how much of the budget is taken.
func ReservedMemory() int64 { return memoryReserved.Load() }
