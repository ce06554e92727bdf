package watch

import "testing"

// LowerBounds has a test's clients cut off after a few kilobytes.
func LowerBounds(t *testing.T) {
	unread, idle := maxUnreadBytes, maxIdleBytes
	maxUnreadBytes, maxIdleBytes = 4<<10, 64<<10
	t.Cleanup(func() { maxUnreadBytes, maxIdleBytes = unread, idle })
}
