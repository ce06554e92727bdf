package external_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,name,unit_price\n1,\"Zoë, \"\"Z\"\"\",1.50\n2,C:\\new,\n3,NULL,3\n"
	const rows = `1|Zoë, "Z"|1.50;2|C:\new|NULL;3|NULL|3`
	replace := func(old, with string) string { return strings.ReplaceAll(clean, old, with) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	const semicolons = "id;name;unit_price\n1;\"Zoë, \"\"Z\"\"\";1.50\n2;C:\\new;\n3;NULL;3\n"
	db := testserver.Start(t).Connect()
	for name, c := range map[string]struct {
		files   []string
		options gateway.Datasource
		// refusal is a SQLSTATE and phrases, or nil if the file reads like the clean one.
		refusal []string
	}{
		"clean":   {files: []string{clean}},
		"windows": {files: []string{"\ufeff" + strings.TrimSpace(replace("\n", "\r\n"))}},
		"old mac": {files: []string{replace("\n", "\r")}},
		"utf-16":  {files: []string{utf16}},
		"padded":  {files: []string{replace("\n", ",,\n") + "\n,,,,\n \n"}},
		"spaced": {
			files: []string{"id, name, unit_price\n1, \"Zoë, \"\"Z\"\"\" , 1.50\n2,\tC:\\new , \n 3, NULL, 3 \n"},
		},
		"titled": {
			files:   []string{"Prices \"2024\n\n" + clean},
			options: gateway.Datasource{Skip: 2},
		},
		"sep line":   {files: []string{"sep=;\r\n" + semicolons}},
		"semicolons": {files: []string{semicolons}, options: gateway.Datasource{Delimiter: ";"}},
		"windows-1252": {
			files:   []string{replace("ë", "\xeb")},
			options: gateway.Datasource{Encoding: "cp1252"},
		},
		"several files": {
			files: []string{
				"Unit Price,more,ID, Name\n1.50,x,1,\"Zoë, \"\"Z\"\"\"", "", "id,name,unit_price\n2,C:\\new,\n3,NULL,3",
			},
		},
		"other names":      {files: []string{replace("id,name,unit_price", "a,b,c")}},
		"unsaid delimiter": {files: []string{semicolons}, refusal: []string{"HV000", "semicolons"}},
		"unsaid encoding": {
			files:   []string{replace("ë", "\xeb")},
			refusal: []string{"22021", "line 2", `"encoding"`},
		},
		"unsaid title": {files: []string{"Prices\n" + clean}, refusal: []string{"HV000", `"skip"`}},
		"padded title": {
			files:   []string{"Report,,,,\n,,,,\n" + clean},
			refusal: []string{"HV000", "0.csv: line 1", `"skip": 2`},
		},
		"two headers": {
			files:   []string{"Item,,Cost\n" + clean},
			refusal: []string{"22P04", "0.csv: line 2", `"skip": 1`},
		},
		"unmarked utf-16": {files: []string{utf16[2:]}, refusal: []string{"HV000", "0.csv: line 1", "UTF-16"}},
		"long row": {
			files:   []string{clean + "4,x, y,1\n"},
			refusal: []string{"22P04", "0.csv: line 5", "in quotes"},
		},
		"undoubled quote": {
			files:   []string{clean + `4,"12" pan",1`},
			refusal: []string{"22P04", "0.csv: line 5", "field 2"},
		},
		"bad value": {
			files:   []string{clean, "id,name,unit_price\n\n4,\"a\r\nb\",1\n5,c,2\nsix,d,3\n"},
			refusal: []string{"22P02", "1.csv: line 6", `column "id"`},
		},
		"missing column": {
			files:   []string{replace("unit_price", "cost")},
			refusal: []string{"HV000", "unit_price", "cost"},
		},
		"short row":  {files: []string{clean + "4,x\n"}, refusal: []string{"22P04", "0.csv: line 5"}},
		"open quote": {files: []string{clean + "4,\"x,1\n5,y,2\n"}, refusal: []string{"22P04", "line 5"}},
		"decimal comma": {
			files:   []string{replace("1.50", `"1,50"`)},
			refusal: []string{"22P02", "0.csv: line 2", "1,50", "unit_price"},
		},
		"no file": {refusal: []string{"HV000", "no file matches"}},
	} {
		t.Log(name)
		source := c.options
		source.Header = true
		declareCSV(t, db, "(id int, name text, unit_price numeric)", source, c.files...)
		if c.refusal != nil {
			db.Fails("TABLE e", c.refusal[0], c.refusal[1:]...)
			continue
		}
		db.Expect("TABLE e", rows)
		db.Expect("SELECT count(name) FROM e WHERE id > 1", "2")
	}
}

