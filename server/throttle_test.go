package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/streams/follow"
)

const guesser = "192.0.2.1:1"

// waitOf tells how long an attempt waits for its turn. Within synctest, that takes no time.
func waitOf(t *testing.T, th *throttle, from string, right bool) time.Duration {
	began := time.Now()
	got, err := th.judge(t.Context(), from, func() bool { return right })
	if got != right || err != nil {
		t.Errorf("a password that is %t was judged %t: %v", right, got, err)
	}
	return time.Since(began)
}

func TestPausesGrowAndAreForgiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := newThrottle(follow.SystemClock{})
		var waits []time.Duration
		for _, right := range []bool{false, false, false, false, false, false, true, true, false, false, false, false} {
			waits = append(waits, waitOf(t, th, guesser, right))
		}
		if got, want := fmt.Sprint(waits), "[0s 0s 0s 0s 0s 100ms 200ms 0s 0s 400ms 800ms 1s]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		time.Sleep(forgiveAfter + time.Second)
		if wait := waitOf(t, th, guesser, false) + waitOf(t, th, guesser, false); wait > 0 {
			t.Errorf("a forgiven address waited %s", wait)
		}
	})
}

func TestGuessesAtOnceGainNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := newThrottle(follow.SystemClock{})
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		var judged, turnedAway atomic.Int64
		for port := range 200 {
			go func() {
				from := fmt.Sprintf("[2001:db8::%x]:%d", port, port)
				_, err := th.judge(ctx, from, func() bool { return judged.Add(1) < 0 })
				if errors.Is(err, errTooManyFailures) {
					turnedAway.Add(1)
				}
			}()
		}
		synctest.Wait()
		// An address meets the guesser in a slot once in 16,384 times.
		if min(waitOf(t, th, "192.0.2.2:1", true), waitOf(t, th, "192.0.2.3:1", true)) > 0 {
			t.Error("other addresses are slowed")
		}
		<-ctx.Done()
		synctest.Wait()
		if judged.Load() != 12 || turnedAway.Load() != 188 {
			t.Errorf("in five seconds, %d guesses were judged and %d turned away", judged.Load(), turnedAway.Load())
		}
	})
}

func TestWrongPasswordsOnEitherPortAreLoggedCountedAndSlowed(t *testing.T) {
	var log logBuffer
	clock := streamtest.NewClock()
	config := Config{Flags: Flags{Addresses: withHTTP}, Password: "root", Clock: clock, Log: zerolog.New(&log)}
	s := startConfigured(t, config)
	byHTTP := func(password string) bool {
		status, _ := fetch(t, &http.Transport{}, "http://postgres:"+password+"@"+s.HTTPAddr()+"/metrics", "")
		return status == http.StatusOK
	}
	bySQL := func(password string) bool {
		_, err := dial(t, s, as("postgres", password)+"&sslmode=disable")
		return err == nil
	}
	for range freeFailures {
		byHTTP("hunter2")
	}
	for i, logIn := range []func(string) bool{bySQL, byHTTP} {
		logIn("hunter2")
		admitted, pause := make(chan bool, 1), shortestPause<<i
		go func() { admitted <- logIn("root") }()
		waits := sqltest.Poll(pause.String(), func() string {
			soonest, _ := clock.NextAlarm()
			return soonest.String()
		})
		if waits != pause.String() || len(admitted) > 0 {
			t.Fatalf("login %d did not wait for %s", i, pause)
		}
		clock.Advance(pause)
		if !<-admitted {
			t.Errorf("login %d was refused", i)
		}
	}
	logged := log.String()
	if n := strings.Count(logged, "failed on the HTTP port"); n != 5 || strings.Contains(logged, "hunter2") {
		t.Errorf("the log has %d failures:\n%s", n, logged)
	}
	if n := s.refusedLogins.Load(); n != 6 {
		t.Errorf("%d logins were counted", n)
	}
}
