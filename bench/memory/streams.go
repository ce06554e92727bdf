package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

func init() {
	register(
		scenario{"streams/dead-webhook", func(t *trial) (string, error) { return outlast(t, refuse, "flat") }},
		scenario{"streams/hung-webhook", func(t *trial) (string, error) { return outlast(t, hang, "nested") }},
		scenario{"streams/lookup-wide", func(t *trial) (string, error) { return shareLookup(t, 70_000, 1000) }},
		scenario{"streams/lookup-narrow", func(t *trial) (string, error) { return shareLookup(t, 1_000_000, 62) }},
		scenario{"streams/busy-webhooks", func(t *trial) (string, error) { return workBeside(t, toHook) }},
		scenario{"streams/busy-tables", func(t *trial) (string, error) { return workBeside(t, toTable) }},
		scenario{"streams/busy-restart", stopWhileBusy},
	)
}

const (
	crowdOfStreams = 500
	toHook         = "DATASINK_NAME = 'hook'"
	toTable        = "DESTINATION = 'table://copy%[1]d'"
	createSource   = "CREATE TABLE source (id int PRIMARY KEY, pad text)"
	fillSource     = "INSERT INTO source SELECT n, repeat('x', %d) FROM generate_series(1, %d) n"
)

func refuse(response http.ResponseWriter, _ *http.Request) {
	response.WriteHeader(http.StatusServiceUnavailable)
}

func hang(_ http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body) // only then is a closed connection noticed
	<-request.Context().Done()
}

func createSink(name, url, format string) string {
	return fmt.Sprintf("CREATE DATA SINK %s LOCATION = '%s' WITH OPTIONS (JSON_FORMAT = '%s')", name, url, format)
}

// createStreams makes many streams, with their numbers in the place of %[1]d in what follows ON.
func (t *trial) createStreams(count int, on string) error {
	for n := range count {
		if err := t.Exec(fmt.Sprintf("CREATE STREAM s%[1]d ON "+on, n)); err != nil {
			return err
		}
	}
	return nil
}

// outlast inserts 20 MB under many streams whose webhook is dead, and one whose webhook works.
func outlast(t *trial, answer http.HandlerFunc, format string) (string, error) {
	dead, healthy := httptest.NewServer(answer), rig.NewCounter(`"id"`)
	defer healthy.Close()
	defer dead.CloseClientConnections()
	defer dead.Listener.Close()
	rows := t.scaled(20_000)
	err := errors.Join(
		t.Exec(createSource, createSink("dead", dead.URL, format), createSink("healthy", healthy.URL, "nested")),
		t.createStreams(crowdOfStreams, "source WITH OPTIONS (DATASINK_NAME = 'dead')"),
		t.Exec("CREATE STREAM healthy ON source WITH OPTIONS (DATASINK_NAME = 'healthy')"),
		t.Exec(fmt.Sprintf(fillSource, 1000, rows)))
	if err != nil {
		return "", err
	}
	began := time.Now()
	for healthy.Count.Load() < int64(rows) {
		if time.Since(began) > 2*time.Minute {
			return "", fmt.Errorf("the healthy stream delivered %d of %d rows", healthy.Count.Load(), rows)
		}
		time.Sleep(10 * time.Millisecond)
	}
	took := time.Since(began)
	time.Sleep(5 * time.Second) // for the others to try again
	return fmt.Sprintf("the healthy stream took %.1f s", took.Seconds()), nil
}

