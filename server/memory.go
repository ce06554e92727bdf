package server

import "github.com/KimMachineGun/automemlimit/memlimit"

// assumedMemory is the default of --memory on a system that does not tell what it has.
const assumedMemory Size = 4 << 30

// availableMemory is all that a container is allowed, or half of a machine, which has other work.
func availableMemory(container, machine memlimit.Provider) Size {
	total, err := machine()
	if err != nil {
		return assumedMemory
	}
	if limit, err := container(); err == nil && limit < total {
		return Size(limit)
	}
	return Size(total / 2)
}
