package main

import (
	"errors"
	"fmt"

	"github.com/freshetdb/freshet/bench/rig"
)

// scrambled has each id of item once, in no order.
const scrambled = "(SELECT n::bigint * 1000003 % (SELECT count(*) FROM item) + 1 AS id FROM " +
	"generate_series(1, (SELECT count(*) FROM item)) n) s"

func init() {
	const (
		changed = "SELECT count(*) FROM item WHERE n = 1"
		owner   = "CREATE TABLE owner (id int PRIMARY KEY); INSERT INTO owner VALUES (0); " +
			"ALTER TABLE item ADD FOREIGN KEY (n) REFERENCES owner ON UPDATE CASCADE"
		parts = "CREATE TABLE part AS SELECT id FROM item; ALTER TABLE part ADD FOREIGN KEY (id) REFERENCES item "
	)
	for _, w := range []largeWrite{
		{name: "update", write: "UPDATE item SET n = 1", count: changed},
		{name: "indexed", setup: "CREATE INDEX ON item (n)", write: "UPDATE item SET n = 1", count: changed},
		{name: "key", write: "UPDATE item SET id = -id", count: "SELECT count(*) FROM item WHERE id < 0"},
		{name: "delete", write: "DELETE FROM item", count: "SELECT count(*) FROM item", none: true},
		{name: "merge", count: changed,
			write: "MERGE INTO item USING " + scrambled + " ON item.id = s.id WHEN MATCHED THEN UPDATE SET n = 1"},
		{name: "upsert", count: changed,
			write: "INSERT INTO item SELECT id, 0 FROM " + scrambled + " ON CONFLICT (id) DO UPDATE SET n = 1"},
		{name: "one-cascade", setup: owner, write: "UPDATE owner SET id = 1", count: changed},
		{name: "many-cascades", setup: parts + "ON DELETE CASCADE", write: "DELETE FROM item",
			count: "SELECT count(*) FROM part", none: true},
		{name: "deferred", setup: parts + "INITIALLY DEFERRED; TRUNCATE part",
			write: "INSERT INTO part SELECT id FROM item", count: "SELECT count(*) FROM part"},
	} {
		register(scenario{"transactions/" + w.name, w.run})
	}
	register(
		scenario{"transactions/streamed", updateUnderStream},
		scenario{"transactions/crowd", crowdInserting("", 28_000, 1000)},
		scenario{"transactions/crowd-narrow", crowdInserting("", 280_000, 100)},
		scenario{"transactions/crowd-keyed", crowdInserting("PRIMARY KEY", 28_000, 1000)},
	)
}

// largeWrite is a statement that changes every row of item. The count that follows must give them all, or none.
type largeWrite struct {
	name, setup, write, count string
	none                      bool
}

func (t *trial) loadItems() (rows int, err error) {
	rows = t.scaled(20_000_000)
	return rows, t.Exec("CREATE TABLE item (id int PRIMARY KEY, n int)",
		fmt.Sprintf("INSERT INTO item SELECT n, 0 FROM generate_series(1, %d) n", rows))
}

func (w largeWrite) run(t *trial) (string, error) {
	rows, err := t.loadItems()
	if err == nil {
		err = t.Exec(w.setup, w.write)
	}
	if err != nil {
		return "", err
	}
	if w.none {
		rows = 0
	}
	return finished, expect(t.Client, w.count, rows)
}

func updateUnderStream(t *trial) (string, error) {
	rows, err := t.loadItems()
	if err != nil {
		return "", err
	}
	hook := rig.NewCounter(fmt.Sprintf(`{"count":%d}`, rows))
	defer hook.Close()
	const stream = "CREATE STREAM s ON item WITH OPTIONS (DESTINATION = '%s', EVENT = 'update')"
	if err := t.Exec(fmt.Sprintf(stream, hook.URL), "UPDATE item SET n = 1"); err != nil {
		return "", err
	}
	return finished, t.AwaitStreams(hook.Count.Load, 1)
}

// crowdInserting has 100 sessions insert 28 MB each, and commit only when all have.
func crowdInserting(constraint string, rows, rowBytes int) func(*trial) (string, error) {
	const sessions = 100
	return func(t *trial) (string, error) {
		rows := t.scaled(rows)
		if err := t.Exec("CREATE TABLE note (id int " + constraint + ", body text)"); err != nil {
			return "", err
		}
		refused, err := t.together(sessions, func(n int, client *rig.Client) error {
			const insert = "INSERT INTO note SELECT %d + n, repeat('x', %d) FROM generate_series(1, %d) n"
			return client.Exec("BEGIN", fmt.Sprintf(insert, n*rows, rowBytes, rows))
		})
		for _, client := range t.clients {
			err = errors.Join(err, client.Exec("COMMIT"))
		}
		if err != nil {
			return "", err
		}
		return tally(sessions, refused), expect(t.Client, "SELECT count(*) FROM note", (sessions-refused)*rows)
	}
}