// shareLookup has ten streams publish the rows of one table of 70 MB, before and after an update of it.
func shareLookup(t *trial, rows, width int) (string, error) {
	const streams, changes = 10, 2000
	hook := rig.NewCounter(`"pad"`)
	defer hook.Close()
	rows = max(t.scaled(rows), 2*changes)
	err := errors.Join(
		t.Exec("CREATE TABLE source (id int)", "CREATE TABLE lookup (id int PRIMARY KEY, pad text)",
			createSink("hook", hook.URL, "nested")),
		t.Load("lookup", fmt.Sprintf("n, rpad(n::text, %d, 'x')", width), rows),
		t.createStreams(streams, "(SELECT l.pad FROM source s JOIN lookup l ON s.id = l.id AND l.id <> -%[1]d) "+
			"WITH OPTIONS (DATASINK_NAME = 'hook')"))
	if err != nil {
		return "", err
	}
	var took []time.Duration
	for round, change := range []string{"SELECT", "UPDATE lookup SET pad = 'new' WHERE id % 1000 = 0"} {
		began := time.Now()
		err := t.Exec(change, fmt.Sprintf("INSERT INTO source SELECT generate_series(1, %d)", changes))
		if err := errors.Join(err, t.AwaitStreams(hook.Count.Load, int64((round+1)*streams*changes))); err != nil {
			return "", err
		}
		took = append(took, time.Since(began))
	}
	return fmt.Sprintf("%.1f s with the load, %.1f s after an update", took[0].Seconds(), took[1].Seconds()), nil
}

// keepBusy inserts rows under many streams, each of which reads them all and publishes ten.
func (t *trial) keepBusy(hook *rig.Counter, target string) error {
	rows := t.scaled(50_000)
	filter := fmt.Sprintf("mod(id, %d) = %%[1]d AND pad LIKE 'x%%%%'", max(rows/10, 1))
	return errors.Join(
		t.Exec(createSource, createSink("hook", hook.URL, "flat"), "CREATE TABLE other AS SELECT 0 AS n"),
		t.createStreams(crowdOfStreams, "source WHERE "+filter+" WITH OPTIONS ("+target+")"),
		t.Exec(fmt.Sprintf(fillSource, 100, rows)))
}

// workBeside times a client's statements while the streams are busy.
func workBeside(t *trial, target string) (string, error) {
	hook := rig.NewCounter(`"id"`)
	defer hook.Close()
	if err := t.keepBusy(hook, target); err != nil {
		return "", err
	}
	began := time.Now()
	selects, updates, err := t.timeUntilDelivered()
	if err != nil {
		return "", err
	}
	took := time.Since(began)
	outcome := fmt.Sprintf("%.1f s; SELECT 1 %s, UPDATE %s", took.Seconds(), spread(selects), spread(updates))
	if slices.Max(selects) > 100*time.Millisecond {
		return "", errors.New("a client was held up: " + outcome)
	}
	return outcome, nil
}

// stopWhileBusy restarts the server just after an insert under many filtered streams.
func stopWhileBusy(t *trial) (string, error) {
	hook := rig.NewCounter(`"id"`)
	defer hook.Close()
	if err := t.keepBusy(hook, toHook); err != nil {
		return "", err
	}
	began := time.Now()
	err := t.Restart()
	took := time.Since(began)
	if took > 10*time.Second {
		err = errors.Join(err, fmt.Errorf("the restart took %v", took))
	}
	if err != nil {
		return "", err
	}
	_, _, err = t.timeUntilDelivered()
	return fmt.Sprintf("stopped and started in %.1f s", took.Seconds()), err
}

// timeUntilDelivered runs a query and an update, over and over, until no stream has a backlog.
func (t *trial) timeUntilDelivered() (selects, updates []time.Duration, err error) {
	timed := func(times *[]time.Duration, statement string) error {
		began := time.Now()
		err := t.Exec(statement)
		*times = append(*times, time.Since(began))
		time.Sleep(5 * time.Millisecond)
		return err
	}
	for backlog := ""; backlog != "0" && err == nil; {
		for i := 0; i < 50 && err == nil; i++ {
			err = errors.Join(timed(&selects, "SELECT 1"), timed(&updates, "UPDATE other SET n = n + 1"))
		}
		if err == nil {
			backlog, err = t.Value("SELECT sum(backlog) FROM freshet.streams")
		}
	}
	return selects, updates, err
}

func spread(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("%.1f ms (at most %d)", times[len(times)/2].Seconds()*1000, times[len(times)-1].Milliseconds())
}
