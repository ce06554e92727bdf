package follow

import "github.com/freshetdb/freshet/sql/longwork"

// Report shows the progress of work that spans many transactions. Its zero value shows nothing.
type Report struct {
	// Progress is nil while nothing is shown.
	*longwork.Progress
	end func()
}

// Begin shows some progress, in place of any other.
func (r *Report) Begin(tracker longwork.Tracker, progress *longwork.Progress) {
	r.End()
	r.Progress, r.end = progress, tracker.Track(progress)
}

// End stops showing it.
func (r *Report) End() {
	if r.end != nil {
		r.end()
	}
	*r = Report{}
}
