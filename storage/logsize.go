package storage

// LogBytes estimates what all change logs take on disk, leaving out their most recent writes.
func (s *Store) LogBytes() (uint64, error) {
	return s.db.EstimateDiskUsage([]byte{tagCommit}, []byte{tagBody + 1})
}
