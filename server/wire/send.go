package wire

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgproto3/v2"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Signal is a message that has no content.
type Signal byte

// The signals.
const (
	ParseComplete   Signal = '1'
	BindComplete    Signal = '2'
	CloseComplete   Signal = '3'
	EmptyQuery      Signal = 'I'
	NoData          Signal = 'n'
	PortalSuspended Signal = 's'
	CopyOutDone     Signal = 'c'
)

// Field describes one column of a result.
type Field = pgproto3.FieldDescription

// begin starts a message whose length finish fills in.
func (c *Conn) begin(frameType byte) (start int) {
	c.out = append(c.out, frameType, 0, 0, 0, 0)
	return len(c.out) - 4
}

func (c *Conn) finish(start int) { binary.BigEndian.PutUint32(c.out[start:], uint32(len(c.out)-start)) }

// Send queues a signal.
func (c *Conn) Send(signal Signal) { c.finish(c.begin(byte(signal))) }

// SendLoggedIn queues AuthenticationOk and the session's key.
func (c *Conn) SendLoggedIn(key Key) {
	c.keep((&pgproto3.AuthenticationOk{}).Encode(c.out))
	c.keep((&pgproto3.BackendKeyData{ProcessID: key.ProcessID, SecretKey: key.Secret}).Encode(c.out))
}

// SendParameterStatus queues the value of a setting that clients follow.
func (c *Conn) SendParameterStatus(name, value string) {
	c.keep((&pgproto3.ParameterStatus{Name: name, Value: value}).Encode(c.out))
}

// SendNotification queues a NotificationResponse.
func (c *Conn) SendNotification(sender uint32, channel, payload string) {
	c.keep((&pgproto3.NotificationResponse{PID: sender, Channel: channel, Payload: payload}).Encode(c.out))
}

// SendReady queues ReadyForQuery.
func (c *Conn) SendReady(transactionStatus byte) {
	c.keep((&pgproto3.ReadyForQuery{TxStatus: transactionStatus}).Encode(c.out))
}

// SendParameterTypes queues ParameterDescription.
func (c *Conn) SendParameterTypes(oids []uint32) {
	c.keep((&pgproto3.ParameterDescription{ParameterOIDs: oids}).Encode(c.out))
}

// SendFields queues RowDescription.
func (c *Conn) SendFields(fields []Field) {
	c.keep((&pgproto3.RowDescription{Fields: fields}).Encode(c.out))
}

// SendRow queues a DataRow, whose values are appended straight to the output. appendValue returns
// nil for NULL.
func (c *Conn) SendRow(columns int, appendValue func(out []byte, column int) []byte) error {
	// c.out changes only at the end, so that a panic in appendValue leaves no half a message.
	start := len(c.out) + 1
	out := binary.BigEndian.AppendUint16(append(c.out, 'D', 0, 0, 0, 0), uint16(columns))
	for column := range columns {
		out = binary.BigEndian.AppendUint32(out, math.MaxUint32)
		if longer := appendValue(out, column); longer != nil {
			binary.BigEndian.PutUint32(longer[len(out)-4:], uint32(len(longer)-len(out)))
			out = longer
		}
		if len(out)-start > math.MaxInt32/2 {
			return pgerr.New(pgerr.ProgramLimitExceeded, "a row of the result is larger than 1 GiB")
		}
		// The last value is exempt, so that whatever has been stored can be read on its own.
		if err := valuesize.Check(len(out) - start); err != nil && column < columns-1 {
			return err
		}
	}
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start))
	return c.queueRow(out)
}

// SendComplete queues CommandComplete. The tag ends with the count of rows unless that is negative.
func (c *Conn) SendComplete(command string, rows int64) {
	tag := append(c.complete.CommandTag[:0], command...)
	if command == "INSERT" {
		tag = append(tag, " 0"...) // once the new row's OID
	}
	if rows >= 0 {
		tag = strconv.AppendInt(append(tag, ' '), rows, 10)
	}
	c.complete.CommandTag = tag
	c.keep(c.complete.Encode(c.out))
}

// SendCopyIn queues CopyInResponse.
func (c *Conn) SendCopyIn(isBinary bool, columns int) {
	format, formats := copyFormats(isBinary, columns)
	c.keep((&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: formats}).Encode(c.out))
}

// SendCopyOut queues CopyOutResponse.
func (c *Conn) SendCopyOut(isBinary bool, columns int) {
	format, formats := copyFormats(isBinary, columns)
	c.keep((&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: formats}).Encode(c.out))
}

func copyFormats(isBinary bool, columns int) (format byte, formats []uint16) {
	if isBinary {
		format = 1
	}
	for range columns {
		formats = append(formats, uint16(format))
	}
	return format, formats
}

// SendCopyData queues a row of COPY TO.
func (c *Conn) SendCopyData(data []byte) error {
	out, err := (&pgproto3.CopyData{Data: data}).Encode(c.out)
	if err != nil {
		return err
	}
	return c.queueRow(out)
}

// SendError queues an ErrorResponse. The severity is ERROR or FATAL.
func (c *Conn) SendError(severity string, err *pgerr.Error) {
	c.keep(errorResponse(severity, err).Encode(c.out))
}

// SendNotice queues a NoticeResponse.
func (c *Conn) SendNotice(severity string, notice *pgerr.Error) {
	c.keep((*pgproto3.NoticeResponse)(errorResponse(severity, notice)).Encode(c.out))
}

func errorResponse(severity string, err *pgerr.Error) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(err.Code), Position: int32(err.Position),
		Message: printable(err.Message), Detail: printable(err.Detail),
		Hint: printable(err.Hint), Where: printable(err.Where), Routine: err.Routine,
		SchemaName: err.Schema, TableName: err.Table, ColumnName: err.Column, ConstraintName: err.Constraint,
	}
}

// printable keeps quoted input from ending a field early, or from failing the client's decoder.
func printable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
