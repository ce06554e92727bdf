package copy

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"golang.org/x/text/encoding"

	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/pgerr"
)

type format string

const (
	textFormat   format = "text"
	csvFormat    format = "csv"
	binaryFormat format = "binary"
)

// options are a statement's options, with the defaults of its format filled in.
type options struct {
	format                   format
	delimiter, quote, escape byte
	null                     string
	// defaultMarker, unless nil, is the text that asks for a column's default.
	defaultMarker                       *string
	header, matchHeader                 bool
	forceQuote, forceNotNull, forceNull columnChoice
	encoding                            encoding.Encoding
	// skipBadRows is ON_ERROR ignore. rejectLimit bounds it, unless zero.
	skipBadRows bool
	rejectLimit int64
	verbosity   string
}

// columnChoice is a list of columns, or * for all.
type columnChoice struct {
	all   bool
	names []string
}

func (c columnChoice) has(name string) bool { return c.all || slices.Contains(c.names, name) }

// optionSpec says how to read an option and where it applies.
type optionSpec struct {
	read func(o *options, name string, arg *pg.Node) error
	// Each of these, if set, is the SQLSTATE of using the option there.
	inBinary, outsideCSV, inFrom, inTo pgerr.Code
}

const (
	unsupported = pgerr.FeatureNotSupported
	invalid     = pgerr.InvalidParameterValue
)

var optionSpecs = map[string]optionSpec{
	"format":    {read: readFormat},
	"delimiter": {read: character(func(o *options) *byte { return &o.delimiter }), inBinary: pgerr.SyntaxError},
	"quote":     {read: character(func(o *options) *byte { return &o.quote }), outsideCSV: unsupported},
	"escape":    {read: character(func(o *options) *byte { return &o.escape }), outsideCSV: unsupported},
	"null":      {read: readNull, inBinary: pgerr.SyntaxError},
	"default":   {read: readDefault, inBinary: pgerr.SyntaxError, inTo: unsupported},
	"header":    {read: readHeader},
	"encoding":  {read: readEncoding},
	// Rows need no freezing here, so FREEZE has nothing to do.
	"freeze": {read: func(_ *options, name string, arg *pg.Node) error { return checkBoolean(name, arg) }},
	"force_quote": {
		read: columns(func(o *options) *columnChoice { return &o.forceQuote }), outsideCSV: unsupported,
		inFrom: unsupported,
	},
	"force_not_null": {
		read: columns(func(o *options) *columnChoice { return &o.forceNotNull }), outsideCSV: unsupported,
		inTo: invalid,
	},
	"force_null": {
		read: columns(func(o *options) *columnChoice { return &o.forceNull }), outsideCSV: unsupported, inTo: invalid,
	},
	"on_error":      {read: readOnError, inTo: invalid},
	"reject_limit":  {read: readRejectLimit},
	"log_verbosity": {read: readVerbosity},
}

