package gateway

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/rowtext"
)

const (
	// A slow read sends what it has after flushInterval, so that the client does not time out. The
	// clock is looked at once in pulseRecords.
	flushInterval = 250 * time.Millisecond
	pulseRecords  = 256
)

// errEnough stops a source once the client has the rows that it asked for.
var errEnough = errors.New("the limit is reached")

// output is the way from a source to one client.
type output struct {
	stream     grpc.ServerStream
	chunkBytes int
	// filter is nil when there is none, and offer for a stock client.
	filter filter.Expr
	offer  *datastream.Offer

	begun bool
	// names are those of the first header.
	names []string
	// shape is nil while records pass as they are.
	shape *shape
	// records counts what the source has yielded, and rows what has passed. limit is zero if unset.
	records, rows, limit int64
	// origin is set by a source that has files and lines, before each record. sentOrigin is what the client knows.
	origin, sentOrigin rowtext.Origin

	chunk    []byte
	lastSent time.Time
}

func newOutput(stream grpc.ServerStream, filterText string, chunkBytes int) (_ *output, err error) {
	o := &output{stream: stream, chunkBytes: chunkBytes, lastSent: time.Now()}
	headers, _ := metadata.FromIncomingContext(stream.Context())
	if o.offer, err = datastream.OfferIn(headers); err != nil {
		return nil, fmt.Errorf("the client's offer is malformed: %w", err)
	}
	if o.offer != nil && o.offer.Filter != "" {
		filterText = o.offer.Filter
	}
	o.filter, err = filter.Parse(filterText)
	return o, err
}

// wantsShaping reports whether the client gains from records rather than a file's own bytes.
func (o *output) wantsShaping() bool {
	return o.offer != nil && (o.filter != nil || o.offer.Limit > 0 || o.offer.SkipHeader ||
		slices.ContainsFunc(o.offer.Columns, func(column datastream.OfferedColumn) bool { return column.Unused }))
}

// skipsHeader reports whether the client's table says that files start with a header.
func (o *output) skipsHeader() bool { return o.offer != nil && o.offer.SkipHeader }

// width is how many fields a record must have under a header that may be nil, or zero if any will do.
func (o *output) width(names []string) int {
	if names == nil && o.offer != nil {
		return len(o.offer.Columns)
	}
	return len(names)
}

// begin comes before the records of each file or query. names is nil if their fields have none.
func (o *output) begin(names []string) error {
	first := !o.begun
	o.begun = true
	if o.offer == nil {
		if !first && !slices.Equal(names, o.names) {
			return errors.New("its header differs from the first file's")
		}
		o.names = names
		return nil
	}
	if first {
		if err := o.agree(); err != nil {
			return err
		}
	}
	return o.shape.locate(names)
}

func (o *output) agree() error {
	o.shape = newShape(o.offer)
	filtered := o.filter == nil || o.shape.tryFilter(o.filter)
	if filtered {
		o.limit = o.offer.Limit
	}
	return o.stream.SendHeader((&datastream.Answer{Shaped: true, Filtered: filtered}).Metadata())
}

// record sends a record, if it is wanted. number is its place in its file or result.
func (o *output) record(fields []rowtext.Field, number int64) (err error) {
	o.records++
	if o.records%pulseRecords == 0 && time.Since(o.lastSent) > flushInterval {
		if err := o.pulse(); err != nil {
			return err
		}
	}
	if o.shape != nil {
		var wanted bool
		fields, wanted, err = o.shape.apply(rowtext.Record{Fields: fields, Number: number, Origin: o.origin})
		if !wanted {
			return err
		}
		if o.offer.Origins && len(fields) > 0 {
			fields = o.sentOrigin.Mark(fields, o.origin)
		}
	}
	before := len(o.chunk)
	o.chunk = rowtext.AppendRecord(o.chunk, fields)
	if len(o.chunk) > o.chunkBytes && before > 0 {
		err = o.send(o.chunk[:before])
		o.chunk = append(o.chunk[:0], o.chunk[before:]...)
	}
	o.rows++
	if o.rows == o.limit && err == nil {
		return errEnough
	}
	return err
}

// pulse shows a Freshet that the read is alive, even when no row has passed the filter.
func (o *output) pulse() error {
	if len(o.chunk) == 0 && o.offer != nil {
		o.lastSent = time.Now()
		return o.stream.SendMsg(datastream.ChunkFrame(nil))
	}
	return o.flush()
}

func (o *output) flush() error {
	err := o.send(o.chunk)
	o.chunk = o.chunk[:0]
	return err
}

// send cuts a chunk only if one record is more than a client accepts.
func (o *output) send(chunk []byte) error {
	o.lastSent = time.Now()
	for part := range slices.Chunk(chunk, datastream.MaxChunkBytes) {
		if err := o.stream.SendMsg(datastream.ChunkFrame(part)); err != nil {
			return err
		}
	}
	return nil
}