// declareCSV makes the table e over some files.
func declareCSV(t *testing.T, db *sqltest.Conn, columns string, source gateway.Datasource, texts ...string) {
	source.Name, source.Type, source.Format, source.Path = "x", "file", "csv", writeFiles(t, texts...)
	db.Exec("CREATE OR REPLACE EXTERNAL TABLE e " + columns + datastreamEngine(startGateway(t, source), "x", ""))
}

func TestCSVKeepsWhatIsInAValue(t *testing.T) {
	db := testserver.Start(t).Connect()
	declareCSV(t, db, "(id int, s text)", gateway.Datasource{},
		"1,12\" pan\r\n2,\"a\r\nb\rc\"\r\n3, \" d \"\r\n4,5\" x 7\"")
	db.Expect("SELECT to_json(s) FROM e", `"12\" pan";"a\r\nb\rc";" d ";"5\" x 7\""`)
	declareCSV(t, db, "(x text, y text, z text)", gateway.Datasource{}, "a , b,c \nd, e, f\n")
	db.Expect("TABLE e", "a | b|c ;d|e|f")
}

func TestCSVHeaderIsNotTakenForARow(t *testing.T) {
	db := testserver.Start(t).Connect()
	declareCSV(t, db, "(city text, country text)", gateway.Datasource{}, "City,Country\nOslo,Norway\n")
	db.Fails("TABLE e", "22P04", "0.csv: line 1", `"header": true`)
	declareCSV(t, db, "(word text)", gateway.Datasource{Header: true}, "word\nword\n")
	db.Expect("TABLE e", "word")
}

func TestCSVValuesThatOnlyTheClientCanJudge(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TYPE mood AS ENUM ('sad', 'happy')")
	declareCSV(t, db, "(id int NOT NULL, m mood)", gateway.Datasource{}, "1,sad\n2,sad\n3,odd\n,sad\n")
	db.Fails("SELECT m FROM e WHERE id = 3", "22P02", "0.csv: line 3")
	db.Fails("SELECT id FROM e", "23502", "0.csv: line 4")
}

func TestCSVDatesAreNotGuessed(t *testing.T) {
	const columns, text = "(d date, at timestamp)", "12/25/2024,2024-01-02\n01/02/2024,3.4.24 10:30\n"
	db := testserver.Start(t).Connect()
	declareCSV(t, db, columns, gateway.Datasource{}, text)
	db.Fails("TABLE e", "22007", "0.csv: line 2", "01/02/2024", "dateorder")
	declareCSV(t, db, columns, gateway.Datasource{DateOrder: "mdy"}, text)
	db.Expect("TABLE e", "2024-12-25|2024-01-02 00:00:00;2024-01-02|2024-03-04 10:30:00")
	declareCSV(t, db, columns, gateway.Datasource{DateOrder: "DMY"}, text)
	db.Expect("SELECT max(at) FROM e", "2024-04-03 10:30:00")
	db.Fails("TABLE e", "22008", "0.csv: line 1", "12/25/2024")
	declareCSV(t, db, columns, gateway.Datasource{}, text)
	db.Exec("SET DateStyle = 'ISO, DMY'")
	db.Expect("SELECT max(at) FROM e", "2024-04-03 10:30:00")
}