func parseOptions(statement *pg.CopyStmt) (*options, error) {
	o := &options{format: textFormat, encoding: encoding.Nop}
	var given []string
	for _, node := range statement.Options {
		option := node.GetDefElem()
		spec, known := optionSpecs[option.Defname]
		if !known {
			return nil, pgerr.New(pgerr.SyntaxError, `option "%s" not recognized`, option.Defname).At(option.Location)
		}
		if slices.Contains(given, option.Defname) {
			return nil, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
		if err := spec.read(o, option.Defname, option.Arg); err != nil {
			return nil, pgerr.From(err).At(option.Location)
		}
		if freeze, _ := boolean(option.Arg); option.Defname == "freeze" && freeze && !statement.IsFrom {
			return nil, pgerr.New(invalid, "COPY FREEZE cannot be used with COPY TO")
		}
		given = append(given, option.Defname)
	}
	for _, name := range given {
		if err := optionSpecs[name].checkUse(strings.ToUpper(name), o.format, statement.IsFrom); err != nil {
			return nil, err
		}
	}
	o.fillDefaults(given)
	if err := o.checkModes(statement.IsFrom); err != nil {
		return nil, err
	}
	return o, o.checkCharacters()
}

func (s optionSpec) checkUse(name string, format format, isFrom bool) error {
	switch {
	case s.inBinary != "" && format == binaryFormat:
		return pgerr.New(s.inBinary, "cannot specify %s in BINARY mode", name)
	case s.outsideCSV != "" && format != csvFormat:
		return pgerr.New(s.outsideCSV, "COPY %s requires CSV mode", name)
	case s.inFrom != "" && isFrom:
		return pgerr.New(s.inFrom, "COPY %s cannot be used with COPY FROM", name)
	case s.inTo != "" && !isFrom:
		return pgerr.New(s.inTo, "COPY %s cannot be used with COPY TO", name)
	}
	return nil
}

func (o *options) fillDefaults(given []string) {
	delimiter, null := byte('\t'), `\N`
	if o.format == csvFormat {
		delimiter, null = ',', ""
	}
	if !slices.Contains(given, "null") {
		o.null = null
	}
	if o.delimiter == 0 {
		o.delimiter = delimiter
	}
	if o.quote == 0 {
		o.quote = '"'
	}
	if o.escape == 0 {
		o.escape = o.quote
	}
}

func (o *options) checkModes(isFrom bool) error {
	switch {
	case o.matchHeader && !isFrom:
		return pgerr.New(unsupported, `cannot use "match" with HEADER in COPY TO`)
	case o.header && o.format == binaryFormat:
		return pgerr.New(unsupported, "cannot specify HEADER in BINARY mode")
	case o.skipBadRows && o.format == binaryFormat:
		return pgerr.New(pgerr.SyntaxError, "only ON_ERROR STOP is allowed in BINARY mode")
	case o.encoding != encoding.Nop && o.format == binaryFormat:
		return pgerr.Unsupported("binary COPY in an encoding other than UTF8")
	case o.rejectLimit > 0 && !o.skipBadRows:
		return pgerr.New(invalid, "COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE")
	}
	return nil
}

// checkCharacters refuses the choices under which data could be read in two ways.
func (o *options) checkCharacters() error {
	switch {
	case o.delimiter == '\r' || o.delimiter == '\n':
		return pgerr.New(invalid, "COPY delimiter cannot be newline or carriage return")
	case o.format == textFormat && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, o.delimiter) >= 0:
		return pgerr.New(invalid, `COPY delimiter cannot be "%c"`, o.delimiter)
	case o.format == csvFormat && o.delimiter == o.quote:
		return pgerr.New(invalid, "COPY delimiter and quote must be different")
	}
	if err := o.checkMarker("NULL", o.null, invalid); err != nil || o.defaultMarker == nil {
		return err
	}
	if *o.defaultMarker == o.null {
		return pgerr.New(unsupported, "NULL specification and DEFAULT specification cannot be the same")
	}
	return o.checkMarker("DEFAULT", *o.defaultMarker, unsupported)
}

func (o *options) checkMarker(name, marker string, clash pgerr.Code) error {
	switch {
	case strings.ContainsAny(marker, "\r\n"):
		return pgerr.New(invalid, "COPY %s representation cannot use newline or carriage return", strings.ToLower(name))
	case strings.IndexByte(marker, o.delimiter) >= 0:
		return pgerr.New(clash, "COPY delimiter character must not appear in the %s specification", name)
	case o.format == csvFormat && strings.IndexByte(marker, o.quote) >= 0:
		return pgerr.New(clash, "CSV quote character must not appear in the %s specification", name)
	}
	return nil
}

func (o *options) checkColumns(copied []string) error {
	for option, choice := range map[string]columnChoice{
		"FORCE_QUOTE": o.forceQuote, "FORCE_NOT_NULL": o.forceNotNull, "FORCE_NULL": o.forceNull,
	} {
		for _, name := range choice.names {
			if !slices.Contains(copied, name) {
				return pgerr.New(pgerr.InvalidColumnReference, `%s column "%s" not referenced by COPY`, option, name)
			}
		}
	}
	return nil
}

