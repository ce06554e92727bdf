package subscribe_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// fake is a database in memory. The first column of each of its tables is the key.
type fake struct {
	name string

	mu     sync.Mutex
	tables map[string]*fakeTable
	log    [][]source.Change
	// forgotten is the start of what the log still has, and acknowledged the last position that was called durable.
	forgotten, acknowledged fakePosition
	// changed is closed and replaced by each change. cuts counts the times that all connections have been cut.
	changed chan struct{}
	cuts    int
	// reads counts the times that each table has been copied. One in held cannot be until that is closed.
	reads map[string]int
	held  map[string]chan struct{}
}

type fakeTable struct {
	shape *source.Table
	rows  map[string][]string
}

var (
	fakes     sync.Map
	fakeCount atomic.Int64
)

func newFake(t *testing.T) *fake {
	f := &fake{
		name: fmt.Sprint("f", fakeCount.Add(1)), tables: map[string]*fakeTable{}, changed: make(chan struct{}),
		reads: map[string]int{}, held: map[string]chan struct{}{},
	}
	fakes.Store(f.name, f)
	t.Cleanup(func() { fakes.Delete(f.name) })
	return f
}

func openFake(config source.Config) (source.Source, error) {
	f, found := fakes.Load(config.Address.Settings["host"])
	if !found {
		return nil, errors.New("no such fake")
	}
	return f.(*fake), nil
}

func (f *fake) subscribe(rest string) string {
	return "CREATE SUBSCRIPTION s CONNECTION 'fake://me:hunter2@" + f.name + "' " + rest
}

func (f *fake) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	close(f.changed)
	f.changed = make(chan struct{})
}

// column reads "name type".
func column(id int, text string) source.Column {
	name, typeName, _ := strings.Cut(text, " ")
	return source.Column{ID: id, Name: name, Type: source.Builtin(types.ByName(typeName), types.NoMod), SourceType: typeName}
}

func (f *fake) create(name string, columns ...string) {
	shape := &source.Table{Name: source.Name{Schema: "public", Name: name}, ID: name, LastColumn: len(columns)}
	for i, text := range columns {
		shape.Columns = append(shape.Columns, column(i+1, text))
	}
	shape.Key, shape.Identity = []string{shape.Columns[0].Name}, []string{shape.Columns[0].Name}
	f.update(func() { f.tables[name] = &fakeTable{shape, map[string][]string{}} })
}

// migrate changes a table's shape and each of its rows, and logs nothing.
func (f *fake) migrate(name string, reshape func(*source.Table), rewrite func([]string) []string) {
	f.update(func() {
		table := f.tables[name]
		shape := *table.shape
		shape.Columns = slices.Clone(shape.Columns)
		reshape(&shape)
		table.shape = &shape
		for key, row := range table.rows {
			table.rows[key] = rewrite(slices.Clone(row))
		}
	})
}

func fields(values []string) (row []source.Field) {
	for _, value := range values {
		row = append(row, source.Field{Form: source.Text, Data: []byte(value)})
	}
	return row
}

// write commits some changes, each "table value …" to put a row, "table -key" to delete one, or "table" to truncate.
func (f *fake) write(changes ...string) {
	f.update(func() {
		var logged []source.Change
		for _, text := range changes {
			words := strings.Fields(text)
			logged = append(logged, f.tables[words[0]].change(words[1:]))
		}
		f.log = append(f.log, logged)
	})
}

func (t *fakeTable) change(values []string) source.Change {
	if len(values) == 0 {
		clear(t.rows)
		return source.Change{Op: source.Truncate, Table: t.shape}
	}
	key, isDelete := strings.CutPrefix(values[0], "-")
	old, op := t.rows[key], source.Update
	if isDelete {
		delete(t.rows, key)
		return source.Change{Op: source.Delete, Table: t.shape, Old: fields(old)}
	}
	if t.rows[key] = values; old == nil {
		op = source.Insert
	}
	return source.Change{Op: op, Table: t.shape, New: fields(values)}
}

func (f *fake) cut() { f.update(func() { f.cuts++ }) }

func (f *fake) forget() {
	f.update(func() { f.forgotten, f.cuts = fakePosition(len(f.log)), f.cuts+1 })
}

