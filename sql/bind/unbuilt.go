package bind

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// postgresBuiltIns lists what PostgreSQL 18 has built in, as testdata/postgres_builtins.sql prints it.
// It is consulted once a name has not been found, to tell a missing feature from a user's mistake.
//
//go:embed postgres_builtins.txt
var postgresBuiltIns string

// postgresSignatures has the argument lists of each "kind name".
var postgresSignatures = sync.OnceValue(func() map[string][][]string {
	signatures := map[string][][]string{}
	for line := range strings.Lines(postgresBuiltIns) {
		words := strings.Fields(line)
		key := words[0] + " " + words[1]
		signatures[key] = append(signatures[key], words[2:])
	}
	return signatures
})

func signaturesInPostgres(kind string, name []string) [][]string {
	return postgresSignatures()[kind+" "+strings.TrimPrefix(strings.Join(name, "."), "pg_catalog.")]
}

// postgresAccepts reports whether a function or operator of PostgreSQL's takes such arguments.
func postgresAccepts(kind string, name []string, have []*types.Type) bool {
	return slices.ContainsFunc(signaturesInPostgres(kind, name), func(signature []string) bool {
		declared, fits := layOut(signature, len(have))
		return fits && acceptsDeclared(declared, have)
	})
}

// postgresAcceptsNamed reports whether a function of PostgreSQL's has arguments of all these names.
func postgresAcceptsNamed(name, argNames []string) bool {
	return slices.ContainsFunc(signaturesInPostgres("function", name), func(signature []string) bool {
		return !slices.ContainsFunc(argNames, func(argName string) bool {
			isNamedSo := func(param string) bool { return strings.HasPrefix(param, argName+":") }
			return !slices.ContainsFunc(signature, isNamedSo)
		})
	})
}

// layOut gives the name of the declared type for each of so many arguments.
func layOut(signature []string, count int) (declared []string, fits bool) {
	for i, param := range signature {
		name := strings.TrimRight(last(strings.Split(param, ":")), "?*")
		switch {
		case i >= count:
			return declared, strings.HasSuffix(param, "?")
		case strings.HasSuffix(param, "*"):
			return append(declared, slices.Repeat([]string{name}, count-i)...), true
		}
		declared = append(declared, name)
	}
	return declared, len(declared) == count
}

// acceptsDeclared lets only an untyped literal stand for a type that Freshet lacks.
func acceptsDeclared(declared []string, have []*types.Type) bool {
	wants := mapped(declared, types.ByName)
	for i := range wants {
		if wants[i] == nil && have[i] != types.Unknown {
			return false
		}
		if wants[i] == nil {
			wants[i] = types.Any
		}
	}
	return accepts(wants, have)
}

func postgresCasts(from, to *types.Type) bool {
	return slices.ContainsFunc(signaturesInPostgres("cast", []string{to.Name}), func(source []string) bool {
		return types.ByName(source[0]) == from && types.ByOID(to.OID) != nil
	})
}

func missingType(name []string, at int32) failure {
	if signaturesInPostgres("type", name) != nil {
		return unsupported(at, "type %s", last(name))
	}
	return problem(pgerr.UndefinedObject, at, "type \"%s\" does not exist", strings.Join(name, "."))
}

// MissingRelation is the error for a relation's name that was not found.
func MissingRelation(name []string) *pgerr.Error {
	if signaturesInPostgres("relation", name) != nil {
		return pgerr.Unsupported("the system relation %s", strings.Join(name, "."))
	}
	return pgerr.New(pgerr.UndefinedTable, "relation \"%s\" does not exist", strings.Join(name, "."))
}

// unbuiltSyntax refuses an expression or an entry of FROM that the binder has no case for.
func unbuiltSyntax(node *pg.Node) failure {
	return unsupported(location(node), "%s", syntaxName(node))
}

func syntaxName(node *pg.Node) string {
	switch n := node.GetNode().(type) {
	case *pg.Node_XmlExpr:
		return xmlName(n.XmlExpr.Op)
	case *pg.Node_XmlSerialize:
		return "XMLSERIALIZE"
	case *pg.Node_RangeTableFunc:
		return "XMLTABLE"
	}
	return "this kind of expression"
}

func xmlName(op pg.XmlExprOp) string {
	if op == pg.XmlExprOp_IS_DOCUMENT {
		return "IS DOCUMENT"
	}
	return strings.TrimPrefix(op.String(), "IS_")
}

// refuseOldAndNew fails for the names by which PostgreSQL 18's RETURNING offers a row's two versions.
func (s *scope) refuseOldAndNew(name []string, at int32) {
	if len(name) != 1 || name[0] != "old" && name[0] != "new" {
		return
	}
	for ; s != nil; s = s.parent {
		if s.level.isReturning {
			panic(unsupported(at, "OLD or NEW in RETURNING"))
		}
	}
}
