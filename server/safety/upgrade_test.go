package safety_test

import (
	"archive/zip"
	"flag"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

var (
	upgradeBinary = flag.String("upgrade-binary", "", "a released binary, whose folder to add to testdata/upgrades")
	upgradeName   = flag.String("upgrade-name", "", "the name under which to add it")
)

const (
	upgrades = "testdata/upgrades"
	// hookVariable is where the fixture's sinks find their webhook.
	hookVariable = "FRESHET_SECRET_HOOK"
	// messagesFile has the id and body of each message that the released binary sent for the backlog.
	messagesFile   = "messages.txt"
	streamsBehind  = "SELECT count(*) FROM freshet.streams WHERE backlog > 0"
	webhooksBehind = streamsBehind + " AND target NOT LIKE 'table:%'"
)

func TestUpgradeFinishesTheWorkOfEachRelease(t *testing.T) {
	if *upgradeBinary != "" {
		addUpgrade(t, *upgradeBinary, filepath.Join(upgrades, *upgradeName+".zip"))
	}
	archives, err := filepath.Glob(filepath.Join(upgrades, "*.zip"))
	if len(archives) == 0 {
		t.Fatal("no release is kept: ", err)
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive)+" data", func(t *testing.T) {
			dir, sent := unpack(t, archive)
			resent := finishWork(t, filepath.Join(dir, "data"))
			requireSameLines(t, resent, sent)
		})
		t.Run(filepath.Base(archive)+" backup", func(t *testing.T) {
			dir, sent := unpack(t, archive)
			restored := filepath.Join(dir, "restored")
			sqltest.Must(t, restore(t, vfs.Default, filepath.Join(dir, "backup"), restored))
			resent := finishWork(t, restored)
			requireSameLines(t, bodiesOf(resent), bodiesOf(sent))
			for _, message := range resent {
				if slices.Contains(sent, message) {
					t.Errorf("a restored store used an old id: %s", message)
				}
			}
		})
	}
}

func TestAWALThatWasLostBeforeAnUpgradeIsMissed(t *testing.T) {
	killed, _ := unpack(t, filepath.Join(upgrades, "830af99.zip"))
	stopped := t.TempDir()
	sqltest.Must(t, os.CopyFS(stopped, os.DirFS(filepath.Join(releases, "0.1.0"))))
	wals := []string{killed + "/data/000002.log", stopped + "/data/000002.log", stopped + "/data/000004.log"}
	for _, wal := range wals {
		sqltest.Must(t, os.Remove(wal))
	}
	if output, sound := check(t, vfs.Default, killed+"/data"); sound || !strings.Contains(output, "000002.log") {
		t.Error(output)
	}
	requireSound(t, vfs.Default, stopped+"/data")
}

// finishWork serves a fixture's folder, and returns the messages that its backlog comes to.
func finishWork(t *testing.T, dir string) (messages []string) {
	hook := streamtest.NewWebhook(t)
	t.Setenv(hookVariable, hook.URL)
	s := start(t, vfs.Default, dir)
	db := s.connect()
	db.Exec("ALTER TABLE audit DROP CONSTRAINT stuck", "CALL relationalai.api.resume_data_stream('orders_copy')")
	resumeStreams(t, db)
	messages = acceptedBy(hook)

	db.Expect("SELECT * FROM audit ORDER BY id", "4|4;5|5;6|6;7|7;8|8")
	db.Expect("SELECT * FROM notes_mirror ORDER BY id", "2|narrow|NULL;3|wide|30")
	useDefinitions(db)
	db.Await("SELECT * FROM relationalai.data.orders_copy ORDER BY id", db.Exec("SELECT * FROM orders ORDER BY id"))
	db.Await("SELECT * FROM by_region ORDER BY name", "far south|4|40;north|4|46")
	db.Await("SELECT max(amount) FROM audit", "10")
	db.Await(streamsBehind, "0")
	if !slices.ContainsFunc(hook.Messages(), func(body string) bool { return strings.Contains(body, `"doubled":20`) }) {
		t.Error("a new row has not reached the webhook")
	}

	_, port, _ := net.SplitHostPort(s.Addr())
	db.Exec("ALTER EXTERNAL TABLE remote_regions SET ('port' = '" + port + "')")
	db.Expect("SELECT name FROM remote_regions WHERE id = 1", "north")
	s.stop()
	requireSound(t, vfs.Default, dir)
	return messages
}

// resumeStreams works off every backlog. A restored stream suspends itself only as it starts to run.
func resumeStreams(t *testing.T, db *sqltest.Conn) {
	behind := sqltest.Poll("0", func() string {
		suspended := db.Exec("SELECT stream_name FROM freshet.streams WHERE status <> 'enabled' AND backlog > 0")
		for name := range strings.FieldsFuncSeq(suspended, func(r rune) bool { return r == ';' }) {
			_, _ = db.Try("ALTER STREAM " + name + " RESUME") // a draining one may be gone by now
		}
		return db.Exec(streamsBehind)
	})
	if behind != "0" {
		t.Fatal(db.Exec("SELECT stream_name, status, backlog, last_error FROM freshet.streams"))
	}
}