func (f *fake) hold(table string) (release func()) {
	gate := make(chan struct{})
	f.update(func() { f.held[table] = gate })
	return func() { close(gate) }
}

func (f *fake) readsOf(table string) (count int) {
	f.update(func() { count = f.reads[table] })
	return count
}

// fakePosition counts the transactions before it.
type fakePosition int

func (p fakePosition) Reached(mark source.Position) bool { return p >= mark.(fakePosition) }
func (p fakePosition) String() string                    { return strconv.Itoa(int(p)) }

func (*fake) ParsePosition(text string) (source.Position, error) {
	n, err := strconv.Atoi(text)
	return fakePosition(n), err
}

func (*fake) Check(context.Context) error   { return nil }
func (*fake) Release(context.Context) error { return nil }
func (*fake) Close()                        {}

func (f *fake) Establish(ctx context.Context) (source.Position, error) {
	head, err := f.Head(ctx)
	return head.Position, err
}

func (f *fake) Head(context.Context) (source.Head, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return source.Head{Position: fakePosition(len(f.log)), RetainedBytes: -1}, nil
}

func (f *fake) Select(_ context.Context, chosen source.Selection) (*source.Listing, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	listing := &source.Listing{DefaultSchema: "public"}
	for _, name := range slices.Sorted(maps.Keys(f.tables)) {
		shape := f.tables[name].shape
		_, isMember := chosen.IDs[shape.ID]
		isNamed := slices.ContainsFunc(chosen.Names, func(n source.Name) bool { return n.Name == name })
		if isMember || isNamed || chosen.All && !slices.Contains(chosen.Except, shape.Name) {
			listing.Tables = append(listing.Tables, shape)
		}
	}
	return listing, nil
}

func (f *fake) Follow(ctx context.Context, from source.Position, _ []*source.Table, sink source.Sink) error {
	f.mu.Lock()
	cuts, isLost := f.cuts, from.(fakePosition) < max(f.forgotten, f.acknowledged)
	f.mu.Unlock()
	if isLost {
		return &source.Lost{Reason: "the log is gone"}
	}
	err := sink.Pass(from)
	for at := from.(fakePosition); err == nil; {
		f.mu.Lock()
		log, changed, isCut := f.log[at:], f.changed, f.cuts != cuts
		f.acknowledged = max(f.acknowledged, sink.Durable().(fakePosition))
		f.mu.Unlock()
		if isCut {
			return errors.New("the connection was cut")
		}
		for _, changes := range log {
			err = errors.Join(err, sink.Begin(at, time.Now()))
			for i := 0; err == nil && i < len(changes); i++ {
				err = sink.Change(&changes[i])
			}
			if at++; err != nil {
				return err
			}
			err = sink.Commit(at)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

type fakeSnapshot struct {
	of     *fake
	at     fakePosition
	tables map[string]fakeTable
}

func (f *fake) Snapshot(_ context.Context, tables []*source.Table, _ int) (source.Snapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	snapshot := &fakeSnapshot{f, fakePosition(len(f.log)), map[string]fakeTable{}}
	for _, asked := range tables {
		if table := f.tables[asked.Name.Name]; table != nil {
			snapshot.tables[asked.Name.Name] = fakeTable{table.shape, maps.Clone(table.rows)}
		}
	}
	return snapshot, nil
}

func (s *fakeSnapshot) Position() source.Position { return s.at }
func (*fakeSnapshot) Close()                      {}

func (s *fakeSnapshot) Tables() (shapes []*source.Table) {
	for _, table := range s.tables {
		shapes = append(shapes, table.shape)
	}
	return shapes
}

func (s *fakeSnapshot) Read(ctx context.Context, table *source.Table, emit func([]source.Field) error) error {
	var gate chan struct{}
	s.of.update(func() {
		s.of.reads[table.Name.Name]++
		gate = s.of.held[table.Name.Name]
	})
	if gate != nil {
		select {
		case <-gate:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for _, row := range s.tables[table.Name.Name].rows {
		if err := emit(fields(row)); err != nil {
			return err
		}
	}
	return nil
}
