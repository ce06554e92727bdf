// Package textfile knows the ways in which people save delimited text: the encodings, and the
// slips that deserve a hint.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ByteOrderMark is what Windows programs put at the start of a UTF-8 file.
const ByteOrderMark = "\xef\xbb\xbf"

var encodings = map[string]encoding.Encoding{
	"utf8": encoding.Nop, "unicode": encoding.Nop, "sqlascii": encoding.Nop,
	"utf16":   utf.UTF16(utf.LittleEndian, utf.UseBOM),
	"utf16le": utf.UTF16(utf.LittleEndian, utf.IgnoreBOM), "utf16be": utf.UTF16(utf.BigEndian, utf.IgnoreBOM),
	"latin1": charmap.ISO8859_1, "latin2": charmap.ISO8859_2, "latin3": charmap.ISO8859_3, "latin4": charmap.ISO8859_4,
	"latin5": charmap.ISO8859_9, "latin6": charmap.ISO8859_10, "latin7": charmap.ISO8859_13,
	"latin8": charmap.ISO8859_14,
	"latin9": charmap.ISO8859_15, "latin10": charmap.ISO8859_16,
	"iso88591": charmap.ISO8859_1, "iso88592": charmap.ISO8859_2, "iso88595": charmap.ISO8859_5,
	"iso88596": charmap.ISO8859_6,
	"iso88597": charmap.ISO8859_7, "iso88598": charmap.ISO8859_8, "iso885915": charmap.ISO8859_15,
	"win866": charmap.CodePage866, "win874": charmap.Windows874, "win1250": charmap.Windows1250,
	"win1251": charmap.Windows1251,
	"win1252": charmap.Windows1252, "win1253": charmap.Windows1253, "win1254": charmap.Windows1254,
	"win1255": charmap.Windows1255,
	"win1256": charmap.Windows1256, "win1257": charmap.Windows1257, "win1258": charmap.Windows1258,
	"koi8r": charmap.KOI8R, "koi8u": charmap.KOI8U, "macintosh": charmap.Macintosh,
	"sjis": japanese.ShiftJIS, "shiftjis": japanese.ShiftJIS, "eucjp": japanese.EUCJP, "euckr": korean.EUCKR,
	"uhc": korean.EUCKR,
	"gbk": simplifiedchinese.GBK, "gb18030": simplifiedchinese.GB18030, "big5": traditionalchinese.Big5,
}

// Encoding finds an encoding by PostgreSQL's name or a common one, in any case and punctuation.
// UTF-8 is [encoding.Nop], and an unknown name gives nil.
func Encoding(name string) encoding.Encoding {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	return encodings[strings.NewReplacer("windows", "win", "cp", "win").Replace(name)]
}

// Decode converts a file to UTF-8. What the encoding cannot explain comes out as invalid UTF-8,
// so that the reader's own check refuses it with its line.
func Decode(file io.Reader, from encoding.Encoding) io.Reader {
	if from == encoding.Nop {
		return file
	}
	return transform.NewReader(file, decoderOf(from))
}

// DecodeSaved is [Decode] for a file whose byte-order mark, if it has one, overrides the declared encoding.
func DecodeSaved(file io.Reader, declared encoding.Encoding) io.Reader {
	return transform.NewReader(file, utf.BOMOverride(decoderOf(declared)))
}

func decoderOf(from encoding.Encoding) transform.Transformer {
	if from == encoding.Nop {
		return transform.Nop
	}
	return strictDecoder{from.NewDecoder()}
}

// strictDecoder spoils the replacement characters that a decoder writes in place of an error.
type strictDecoder struct{ transform.Transformer }

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	for rest := dst[:written]; ; {
		at := bytes.Index(rest, []byte("\ufffd"))
		if at < 0 {
			return written, read, err
		}
		rest[at], rest = 0xff, rest[at:]
	}
}

// Delimiter is a character that commonly parts fields.
type Delimiter struct {
	Char rune
	// Plural names it in a hint.
	Plural string
}

var delimiters = []Delimiter{{',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "vertical bars"}}

// OtherDelimiter finds a delimiter that a line has more of than the one in use.
func OtherDelimiter(line string, used rune) (other Delimiter, found bool) {
	most := strings.Count(line, string(used))
	for _, delimiter := range delimiters {
		if count := strings.Count(line, string(delimiter.Char)); count > most {
			other, found, most = delimiter, true, count
		}
	}
	return other, found
}

// String says what the delimiter suggests about a file.
func (d Delimiter) String() string {
	return fmt.Sprintf("The fields seem to be separated by %s", d.Plural)
}
