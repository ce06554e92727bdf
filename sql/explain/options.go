package explain

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Options are those of an EXPLAIN statement.
type Options struct {
	// Analyze runs the statement, with all its effects. Generic lets it have parameters without values.
	Analyze, Generic bool

	verbose, costs, timing, summary, settings, memory bool
	// format is text, json, xml or yaml, and serialize is none, text or binary.
	format, serialize string
}

// ParseOptions reads a statement's list of options. BUFFERS and WAL add nothing, as there are no pages to count.
func ParseOptions(list []*pg.Node) (o Options, err error) {
	o.format, o.serialize = "text", "none"
	given := map[string]bool{}
	for _, node := range list {
		switch option := node.GetDefElem(); option.Defname {
		case "format":
			o.format, err = choice(option, "text", "json", "xml", "yaml")
		case "serialize":
			o.serialize, err = choice(option, "none", "off", "true", "text", "binary")
			o.serialize = strings.NewReplacer("off", "none", "true", "text").Replace(o.serialize)
		case "analyze", "verbose", "costs", "timing", "summary", "buffers", "wal", "settings", "memory", "generic_plan":
			given[option.Defname], err = isOn(option)
		default:
			err = pgerr.New(pgerr.SyntaxError, "unrecognized EXPLAIN option %q", option.Defname).At(option.Location)
		}
		if err != nil {
			return o, err
		}
	}
	value := func(name string, otherwise bool) bool {
		on, found := given[name]
		return on || !found && otherwise
	}
	o.Analyze, o.Generic, o.verbose, o.costs = given["analyze"], given["generic_plan"], given["verbose"], value("costs", true)
	o.timing, o.summary = value("timing", o.Analyze), value("summary", o.Analyze)
	o.settings, o.memory = given["settings"], given["memory"]
	return o, o.check(given["wal"])
}

func (o Options) check(wal bool) error {
	switch {
	case o.Analyze && o.Generic:
		return pgerr.New(pgerr.InvalidParameterValue, "EXPLAIN options ANALYZE and GENERIC_PLAN cannot be used together")
	case !o.Analyze && (wal || o.timing || o.serialize != "none"):
		return pgerr.New(pgerr.InvalidParameterValue, "EXPLAIN option %s requires ANALYZE",
			either(wal, "WAL", either(o.timing, "TIMING", "SERIALIZE")))
	}
	return nil
}

func argument(option *pg.DefElem) string {
	switch arg := option.Arg.GetNode().(type) {
	case nil:
		return "true"
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval)
	}
	return option.Arg.GetString_().GetSval()
}

func isOn(option *pg.DefElem) (bool, error) {
	on, ok := types.ParseBool(argument(option))
	if !ok {
		return false, pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", option.Defname)
	}
	return on, nil
}

func choice(option *pg.DefElem, choices ...string) (string, error) {
	value := argument(option)
	if !slices.Contains(choices, value) {
		return "", pgerr.New(pgerr.InvalidParameterValue, "unrecognized value for EXPLAIN option %q: %q",
			option.Defname, value).At(option.Location)
	}
	return value, nil
}

// Column is the one column of the result.
func (o Options) Column() types.Field {
	return types.Field{Name: "QUERY PLAN", Type: either(o.format == "json", types.JSON, types.Text)}
}
