package rowtext

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/sql/pgerr"
)

func readAll(data []byte, chunkSize int, keepEmptyLines bool) (records [][]Field, err error) {
	reader := Reader{KeepEmptyLines: keepEmptyLines}
	for {
		fields, err := reader.Next()
		switch {
		case fields != nil:
			records = append(records, slices.Clone(fields))
		case err != nil || reader.Finished():
			return records, err
		case len(data) == 0:
			reader.Finish()
		default:
			size := min(chunkSize, len(data))
			reader.Feed(data[:size])
			data = data[size:]
		}
	}
}

func TestDialect(t *testing.T) {
	null := Field{Null: true}
	for text, want := range map[string][][]Field{
		"\ufeffa,b\r\n\nc\rd":      {{{Text: "a"}, {Text: "b"}}, {{Text: "c"}}, {{Text: "d"}}},
		`\N,NULL,"NULL",\\N,null,`: {{null, null, {Text: "NULL"}, {Text: `\N`}, {Text: "null"}, {}}},
		`"a\"b""c","x,` + "\ny\"":  {{{Text: `a"b"c`}, {Text: "x,\ny"}}},
		`\0\b\n\r\t\Z\q\,,5" nail`: {{{Text: "\x00\b\n\r\t\x1aq,"}, {Text: `5" nail`}}},
		"a\\\nb\n":                 {{{Text: "a\nb"}}},
	} {
		if got, err := readAll([]byte(text), 1, false); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{`"open`, `"a\"`, `a\`, `"a"b`} {
		if _, err := readAll([]byte(text), 1, false); !pgerr.Is(err, pgerr.BadCopyFileFormat) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	if got, _ := readAll([]byte("a\r\n\r\n\nb\n"), 1, true); len(got) != 4 {
		t.Errorf("with empty lines kept: %+v", got)
	}
}

func TestWhatIsWrittenReadsBackAtAnyChunkSize(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "NULL", `\N`, `\`, `"`, ",", "\n", "\r", " ", "\x00", "\ufeff", "é"})
	field := rapid.Custom(func(t *rapid.T) (field Field) {
		for _, text := range rapid.SliceOfN(piece, 0, 4).Draw(t, "pieces") {
			field.Text += text
		}
		if rapid.IntRange(0, 5).Draw(t, "null") == 0 {
			return Field{Null: true}
		}
		return field
	})
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOfN(rapid.SliceOfN(field, 1, 4), 1, 8).Draw(t, "records")
		var data []byte
		var ends []int
		for _, record := range records {
			data = AppendRecord(data, record)
			ends = append(ends, len(data))
		}
		size := rapid.IntRange(1, len(data)).Draw(t, "size")
		if got, err := readAll(data, size, rapid.Bool().Draw(t, "keep")); err != nil ||
			!reflect.DeepEqual(got, records) {
			t.Fatalf("%q read back as %+v, %v", data, got, err)
		}
		fitting, _ := slices.BinarySearch(ends, size+1)
		if got, want := WholeRecords(data, size), ends[max(fitting-1, 0)]; got != want {
			t.Fatalf("%q cut at %d within %d, want %d", data, got, size, want)
		}
	})
}

func TestALongRecordInSmallChunks(t *testing.T) {
	long := Field{Text: string(slices.Repeat([]byte("a,"), 1<<19))}
	got, err := readAll(AppendRecord(AppendRecord(nil, []Field{long}), []Field{{Text: "b"}}), 3, false)
	if err != nil || len(got) != 2 || got[0][0] != long {
		t.Errorf("got %d records, %v", len(got), err)
	}
}

// Neither the size of the chunks nor a cut by WholeRecords may change what is read.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{"1,\"a\"\"\n\"\r\n2,\\\n\r3", "\ufeff\\N,a\"b\n\"", "\"a\"b\n,\n"} {
		f.Add([]byte(seed), uint8(2))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		whole, wholeErr := readAll(data, len(data), true)
		chunked, chunkedErr := readAll(data, int(size)+1, true)
		if !reflect.DeepEqual(whole, chunked) || !reflect.DeepEqual(wholeErr, chunkedErr) {
			t.Fatalf("whole: %+v, %v; in chunks: %+v, %v", whole, wholeErr, chunked, chunkedErr)
		}
		head, err := readAll(data[:WholeRecords(data, int(size)+1)], len(data), true)
		if wholeErr == nil && (err != nil || len(head) > 0 && !reflect.DeepEqual(head, whole[:len(head)])) {
			t.Fatalf("before the cut: %+v, %v; whole: %+v", head, err, whole)
		}
	})
}

func TestReaderVouchesOnlyForValidText(t *testing.T) {
	for data, want := range map[string]bool{
		"é,\\N\n\xc3": true, "a,\xc3\n": false, "a,\\0\n": false, "a,\x00\n": false,
	} {
		var r Reader
		r.Feed([]byte(data))
		if fields, _ := r.Next(); fields == nil || r.Valid() != want {
			t.Errorf("%q: want a record, with Valid %v", data, want)
		}
	}
}
