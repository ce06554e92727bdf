package sqltest

import (
	"fmt"
	"strings"
)

// MySQLSample is a value of one of MySQL's types, and what it is in Freshet.
type MySQLSample struct {
	// Type and Value are MySQL's SQL. Local and Read are as Freshet prints them, in UTC.
	Type, Value, Local, Read string
}

// MySQLRow has a sample for each of the columns c0, c1 and so on.
type MySQLRow []MySQLSample

var commonSamples = MySQLRow{
	{"tinyint(1)", "2", "smallint", "2"},
	{"tinyint unsigned", "255", "smallint", "255"},
	{"smallint unsigned", "65535", "integer", "65535"},
	{"mediumint", "-8388608", "integer", "-8388608"},
	{"mediumint unsigned", "16777215", "integer", "16777215"},
	{"int(5) zerofill", "4294967295", "bigint", "4294967295"},
	{"bigint", "-9223372036854775808", "bigint", "-9223372036854775808"},
	{"bigint unsigned", "18446744073709551615", "numeric(20,0)", "18446744073709551615"},
	{"decimal(30, 10)", "-12345678901234567890.01", "numeric(30,10)", "-12345678901234567890.0100000000"},
	{"float", "1.2345678", "real", "1.2345678"},
	{"float(7, 2)", "19.99", "real", "19.99"},
	{"double", "0.1e0 + 0.2e0", "double precision", "0.30000000000000004"},
	{"bit(1)", "1", "boolean", "t"},
	{"bit(64)", "18446744073709551615", "numeric(20,0)", "18446744073709551615"},
	{"bit(9)", "257", "numeric(20,0)", "257"},
	{"year", "2024", "smallint", "2024"},
	{"year", "0", "smallint", "0"},
	{"date", "'2024-02-29'", "date", "2024-02-29"},
	{"date", "'0000-00-00'", "date", "NULL"},
	{"datetime", "'2024-00-10 10:00:00'", "timestamp without time zone", "NULL"},
	{"datetime(3)", "'1000-01-01 00:00:00.12'", "timestamp(3) without time zone", "1000-01-01 00:00:00.12"},
	{"timestamp(6) NULL", "'2024-01-02 12:00:00.001'", "timestamp(6) with time zone", "2024-01-02 10:00:00.001+00"},
	{"timestamp NULL", "0", "timestamp with time zone", "NULL"},
	{"time", "'838:59:59'", "interval", "838:59:59"},
	{"time(2)", "'-00:00:00.25'", "interval", "-00:00:00.25"},
	{"char(3)", "'é'", "character(3)", "é  "},
	{"varchar(300)", "'😀 '", "character varying(300)", "😀 "},
	{"varchar(9) CHARACTER SET latin1", "CONVERT(X'80E981' USING latin1)", "character varying(9)", "€é\u0081"},
	{"varchar(9) CHARACTER SET cp1251", "'Омск'", "character varying(9)", "Омск"},
	{"varchar(9) CHARACTER SET sjis", "'東京'", "character varying(9)", "東京"},
	{"char(2) CHARACTER SET utf16", "'😀'", "character(2)", "😀 "},
	{"text CHARACTER SET ucs2", "'Łódź'", "text", "Łódź"},
	{"longtext", "''", "text", ""},
	{"binary(3)", "X'61'", "bytea", `\x610000`},
	{"varbinary(3)", "X'00FF'", "bytea", `\x00ff`},
	{"blob", "''", "bytea", `\x`},
	{`enum('s', 'it''s, a \\ (b)') CHARACTER SET latin1`, "2", "text", `it's, a \ (b)`},
	{"enum('why?', '😀')", "2", "text", "😀"},
	{"enum('a')", "'other'", "text", ""},
	{"set('x', 'y', 'z')", "'z,x'", "text", "x,z"},
	{"point", "Point(1, 2)", "bytea", `\x000000000101000000000000000000f03f0000000000000040`},
	{"int AS (c0 + 1) VIRTUAL", "DEFAULT", "integer", "3"},
	{"int INVISIBLE", "7", "integer", "7"},
}

const sampleJSON = `'{"b": [1.5, "é<", null], "aa": 1e20}'`

// MySQLSamples has a sample of each type that a server has.
func MySQLSamples(server *MySQL) MySQLRow {
	if !server.IsMariaDB {
		return append(MySQLRow{commonSamples[0],
			{"json", sampleJSON, "jsonb", `{"b": [1.5, "é<", null], "aa": 100000000000000000000}`},
		}, commonSamples[1:]...)
	}
	const v1, v7 = "123e4567-e89b-12d3-a456-426655440000", "018f3c2a-7b1e-7c3d-8e4f-5a6b7c8d9e00"
	return append(MySQLRow{commonSamples[0],
		{"json", sampleJSON, "text", strings.Trim(sampleJSON, "'")},
		{"uuid", "'" + v1 + "'", "uuid", v1}, {"uuid", "'" + v7 + "'", "uuid", v7},
		{"inet6", "'2001:db8::'", "text", "2001:db8::"}, {"inet6", "'::ffff:1.2.3.4'", "text", "::ffff:1.2.3.4"},
		{"inet4", "'10.0.0.0'", "text", "10.0.0.0"},
	}, commonSamples[1:]...)
}

// Create is the SQL of a table of these columns, after its key id.
func (r MySQLRow) Create(table string) string {
	sql := "CREATE TABLE " + table + " (id int PRIMARY KEY"
	for i, sample := range r {
		sql += fmt.Sprintf(", c%d %s", i, sample.Type)
	}
	return sql + ")"
}

// Insert is the SQL that adds the row to that table.
func (r MySQLRow) Insert(table string, id int) string {
	sql := fmt.Sprintf("INSERT INTO %s SET id = %d", table, id)
	for i, sample := range r {
		sql += fmt.Sprintf(", c%d = %s", i, sample.Value)
	}
	return sql
}