func text(name string, arg *pg.Node) (string, error) {
	switch arg := arg.GetNode().(type) {
	case *pg.Node_String_:
		return arg.String_.Sval, nil
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival)), nil
	case *pg.Node_Float:
		return arg.Float.Fval, nil
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval), nil
	}
	return "", pgerr.New(pgerr.SyntaxError, "%s requires a parameter", name)
}

// boolean takes an absent argument for true.
func boolean(arg *pg.Node) (value, ok bool) {
	word, _ := text("", arg)
	word = strings.ToLower(word)
	value = arg == nil || word == "true" || word == "on" || word == "1"
	return value, value || word == "false" || word == "off" || word == "0"
}

func checkBoolean(name string, arg *pg.Node) error {
	if _, ok := boolean(arg); !ok {
		return pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", name)
	}
	return nil
}

// oneOf reads a word from a fixed list; label names the option in the error.
func oneOf(name, label string, arg *pg.Node, words ...string) (string, error) {
	word, err := text(name, arg)
	if err == nil && !slices.Contains(words, strings.ToLower(word)) {
		err = pgerr.New(invalid, `COPY %s "%s" not recognized`, label, word)
	}
	return strings.ToLower(word), err
}

func character(field func(*options) *byte) func(*options, string, *pg.Node) error {
	return func(o *options, name string, arg *pg.Node) error {
		value, err := text(name, arg)
		if err != nil {
			return err
		}
		if len(value) != 1 {
			return pgerr.New(unsupported, "COPY %s must be a single one-byte character", name)
		}
		*field(o) = value[0]
		return nil
	}
}

func columns(field func(*options) *columnChoice) func(*options, string, *pg.Node) error {
	return func(o *options, name string, arg *pg.Node) error {
		choice := field(o)
		choice.all = arg.GetAStar() != nil
		if !choice.all && arg.GetList() == nil {
			return pgerr.New(invalid, `argument to option "%s" must be a list of column names`, name)
		}
		for _, item := range arg.GetList().GetItems() {
			choice.names = append(choice.names, item.GetString_().GetSval())
		}
		return nil
	}
}

func readFormat(o *options, name string, arg *pg.Node) error {
	word, err := oneOf(name, name, arg, "text", "csv", "binary")
	o.format = format(word)
	return err
}

func readNull(o *options, name string, arg *pg.Node) (err error) {
	o.null, err = text(name, arg)
	return err
}

func readDefault(o *options, name string, arg *pg.Node) error {
	marker, err := text(name, arg)
	o.defaultMarker = &marker
	return err
}

func readHeader(o *options, name string, arg *pg.Node) error {
	value, ok := boolean(arg)
	o.matchHeader = strings.EqualFold(arg.GetString_().GetSval(), "match")
	o.header = value || o.matchHeader
	if !ok && !o.matchHeader {
		return pgerr.New(pgerr.SyntaxError, `%s requires a Boolean value or "match"`, name)
	}
	return nil
}

func readEncoding(o *options, name string, arg *pg.Node) error {
	value, err := text(name, arg)
	o.encoding = textfile.Encoding(value)
	if err == nil && o.encoding == nil {
		return pgerr.New(invalid, `argument to option "%s" must be a valid encoding name`, name)
	}
	return err
}

func readOnError(o *options, name string, arg *pg.Node) error {
	word, err := oneOf(name, "ON_ERROR", arg, "stop", "ignore")
	o.skipBadRows = word == "ignore"
	return err
}

func readRejectLimit(o *options, name string, arg *pg.Node) error {
	value, err := text(name, arg)
	if err != nil {
		return err
	}
	if o.rejectLimit, err = strconv.ParseInt(value, 10, 64); err != nil || o.rejectLimit <= 0 {
		return pgerr.New(invalid, "REJECT_LIMIT (%s) must be greater than zero", value)
	}
	return nil
}

func readVerbosity(o *options, name string, arg *pg.Node) (err error) {
	o.verbosity, err = oneOf(name, "LOG_VERBOSITY", arg, "default", "verbose", "silent")
	return err
}