// useDefinitions requires that the stored functions, views, defaults, checks and indexes mean what they did.
func useDefinitions(db *sqltest.Conn) {
	db.Expect("SELECT * FROM over_labelled ORDER BY id", "4|9|far south;5|11|north;6|13|far south;7|15|north")
	db.Expect("SELECT id FROM orders WHERE scaled(amount) = 13", "6")
	db.Expect("TABLE first_total", "6")
	db.Fails("INSERT INTO orders (amount) VALUES (7)", "23505", "by_scaled")
	db.Fails("INSERT INTO orders (region, amount, due) VALUES (2, 50, '2031-03-05')", "23505", "one_late_order")
	db.Fails("INSERT INTO orders (amount) VALUES (500)", "23514")
	db.Fails("INSERT INTO orders (region) VALUES (9)", "23503")
	db.Fails("DROP FUNCTION scaled", "2BP01")
	db.Expect("INSERT INTO orders (region) VALUES (1) RETURNING amount, due, state, doubled", "10|2030-01-02|open|20")
	db.Exec("REFRESH MATERIALIZED VIEW first_total")
	db.Expect("TABLE first_total", "43")
}

// acceptedBy lists the id and body of each message that a webhook has accepted, sorted and once.
func acceptedBy(hook *streamtest.Receiver) (messages []string) {
	for _, call := range hook.Calls() {
		if call.Accepted {
			messages = append(messages, call.ID()+" "+call.Body)
		}
	}
	slices.Sort(messages)
	return slices.Compact(messages)
}

func bodiesOf(messages []string) (bodies []string) {
	for _, message := range messages {
		_, body, _ := strings.Cut(message, " ")
		bodies = append(bodies, body)
	}
	slices.Sort(bodies)
	return bodies
}

func requireSameLines(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func unpack(t *testing.T, archive string) (dir string, messages []string) {
	files, err := zip.OpenReader(archive)
	sqltest.Must(t, err)
	defer files.Close()
	dir = t.TempDir()
	sqltest.Must(t, os.CopyFS(dir, files))
	text, err := fs.ReadFile(files, messagesFile)
	sqltest.Must(t, err)
	return dir, strings.Split(string(text), "\n")
}

// addUpgrade kills a released binary while its webhook is down, and keeps its folder and a backup. Then it lets that
// binary work off the backlog, to learn the messages.
func addUpgrade(t *testing.T, binary, archive string) {
	hook, data, kept := streamtest.NewWebhook(t), t.TempDir(), t.TempDir()
	t.Setenv(hookVariable, hook.URL)
	released, err := rig.Start(binary, "--data", data)
	sqltest.Must(t, err)
	defer released.Close()
	db := sqltest.Connect(t, released.URL())
	runScript(t, db, filepath.Join(upgrades, "before.sql"))
	db.Await(streamsBehind, "0")
	db.Await("SELECT count(*) FROM relationalai.data.orders_copy", "4")
	delivered := acceptedBy(hook)

	hook.Respond(http.StatusServiceUnavailable)
	runScript(t, db, filepath.Join(upgrades, "backlog.sql"))
	db.Await("SELECT count(*) FROM freshet.streams WHERE status <> 'suspended' AND consecutive_failures = 0", "0")
	db.Exec("BACKUP TO '" + filepath.Join(kept, "backup") + "'")
	released.Kill()
	sqltest.Must(t, os.CopyFS(filepath.Join(kept, "data"), os.DirFS(data)))

	hook.Respond(http.StatusOK)
	sqltest.Must(t, released.Restart())
	sqltest.Connect(t, released.URL()).Await(webhooksBehind, "0")
	sent := slices.DeleteFunc(acceptedBy(hook), func(message string) bool {
		return slices.Contains(delivered, message)
	})
	sqltest.Must(t, os.WriteFile(filepath.Join(kept, messagesFile), []byte(strings.Join(sent, "\n")), 0o644))
	pack(t, kept, archive)
}

// runScript runs a file in which a blank line ends a transaction.
func runScript(t *testing.T, db *sqltest.Conn, path string) {
	script, err := os.ReadFile(path)
	sqltest.Must(t, err)
	db.Exec(strings.Split(string(script), "\n\n")...)
}

func pack(t *testing.T, dir, archive string) {
	file, err := os.OpenFile(archive, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) // a release is never rewritten
	sqltest.Must(t, err)
	files := zip.NewWriter(file)
	sqltest.Must(t, files.AddFS(os.DirFS(dir)))
	sqltest.Must(t, files.Close())
	sqltest.Must(t, file.Close())
}
