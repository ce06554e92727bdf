package rowtext

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Origin is where a record starts in a file. It is zero for a record from elsewhere.
//
// Between two Freshets each side keeps the latest record's origin, so that the client can say where a bad value is.
// A record that does not come from the next line has one more field, its mark: "LINE", or "LINE FILE" in a new file.
type Origin struct {
	File string
	Line int64
}

// Mark moves the sender on to a record's origin, and adds a mark to its fields if the receiver needs one.
func (o *Origin) Mark(fields []Field, next Origin) []Field {
	last := *o
	*o = next
	switch {
	case next.File != last.File:
		return append(fields, Field{Text: fmt.Sprintf("%d %s", next.Line, next.File)})
	case next.File != "" && next.Line != last.Line+1:
		return append(fields, Field{Text: strconv.FormatInt(next.Line, 10)})
	}
	return fields
}

// Follow moves the receiver on to a record that should have width fields, and returns them without the mark.
func (o *Origin) Follow(fields []Field, width int) []Field {
	o.Line++
	if len(fields) != width+1 {
		return fields
	}
	number, file, newFile := strings.Cut(fields[width].Text, " ")
	line, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return fields
	}
	o.Line = line
	if newFile {
		o.File = strings.ToValidUTF8(file, "?")
	}
	return fields[:width]
}

// Locate puts the file and the line before an error's message, if they are known.
func (o *Origin) Locate(err error) error {
	if o.File == "" {
		return err
	}
	failure := pgerr.From(err)
	failure.Message = fmt.Sprintf("%s: line %d: %s", o.File, o.Line, failure.Message)
	return failure
}
