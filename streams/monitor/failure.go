package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/sink"
)

const maxErrorBytes = 2000

func errorText(cause error) string {
	text := strings.ReplaceAll(cause.Error(), "\x00", "")
	return strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")
}

// fail deals with a failed step: it parks the message, suspends the stream, or waits to try again.
// It returns nil if the run goes on.
func (r *runner) fail(cause error) error {
	if errors.Is(cause, errStopped) || r.task.Context().Err() != nil {
		return errStopped
	}
	next, refusal := r.progress, sink.RefusalOf(cause)
	next.LastError = errorText(cause)
	if r.outlet != nil {
		next.Next = r.outlet.placeAfter(0)
	}
	if box := r.parkable(); box != nil && (refusal.TooLarge || refusal.Malformed) {
		err := r.setAside(box, next)
		if err == nil {
			return nil
		}
		next.LastError = unparked(cause, err)
	}
	next.Failures++
	r.log.Warn().Int("failures", next.Failures).Str("error", next.LastError).Msg("a stream could not deliver")
	limit := r.stream.Def.MaxFailures
	hopeless := refusal.TooLarge || refusal.Gone || pgerr.Is(cause, pgerr.InsufficientPrivilege)
	gaveWay := pgerr.Is(cause, pgerr.QueryCanceled) || pgerr.Is(cause, pgerr.DeadlockDetected)
	if hopeless || limit != neverSuspend && next.Failures >= limit && !gaveWay {
		return cmp.Or(r.suspend(cause, next), errStopped)
	}
	retry := r.task.Clock.Now().Add(max(follow.Backoff(next.Failures), refusal.RetryAfter))
	if err := r.acknowledge(next); err != nil {
		return err
	}
	r.shed()
	return r.rest(cause, retry)
}

func unparked(cause, err error) string {
	return errorText(fmt.Errorf(
		"%w; the message stays in the log, since the failed-notifications table cannot take it: %w", cause, err))
}

// parkable is the outbox, if it has a message that could move to a failed-notifications table.
func (r *runner) parkable() *outbox {
	if box, is := r.outlet.(*outbox); is && box.ready() && r.stream.Def.FailedTable != nil {
		return box
	}
	return nil
}

// setAside parks a message that can never succeed, and lets the stream go on.
func (r *runner) setAside(box *outbox, next progress) error {
	next.Next, next.Failures = box.placeAfter(1), 0
	err := r.commit(next, func(f *run.Frame) error { return r.park(f, r.newRank(), box.head(), next.LastError) })
	if err == nil {
		r.log.Warn().Str("error", next.LastError).Msgf("parked %s", box.drop())
	}
	return err
}

// suspend stops the stream, and in the same transaction parks the failed message if it can.
func (r *runner) suspend(cause error, next progress) error {
	r.log.Error().Str("error", next.LastError).Msg("suspending a stream")
	stop := func(f *run.Frame) error {
		s, err := r.edit(f)
		if err != nil {
			return err
		}
		s.Def.Suspended = true
		return save(f, s)
	}
	if box := r.parkable(); box != nil {
		parked := next
		parked.Next, parked.Parked = box.placeAfter(1), r.newRank()
		err := r.commit(parked, func(f *run.Frame) error {
			if err := stop(f); err != nil {
				return err
			}
			return r.park(f, parked.Parked, box.head(), next.LastError)
		})
		if err == nil || errors.Is(err, errStopped) {
			return err
		}
		next.LastError = unparked(cause, err)
	}
	return r.commit(next, stop)
}
