package datastream

import (
	"io"
	"slices"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// scan is a running read of a table.
type scan struct {
	remote.Traffic
	session  plug.Session
	table    *catalog.Relation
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
	// columns are the fields that are decoded: the batch's, and those that keep needs.
	columns []rowtext.Column
	// keep is nil, or the conditions that neither the plan nor the server applies.
	keep  func(position int) bool
	batch types.Batch
}

// Open implements [plug.Request].
func (r request) Open(session plug.Session, planned *plan.Foreign, args []types.Value) (plug.Rows, error) {
	s := &scan{
		session: session, table: r.table, watchdog: remote.NewWatchdog(r.table),
		call: call{engine: r.engine, endpoint: endpoint{remote.Address(r.table), r.table.Options["tls"] == "true"}},
	}
	var output []string
	for _, column := range planned.Columns {
		output = append(output, r.table.Columns[r.table.Position(column.ID)].Name)
	}
	if err := s.start(output, divide(r.pushed.Bind(args), session.Zone()), r.rowsWanted(args)); err != nil {
		s.Close()
		return nil, s.blame(err)
	}
	return s, nil
}

func (s *scan) start(output []string, conditions division, limit int64) (err error) {
	if s.apiKey, err = outbound.Resolve(s.table.Secrets["apikey"]); err != nil {
		return err
	}
	// Even the conditions that are sent need their columns, in case the server declines them.
	offer := s.offer(slices.Concat(output, filter.ColumnNames(conditions.sent...), filter.ColumnNames(conditions.unsent...)))
	if conditions.unsent == nil {
		offer.Limit = limit
	}
	var answer *Answer
	err = s.watchdog.Wait(s.session.Context(), func() (err error) {
		answer, err = s.call.start(s.watchdog.Context(), &Request{s.table.Options["table"], conditions.text, s.apiKey}, offer)
		return err
	})
	if err != nil {
		return err
	}
	local := conditions.unsent
	if s.answered = answer != nil; s.answered && !answer.Filtered {
		local = append(local, conditions.sent...)
	}
	s.expect(offer, s.answered && answer.Shaped)
	return s.prepareColumns(output, local)
}

func (s *scan) offer(used []string) *Offer {
	offer := &Offer{Zone: s.session.Zone().String(), SkipHeader: s.table.Options["header"] == "true"}
	offer.DateStyle, _ = s.session.Setting("DateStyle")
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
	s.skipHeader = offer.SkipHeader && !shaped
	s.reader.KeepEmptyLines = len(s.table.Columns) == 1 && rowtext.IsString(s.table.Columns[0].Type)
}

func (s *scan) prepareColumns(output []string, local []filter.Expr) (err error) {
	vectors := map[string]*types.Vector{}
	for _, name := range slices.Concat(output, filter.ColumnNames(local...)) {
		if column := s.table.Column(name); vectors[name] == nil {
			vectors[name] = types.NewVector(column.Type)
			s.columns = append(s.columns, rowtext.Column{
				Name: name, Mod: column.Mod, NotNull: column.NotNull, Field: slices.Index(s.names, name), Vector: vectors[name],
			})
		}
	}
	for _, name := range output {
		s.batch.Columns = append(s.batch.Columns, vectors[name])
	}
	if local != nil {
		s.keep, err = filter.Compile(filter.Apply(filter.And, local...), vectors, s.session)
	}
	return err
}

// Next implements [plug.Rows]. It yields what has arrived rather than wait to fill a batch.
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
			err = s.watchdog.Wait(s.session.Context(), s.receive)
		}
		if err != nil {
			return nil, s.blame(err)
		}
	}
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
		if s.records++; s.records == 1 && s.skipHeader {
			continue
		}
		s.Rows++
		if err := rowtext.CheckWidth(fields, s.names, s.records); err != nil {
			return 0, err
		}
		if err := rowtext.Decode(s.session, s.columns, rows, fields, s.reader.Valid(), s.records); err != nil {
			return 0, err
		}
		if s.keep == nil || s.keep(rows) {
			rows++
		}
	}
	return rows, nil
}

func (s *scan) blame(err error) error {
	return remote.Blame(s.session.Context(), s.table, s.apiKey, err)
}

// Close implements [plug.Rows]. It cancels the stream if that has not ended.
func (s *scan) Close() {
	s.watchdog.End()
	s.call.release()
}
