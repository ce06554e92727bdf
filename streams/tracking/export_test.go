package tracking

// Small windows then take several passes.
func init() { passBytes = 4 << 10 }
