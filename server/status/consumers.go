package status

import (
	"context"
	"fmt"
	"time"

	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Kind is a kind of consumer, as the names of its metrics begin.
type Kind string

// The kinds.
const (
	Stream     Kind = "stream"
	DataStream Kind = "data_stream"
)

// Identity tells one consumer from all others.
type Identity struct {
	Kind                   Kind
	Database, Schema, Name string
}

// Consumer is how far a stream or a data stream has got in the change log.
type Consumer struct {
	Identity
	Source, Target, State  string
	Backlog, RetainedBytes int64
	Lag                    time.Duration
	// Handled counts a stream's events, and the changes and rows that a data stream has read.
	Handled   int64
	LastError string
}

// Running is false of a consumer that waits for an operator.
func (c Consumer) Running() bool {
	return c.State != "suspended" && c.State != "quarantined" && c.State != "stale"
}

// streamsQuery groups, because a draining stream may share its name with a new one. Of the states,
// suspended is the greatest.
const streamsQuery = `SELECT schema_name, stream_name, max(source), max(target), max(status), sum(backlog)::int8, sum(retained_bytes)::int8,
	extract(epoch FROM max(lag))::float8, sum(delivered)::int8, coalesce(max(last_error), '') FROM freshet.streams GROUP BY 1, 2`

const dataStreamsQuery = `SELECT 'data'::text, stream_name, source, ''::text, lower(replace(status, '_', ' ')), backlog, retained_bytes,
	extract(epoch FROM lag)::float8, rows_read, coalesce(last_error, '') FROM freshet.data_streams`

// Consumers lists those of every database, from the views that users read.
func Consumers(ctx context.Context, engine *sql.Engine) (all []Consumer, err error) {
	read := func(kind Kind, database *catalog.Database, text string) error {
		rows, err := query(ctx, engine, database.ID, text)
		for _, row := range rows {
			all = append(all, Consumer{
				Identity: Identity{kind, database.Name, row[0].Text(), row[1].Text()},
				Source:   row[2].Text(), Target: row[3].Text(), State: row[4].Text(), Backlog: row[5].Int(),
				RetainedBytes: row[6].Int(),
				Lag:           seconds(row[7]), Handled: row[8].Int(), LastError: row[9].Text(),
			})
		}
		return err
	}
	cat := engine.Catalog()
	for database := range cat.Databases() {
		if err := read(Stream, database, streamsQuery); err != nil {
			return nil, fmt.Errorf("cannot read the streams of database %q: %w", database.Name, err)
		}
	}
	err = read(DataStream, cat.Database(catalog.RelationalAI), dataStreamsQuery)
	return all, err
}

func query(
	ctx context.Context, engine *sql.Engine, database catalog.OID, text string,
) (rows [][]types.Value, err error) {
	err = engine.AsSuperuser(ctx, database, func(f *run.Frame) (err error) {
		rows, err = f.Exec(text)
		return err
	})
	return rows, err
}

func seconds(value types.Value) time.Duration {
	return time.Duration(value.Float() * float64(time.Second))
}
