package mysqldb

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/sql/types"
)

func TestCellsAreReadAsTheirLocalTypes(t *testing.T) {
	for _, c := range []struct {
		remote      string
		cell        Cell
		local, read string
	}{
		{"int(10) unsigned zerofill", int64(4e9), "bigint", "4000000000"},
		{"bigint unsigned", []byte("18446744073709551615"), "numeric(20,0)", "18446744073709551615"},
		{"decimal(8,2)", []byte("1.50"), "numeric(8,2)", "1.50"},
		{"bit(1)", []byte{1}, "boolean", "t"},
		{"bit(9)", []byte{1, 1}, "numeric(20,0)", "257"},
		{"float", float32(0.1), "real", "0.1"},
		{"time(1)", []byte("-838:59:59.5"), "interval", "-838:59:59.5"},
		{"timestamp(3)", []byte("2024-01-02 10:00:00.500"), "timestamp(3) with time zone", "2024-01-02 10:00:00.5+00"},
		{"datetime /* mariadb-5.3 */", []byte("2024-00-10 00:00:00"), "timestamp without time zone", "NULL"},
		{"varchar(10)", []byte("0000-00-00"), "character varying(10)", "0000-00-00"},
		{"set('unsigned','b')", []byte("b"), "text", "b"},
		{"inet6", []byte("::1"), "text", "::1"},
	} {
		remote := ParseType(c.remote)
		local, mod := remote.Local()
		value, err := remote.Read(c.cell, local, mod)
		read := "NULL"
		if !value.IsNull() {
			read = local.Text(types.UTC, value)
		}
		if err != nil || local.Format(mod) != c.local || read != c.read {
			t.Errorf("%s: got %s as %s, %v; want %s as %s", c.remote, read, local.Format(mod), err, c.read, c.local)
		}
	}
}

func TestLabelsReadBack(t *testing.T) {
	escape := strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)
	label := rapid.StringOf(rapid.SampledFrom([]rune("a '\\,()\n\r\x00né")))
	rapid.Check(t, func(t *rapid.T) {
		labels := rapid.SliceOfN(label, 1, 4).Draw(t, "labels")
		var quoted []string
		for _, label := range labels {
			quoted = append(quoted, "'"+escape.Replace(label)+"'")
		}
		if got := ParseType("enum(" + strings.Join(quoted, ",") + ")").Labels; !slices.Equal(got, labels) {
			t.Fatalf("got %q", got)
		}
	})
}
