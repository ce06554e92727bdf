package pipeline

import "time"

// State is the one word for how a node does.
type State string

// The states.
const (
	Failing State = "failing"
	Paused  State = "paused"
	Blocked State = "blocked"
	Loading State = "loading"
	Behind  State = "behind"
	OK      State = "ok"
)

// States has them all. A node is in the first that applies.
var States = []State{Failing, Paused, Blocked, Loading, Behind, OK}

// patience is how long a change may be overdue before its node counts as behind.
const patience = 5 * time.Second

// Verdict is how a node does, given those above it.
type Verdict struct {
	State State
	// Lag is the age of the oldest change, here or anywhere above, that the node has yet to show.
	Lag time.Duration
	// BlockedBy is a failing or paused node above it, if there is one: the furthest up.
	BlockedBy *Vertex
}

// judge must come after that of the nodes above.
func (v *Vertex) judge(now time.Time) {
	loading, behind := v.Loading, v.overdue(now) >= patience
	v.Lag = v.OwnLag(now)
	for _, above := range v.Above {
		v.Lag = max(v.Lag, above.Lag)
		loading, behind = loading || above.State == Loading, behind || above.State == Behind
		if v.BlockedBy == nil {
			v.BlockedBy = above.obstacle()
		}
	}
	switch {
	case v.Error != "" || v.Parked > 0:
		v.State = Failing
	case v.Paused != "":
		v.State = Paused
	case v.BlockedBy != nil:
		v.State = Blocked
	case loading:
		v.State = Loading
	case behind:
		v.State = Behind
	default:
		v.State = OK
	}
}

// Stalled reports whether no change gets past the node at present.
func (v *Vertex) Stalled() bool { return v.obstacle() != nil }

// obstacle is the node that keeps changes from passing this one, or nil.
func (v *Vertex) obstacle() *Vertex {
	if v.BlockedBy == nil && (v.Error != "" || v.Paused != "") {
		return v
	}
	return v.BlockedBy
}

// OwnLag is the age of the oldest change that has reached the node and that it has yet to show.
func (s Standing) OwnLag(now time.Time) time.Duration {
	if s.Since.IsZero() {
		return 0
	}
	return max(now.Sub(s.Since), 0)
}

func (s Standing) overdue(now time.Time) time.Duration {
	if s.Due.IsZero() {
		return s.OwnLag(now)
	}
	return min(s.OwnLag(now), now.Sub(s.Due))
}
