package datastream

import (
	"context"
	"io"
	"slices"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Env is what a scan needs of the statement that it runs for.
type Env interface {
	types.Env
	Context() context.Context
}

// order is what a scan is to read.
type order struct {
	engine *Engine
	env    Env
	table  *catalog.Relation
	// output names the batch's columns.
	output     []string
	conditions division
	// limit is zero if all rows may be wanted.
	limit int64
}

// scan is a running read of a table.
type scan struct {
	order
	remote.Traffic
	apiKey   string
	watchdog *remote.Watchdog
	call     call
	// answered says that the server is a Freshet.
	answered bool

	reader     rowtext.Reader
	skipHeader bool
	// names are those of a record's fields, and records counts the records read.
	names   []string
	records int64
	// origin is the latest record's. Only shaped records tell it.
	origin rowtext.Origin
	shaped bool
	// columns are the fields that are decoded: the batch's, and those that keep needs.
	columns []rowtext.Column
	// keep is nil, or the conditions that neither the plan nor the server applies.
	keep  func(position int) bool
	batch types.Batch
}

// Open implements [run.Request].
func (r request) Open(f *run.Frame, planned *plan.Foreign, args []types.Value) (plan.Batches, error) {
	s := &scan{order: order{
		engine: r.engine, env: f, table: r.table,
		conditions: divide(r.table, r.pushed.Bind(args), f), limit: r.rowsWanted(args),
	}}
	for _, column := range planned.Columns {
		s.output = append(s.output, r.table.Columns[r.table.Position(column.ID)].Name)
	}
	if err := s.start(); err != nil {
		s.Close()
		return nil, s.blame(err)
	}
	return s, nil
}

func (s *scan) start() (err error) {
	output, conditions := s.output, s.conditions
	s.watchdog = remote.NewWatchdog(s.table)
	s.call = call{
		engine: s.engine, endpoint: endpoint{remote.Address(s.table), s.table.External().Options["tls"] == "true"},
	}
	if s.apiKey, err = outbound.Resolve(s.table.External().Secrets["apikey"]); err != nil {
		return err
	}
	// Even the conditions that are sent need their columns, in case the server declines them.
	offer := s.offer(slices.Concat(output, conditions.columns))
	offer.Filter = conditions.offered
	if conditions.unsent == nil {
		offer.Limit = s.limit
	}
	request := &ReadRequest{
		Table: s.table.External().Options["table"], Filter: conditions.text, ApiKey: []byte(s.apiKey),
	}
	var answer *Answer
	err = s.watchdog.Wait(s.env.Context(), func() (err error) {
		answer, err = s.call.start(s.watchdog.Context(), request, offer)
		return err
	})
	if err != nil {
		return err
	}
	local := conditions.unsent
	s.answered = answer != nil
	if s.answered && !answer.Filtered {
		local = append(local, conditions.sent...)
	}
	s.expect(offer, s.answered && answer.Shaped)
	return s.prepareColumns(output, local)
}

func (s *scan) offer(used []string) *Offer {
	offer := &Offer{
		Zone: s.env.Zone().String(), SkipHeader: s.table.External().Options["header"] == "true", Origins: true,
	}
	offer.DateStyle, _ = s.env.Setting("DateStyle")
	for _, column := range s.table.Columns {
		offer.Columns = append(offer.Columns, OfferedColumn{
			Name: column.Name, Type: column.Type.OID, Mod: column.Mod, Unused: !slices.Contains(used, column.Name),
		})
	}
	return offer
}

// expect settles what a record looks like.
func (s *scan) expect(offer *Offer, shaped bool) {
	for _, column := range offer.Columns {
		if !shaped || !column.Unused {
			s.names = append(s.names, column.Name)
		}
	}
	s.shaped, s.skipHeader = shaped, offer.SkipHeader && !shaped
	s.reader.KeepEmptyLines = len(s.table.Columns) == 1 && rowtext.IsString(s.table.Columns[0].Type)
}

func (s *scan) prepareColumns(output []string, local []filter.Expr) (err error) {
	vectors := map[string]*types.Vector{}
	for _, name := range slices.Concat(output, filter.ColumnNames(local...)) {
		if column := s.table.Column(name); vectors[name] == nil {
			vectors[name] = types.NewVector(column.Type)
			s.columns = append(s.columns, rowtext.Column{
				Name: name, Mod: column.Mod, NotNull: column.NotNull, Field: slices.Index(s.names, name),
				Vector: vectors[name],
			})
		}
	}
	for _, name := range output {
		s.batch.Columns = append(s.batch.Columns, vectors[name])
	}
	if local != nil {
		s.keep, err = filter.Compile(filter.Apply(filter.And, local...), vectors, s.env)
	}
	return err
}

// Next implements [plan.Batches]. It yields what has arrived rather than wait to fill a batch.
func (s *scan) Next() (*types.Batch, error) {
	for _, column := range s.columns {
		column.Vector.Reset(types.BatchSize)
	}
	for {
		rows, err := s.decodeArrived()
		if err == nil && rows > 0 {
			s.batch.Rows = types.All(rows)
			return &s.batch, nil
		}
		if err == nil && s.reader.Finished() {
			return nil, nil
		}
		if err == nil {
			err = s.watchdog.Wait(s.env.Context(), s.receive)
		}
		if s.mayBlameFilter(err) {
			return s.retryUnfiltered()
		}
		if err != nil {
			return nil, s.blame(err)
		}
	}
}

// mayBlameFilter reports whether the server has failed before its first row, with a filter that it may not take: its
// columns may have other names or types, or character sets that cannot hold a value.
func (s *scan) mayBlameFilter(err error) bool {
	hasFilter := s.conditions.text != "" || s.conditions.offered != ""
	timedOut := s.watchdog.Context().Err() != nil
	return pgerr.Is(err, pgerr.FDWError) && hasFilter && s.Rows == 0 && !timedOut
}

func (s *scan) retryUnfiltered() (*types.Batch, error) {
	s.Close()
	*s = scan{order: s.order}
	s.conditions = s.conditions.withheld()
	if err := s.start(); err != nil {
		return nil, s.blame(err)
	}
	return s.Next()
}

func (s *scan) receive() error {
	chunk, err := s.call.receive()
	switch {
	case err == io.EOF:
		s.reader.Finish()
		s.Close()
	case err != nil && s.answered:
		return s.call.refine(err)
	case err != nil:
		return err
	default:
		s.Bytes += int64(len(chunk))
		s.reader.Feed(chunk)
	}
	return nil
}

func (s *scan) decodeArrived() (rows int, err error) {
	for rows < types.BatchSize {
		fields, err := s.reader.Next()
		if err != nil {
			return 0, rowtext.AtRecord(err, s.records+1)
		}
		if fields == nil {
			break
		}
		s.records++
		if s.records == 1 && s.skipHeader {
			continue
		}
		s.Rows++
		if s.shaped {
			fields = s.origin.Follow(fields, len(s.names))
		}
		if err := rowtext.CheckWidth(fields, s.names, s.records); err != nil {
			return 0, err
		}
		record := rowtext.Record{Fields: fields, Number: s.records, Valid: s.reader.Valid(), Origin: s.origin}
		if err := rowtext.Decode(s.env, s.columns, rows, &record); err != nil {
			return 0, s.origin.Locate(err)
		}
		if s.keep == nil || s.keep(rows) {
			rows++
		}
	}
	return rows, nil
}

func (s *scan) blame(err error) error {
	return remote.Blame(s.env.Context(), s.table, s.apiKey, err)
}

// Close implements [plan.Batches]. It cancels the stream if that has not ended.
func (s *scan) Close() {
	s.watchdog.End()
	s.call.release()
}
