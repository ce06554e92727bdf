package rowtext

import "bytes"

// needsQuotes includes the first byte of a byte-order mark, which would be dropped at the start.
var needsQuotes = [256]bool{',': true, '"': true, '\\': true, '\n': true, '\r': true, 0xef: true}

// AppendRecord writes a record and its line end. It never writes an empty line, which a reader
// might skip: a record of no fields gets one that is empty.
func AppendRecord(out []byte, fields []Field) []byte {
	if len(fields) == 0 || len(fields) == 1 && fields[0] == (Field{}) {
		return append(out, "\"\"\n"...)
	}
	for _, field := range fields {
		out = append(appendField(out, field), ',')
	}
	out[len(out)-1] = '\n'
	return out
}

func appendField(out []byte, field Field) []byte {
	if field.Null {
		return append(out, `\N`...)
	}
	text := field.Text
	// Some readers trim what is not quoted.
	if text != "NULL" && (text == "" || text[0] != ' ' && text[len(text)-1] != ' ') &&
		firstOf(&needsQuotes, text) == len(text) {
		return append(out, text...)
	}
	out = append(out, '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			out = append(out, '\\')
		}
		out = append(out, text[i])
	}
	return append(out, '"')
}

// WholeRecords is the length of the longest run of whole records at the start of data that fits in
// limit bytes, or else of the first record. It is zero if no record ends in data. It takes
// malformed data in its stride, since that is for whoever reads the records to refuse.
func WholeRecords(data []byte, limit int) (length int) {
	head := data[:min(limit, len(data))]
	if end := bytes.LastIndexByte(head, '\n'); end >= 0 && bytes.IndexByte(head, '"') < 0 &&
		bytes.IndexByte(head, '\\') < 0 {
		return end + 1
	}
	quoted, mayOpen := false, true
	for i := 0; i < len(data) && (i < limit || length == 0); i++ {
		c := data[i]
		switch {
		case c == '\\':
			i++
		case c == '"' && (quoted || mayOpen):
			quoted = !quoted
		case !quoted && (c == '\n' || c == '\r' && i+1 < len(data) && data[i+1] != '\n'):
			length = i + 1
		default:
			mayOpen = c == ','
			continue
		}
		// A quote opens at a field's start, and reopens straight after closing, as a doubled one.
		mayOpen = c != '\\'
	}
	return length
}
