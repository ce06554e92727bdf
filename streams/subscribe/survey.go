package subscribe

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const (
	// Surveys are so far apart that they take a small share of the source's time, within these bounds.
	surveyShare                       = 20
	shortestInterval, longestInterval = time.Second, 6 * time.Second
	surveyTimeout                     = 5 * time.Minute
)

// survey is a look at the source. What it has seen is true of the copy once that has reached its Position.
type survey struct {
	source.Head
	// listing is nil for a topic.
	listing *source.Listing
	began   time.Time
	// looks is the job's count, and asked the activity's, as the survey began.
	looks, asked uint64
}

// watch runs beside the job, and leaves its latest survey for it.
func (j *job) watch(ctx context.Context) error {
	for {
		s, err := j.survey(ctx)
		if err != nil {
			return err
		}
		select {
		case <-j.surveys:
		default:
		}
		j.surveys <- s
		now := j.clock.Now()
		pause := min(max(surveyShare*now.Sub(s.began), shortestInterval), longestInterval)
		stop := j.clock.At(now.Add(pause), func() { raise(j.activity.surveyNow) })
		select {
		case <-j.activity.surveyNow:
		case <-ctx.Done():
		}
		stop()
	}
}

func (j *job) survey(ctx context.Context) (s *survey, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s = &survey{began: j.clock.Now(), looks: j.looks.Load(), asked: j.activity.read().asked}
	err = j.ask(ctx, func(ctx context.Context) (err error) {
		if j.sub.Def.Form != fromTopic {
			s.listing, err = j.source.Select(ctx, *j.chosen.Load())
		}
		if err == nil {
			s.Head, err = j.source.Head(ctx)
		}
		return err
	})
	if err != nil {
		j.activity.update(func(r *report) { r.retainedBytes = -1 })
		return nil, err
	}
	j.activity.update(func(r *report) {
		r.retainedBytes = s.RetainedBytes
		if r.unreached.IsZero() {
			r.unreached = s.began
		}
	})
	return s, nil
}

// rest keeps an eye on what the source retains for a subscription that is not reading it, since that only grows.
func (j *job) rest() error {
	const interval = 2 * time.Second
	for j.state != nil && j.Position != "" && j.sub.Def.Slot != "" {
		if j.task.SleepUntil(j.clock.Now().Add(interval)) != nil {
			break
		}
		retained := int64(-1)
		if from, err := j.open(j.task.Engine.Catalog(), &j.sub.Def, &j.progress); err == nil {
			if head, err := from.Head(j.task.Context()); err == nil {
				retained = head.RetainedBytes
			}
			from.Close()
		}
		j.activity.update(func(r *report) { r.retainedBytes = retained })
	}
	return nil
}

func (j *job) ask(ctx context.Context, question func(context.Context) error) error {
	j.asking.Lock()
	defer j.asking.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, surveyTimeout,
		pgerr.New(pgerr.ConnectionFailure, "the source has not answered for %v", surveyTimeout))
	defer cancel()
	return blame(ctx, question(ctx))
}

// look describes the source's tables as they are now.
func (j *job) look(ctx context.Context) (found *listed, err error) {
	j.looks.Add(1)
	err = j.ask(ctx, func(ctx context.Context) error {
		listing, err := j.source.Select(ctx, *j.chosen.Load())
		if err == nil {
			found = index(listing)
		}
		return err
	})
	if err != nil {
		return nil, sourceError{explain(err)}
	}
	return found, nil
}

// sourceError is a failure of the source's in the midst of work on a table, which must not be taken for the table's.
type sourceError struct{ text string }

func (e sourceError) Error() string { return e.text }
