package follow

import "github.com/freshetdb/freshet/sql/plug"

// Report shows the progress of work that spans many transactions. Its zero value shows nothing.
type Report struct {
	// Progress is nil while nothing is shown.
	*plug.Progress
	end func()
}

// Begin shows some progress, in place of any other.
func (r *Report) Begin(tracker plug.Tracker, progress *plug.Progress) {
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
