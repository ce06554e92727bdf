package demo_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/server/demo"
)

// leavesNothing gives the demo a temporary folder, which must be empty when the test ends.
func leavesNothing(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	t.Cleanup(func() {
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v (%v)", left, err)
		}
	})
}

func TestTheTourShowsEachEffect(t *testing.T) {
	leavesNothing(t)
	t.Setenv("PGOPTIONS", "-c default_transaction_read_only=on")
	var out strings.Builder
	sqltest.Must(t, demo.Run(t.Context(), demo.Flags{}, &out, zerolog.Nop()))

	rest := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		`-> INSERT 0 2 => the webhook got: POST /debtors {"customer":"acme","overdue":1300}`,
		"- acme | 1300 ", "- 0 2. A geofence alert",
		`-> INSERT 0 3 => the webhook got: POST /alerts {"van":"red","zone":"harbour","event":"enter"}` +
			` => the webhook got: POST /alerts {"van":"blue","zone":"airport","event":"enter"}`,
		`-> INSERT 0 2 => the webhook got: POST /alerts {"van":"red","zone":"harbour","event":"leave"}`,
		"3. A synced copy",
		"- 1 | 42 | 3 3 | 9000 | 5 4 | 777 | 1 4. A pushed-down join",
		"- 10000 ",
		"- 1 | Glass kettle | 28.50 3 | Copper bowl | 67.50 4 | Glass jug | 4.50 ",
		"Rows Received: 3 ",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "\x1b") {
		t.Error("there are colours, and no terminal")
	}
}

func TestKeepServesUntilItIsStopped(t *testing.T) {
	leavesNothing(t)
	ctx, stop := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		defer writer.Close()
		ended <- demo.Run(ctx, demo.Flags{Keep: true}, writer, zerolog.Nop())
	}()
	t.Cleanup(func() {
		stop()
		_, _ = io.Copy(io.Discard, reader)
		sqltest.Must(t, <-ended)
	})
	lines := bufio.NewScanner(reader)
	next := func(pattern string) string {
		t.Helper()
		for wanted := regexp.MustCompile(pattern); lines.Scan(); {
			if match := wanted.FindStringSubmatch(lines.Text()); match != nil {
				return match[1]
			}
		}
		t.Fatalf("no line matches %s", pattern)
		return ""
	}

	port, page := next(`psql -h 127.0.0.1 -p (\d+) -U postgres`), next(`(http://\S+) +\(the status page\)`)
	conn := sqltest.Connect(t, "postgres://postgres@127.0.0.1:"+port+"/postgres?sslmode=disable")
	conn.Exec(next(`(INSERT INTO .*);`), `INSERT INTO positions VALUES (U&'\009B2J', -73.78, 40.64)`)
	for _, want := range []string{
		`{"van":"yours","zone":"harbour","event":"enter"}`, `{"van":"�2J","zone":"airport","event":"enter"}`,
	} {
		if got := next(`the webhook got: POST /alerts (.*)`); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	response, err := http.Get(page)
	sqltest.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the status page answers %s", response.Status)
	}
}

func TestAnInterruptedTourCleansUp(t *testing.T) {
	leavesNothing(t)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	sqltest.Must(t, demo.Run(ctx, demo.Flags{Keep: true}, io.Discard, zerolog.Nop()))
}

func TestKeepEndsWhenNobodyReads(t *testing.T) {
	leavesNothing(t)
	reader, writer := io.Pipe()
	sqltest.Must(t, reader.Close())
	if err := demo.Run(t.Context(), demo.Flags{Keep: true}, writer, zerolog.Nop()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
