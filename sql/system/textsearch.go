package system

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/datatype/textsearch"
	searched "github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/token"
	"github.com/freshetdb/freshet/sql/types"
)

const simpleTemplate, snowballTemplate = 3727, 13269

var textSearchRelations = []relation{
	{name: "pg_ts_config", id: 3602, rows: eachLanguage(configRow),
		columns: `oid oid, cfgname name, cfgnamespace oid=11, cfgowner oid=10, cfgparser oid`},
	{name: "pg_ts_config_map", id: 3603, rows: eachLanguage(configMapRows),
		columns: `mapcfg oid, maptokentype int4, mapseqno int4=1, mapdict oid`},
	{name: "pg_ts_dict", id: 3600, rows: eachLanguage(dictionaryRow),
		columns: `oid oid, dictname name, dictnamespace oid=11, dictowner oid=10, dicttemplate oid,
		dictinitoption text`},
	{name: "pg_ts_parser", id: 3601, rows: listed(row{"oid": number(textsearch.ParserID), "prsname": text("default")}),
		columns: `oid oid, prsname name, prsnamespace oid=11, prsstart regproc, prstoken regproc,
		prsend regproc, prsheadline regproc, prslextype regproc`},
	{name: "pg_ts_template", id: 3764, rows: listed(
		row{"oid": number(simpleTemplate), "tmplname": text("simple")},
		row{"oid": number(snowballTemplate), "tmplname": text("snowball")},
	), columns: `oid oid, tmplname name, tmplnamespace oid=11, tmplinit regproc, tmpllexize regproc`},
}

// These exist only in pg_catalog, which is always on the path.
var textSearchFunctions = mapped([]string{"config", "dict", "parser", "template"}, func(kind string) declaration {
	return function("pg_ts_"+kind+"_is_visible", types.Bool, constant(flag(true)), types.Oid)
})

func eachLanguage(rows func(*searched.Language, func(row))) func(*reader, func(row)) {
	return func(_ *reader, emit func(row)) {
		for _, l := range searched.All {
			rows(l, emit)
		}
	}
}

func configRow(l *searched.Language, emit func(row)) {
	emit(row{"oid": number(l.Config), "cfgname": text(l.Name), "cfgparser": number(textsearch.ParserID)})
}

func configMapRows(l *searched.Language, emit func(row)) {
	for kind := token.ASCIIWord; kind <= token.LastKind; kind++ {
		if dictionary := l.DictionaryFor(kind); dictionary != nil {
			emit(row{
				"mapcfg": number(l.Config), "maptokentype": number(int(kind)), "mapdict": number(dictionary.Dictionary),
			})
		}
	}
}

func dictionaryRow(l *searched.Language, emit func(row)) {
	options := fmt.Sprintf("language = '%s'", l.Name) + either(l.HasStopWords(), ", stopwords = '"+l.Name+"'", "")
	emit(row{
		"oid": number(l.Dictionary), "dictname": text(l.DictionaryName()),
		"dicttemplate":   number(either(l == searched.Simple, simpleTemplate, snowballTemplate)),
		"dictinitoption": onlyIf(l != searched.Simple, text(options)),
	})
}
