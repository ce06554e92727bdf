package plug

// Memory is a share of what all running queries may hold, for rows that a feature gathers itself.
type Memory interface {
	// Hold adds to the share, or fails with 53200 and adds nothing.
	Hold(bytes int) error
	// Release gives the whole share back. It may then be used again.
	Release()
}
