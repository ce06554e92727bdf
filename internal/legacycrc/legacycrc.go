// Package legacycrc is the checksum by which PostgreSQL orders tsquery values and abbreviates trigrams: CRC-32's
// reflected table, in the algorithm for an unreflected one.
package legacycrc

import "hash/crc32"

// Sum is the checksum of a text.
func Sum(text string) uint32 {
	sum := ^uint32(0)
	for i := range len(text) {
		sum = crc32.IEEETable[byte(sum>>24)^text[i]] ^ sum<<8
	}
	return ^sum
}
