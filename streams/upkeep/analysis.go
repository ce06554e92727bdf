package upkeep

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/delta/reduce"
	"github.com/freshetdb/freshet/streams/follow"
)

// analysis is how a query is kept up, and what its meaning rests on.
type analysis struct {
	// Reason is why the query is recomputed, and is empty if it is incremental. Ticks says that its result
	// can change as time passes. Unfit marks one that would be refused if it were new.
	Reason string `json:"reason,omitempty"`
	Ticks  bool   `json:"ticks,omitempty"`
	Unfit  bool   `json:"unfit,omitempty"`
	// Tables are those whose logs are followed.
	Tables []followed `json:"tables,omitempty"`
	// Uses lists the relations, routines and types that the query rests on. Meaning sums them up.
	Uses    []catalog.OID `json:"uses,omitempty"`
	Meaning string        `json:"meaning"`
	// Sight sums up what the result owes to who reads it. NamesRole says that the query has current_user.
	Sight     string `json:"sight,omitempty"`
	NamesRole bool   `json:"names_role,omitempty"`
}

type followed struct {
	ID catalog.OID `json:"id"`
	// Columns are all that matter of the table, unless it is read Whole.
	Columns []catalog.ColumnID `json:"columns,omitempty"`
	Whole   bool               `json:"whole,omitempty"`
}

// definition is a query with its own copies of what it uses, so that it means the same however late it is run.
type definition struct {
	Query  catalog.Text   `json:"query"`
	Copies catalog.Copies `json:"copies"`
	// User is current_user.
	User string `json:"user,omitempty"`
}

// study is what analyse finds.
type study struct {
	analysis
	definition
	bound   *plan.Statement
	refusal *pgerr.Error
}

// analyse binds a query as its keeper would, under the transaction's catalog.
func analyse(env Env, query catalog.Text, t terms) (*study, error) {
	s := &study{definition: definition{Query: query, User: nameOf(env.Draft().Catalog(), t.Role)}}
	err := env.AsWorker(t.Database, t.Role, func() error {
		memo, err := env.Draft().Remember(func() (err error) {
			s.bound, err = env.Bind(query)
			return err
		})
		if err != nil {
			return err
		}
		s.Copies = withoutUnreadPartitions(memo.Objects(), s.bound.Root)
		s.bound.Root, s.NamesRole = asWorker(s.bound.Root, s.User)
		if t.Periodic {
			s.Reason = onSchedule
			return nil
		}
		return s.chooseMethod(env)
	})
	if err != nil {
		return nil, err
	}
	cat := env.Draft().Catalog()
	s.addMentioned(cat, t.Database)
	for _, object := range s.Copies {
		s.Uses = append(s.Uses, object.Head().ID)
	}
	s.Meaning, s.Sight, s.Unfit = s.meaningIn(cat), s.sightIn(cat, t.Role), s.refusal != nil
	// No log tells when a policy's function comes to hide a row.
	s.Ticks = s.Ticks || s.Unfit && s.Sight != ""
	s.pinPolicies(cat, t.Role)
	return s, nil
}

// withoutUnreadPartitions leaves out those that the query has only locked. Their rows come and go through the log of
// the table above, so they are no part of its meaning.
func withoutUnreadPartitions(objects catalog.Copies, root plan.Node) catalog.Copies {
	read, _ := tablesOf(root)
	return slices.DeleteFunc(objects, func(d catalog.Descriptor) bool {
		table, _ := d.(*catalog.Relation)
		return table != nil && table.Partition() != nil &&
			!slices.ContainsFunc(read, func(r *catalog.Relation) bool { return r.ID == table.ID })
	})
}

func (s *study) chooseMethod(env Env) error {
	root := s.bound.Root
	tables, readsWholeRows := tablesOf(root)
	if err := follow.RequireLogged(tables); err != nil {
		return err
	}
	s.refusal = refusalOf(root)
	circuit, err := delta.Build(env, root, nil)
	s.Ticks = reduce.Unsteady(root, func(f *builtin.Function) bool { return f.Volatility == builtin.Stable }) != nil
	if unfit, is := errors.AsType[*reduce.Unfit](err); is {
		s.Reason = unfit.Reason
	} else if err != nil {
		return err
	}
	for _, table := range tables {
		read := followed{ID: table.ID, Whole: circuit == nil || readsWholeRows}
		for _, column := range table.Columns {
			if read.Whole || slices.Contains(circuit.Columns(table.ID), column.ID) {
				read.Columns = append(read.Columns, column.ID)
				s.use(env.Draft().Catalog().Enum(column.TypeID))
			}
		}
		s.Tables = append(s.Tables, read)
	}
	return nil
}

func (s *study) use(enum *catalog.Enum) {
	if enum != nil && !slices.Contains(s.Copies, catalog.Descriptor(enum)) {
		s.Copies = append(s.Copies, enum)
	}
}

func tablesOf(root plan.Node) (tables []*catalog.Relation, readsWholeRows bool) {
	plan.Walk(root, func(n plan.Node) {
		var table *catalog.Relation
		switch n := n.(type) {
		case *plan.Scan:
			table = n.Table
		case *plan.Foreign:
			table = n.Table
		}
		if table != nil && !slices.ContainsFunc(tables, func(t *catalog.Relation) bool { return t.ID == table.ID }) {
			tables = append(tables, table)
		}
		for _, e := range plan.Exprs(n) {
			readsWholeRows = readsWholeRows || plan.Contains(e, func(e plan.Expr) bool {
				return e.Type().Rep == types.RepRecord
			})
		}
	})
	return tables, readsWholeRows
}

// refusalOf is nil if the logs and the clock tell of every change to a query's result.
func refusalOf(root plan.Node) *pgerr.Error {
	function := reduce.Unsteady(root, func(f *builtin.Function) bool {
		return f.Volatility == builtin.Volatile || f.ReadsTables
	})
	if function == nil {
		return nil
	}
	fault := "is volatile"
	if function.Volatility != builtin.Volatile {
		fault = "may read tables and cannot be inlined"
	}
	return pgerr.New(pgerr.InvalidObjectDefinition, "cannot keep up a query that calls function %s, which %s",
		function.Name, fault).
		WithHint("Declare the function IMMUTABLE if it is, or use a materialized view with REFRESH EVERY.")
}

// addMentioned adds the routines and types that the bodies of routines may look up as they run. Any whose name
// stands in a body counts, since one too many costs no more than a needless load.
func (s *study) addMentioned(cat *catalog.Catalog, database catalog.OID) {
	for i := 0; i < len(s.Copies); i++ {
		routine, isRoutine := s.Copies[i].(*catalog.Routine)
		if !isRoutine {
			continue
		}
		body := strings.ToLower(routine.Body)
		for schema := range cat.Schemas(database) {
			for object := range cat.Children(schema.ID) {
				_, isRelation := object.(*catalog.Relation)
				if isDefinition(object) && !isRelation && !slices.Contains(s.Copies, object) &&
					strings.Contains(body, strings.ToLower(object.Head().Name)) {
					s.Copies = append(s.Copies, object)
				}
			}
		}
	}
}

// isDefinition reports whether a query's meaning can rest on an object.
func isDefinition(object catalog.Descriptor) bool {
	switch object.(type) {
	case nil, *catalog.Database, *catalog.Schema, *catalog.Role, *catalog.Extra:
		return false
	}
	return !object.Head().BuiltIn()
}

func (e *edition) holdsIn(cat *catalog.Catalog) bool {
	return e.meaningIn(cat) == e.Meaning && e.sightIn(cat, e.Role) == e.Sight
}

// meaningIn sums up all about the objects in use that could change the result while the logs say nothing.
func (a *analysis) meaningIn(cat *catalog.Catalog) string {
	var all bytes.Buffer
	for _, id := range a.Uses {
		switch object := cat.Get(id).(type) {
		case nil:
			fmt.Fprintln(&all, id, "is gone")
		case *catalog.Relation:
			a.describeRelation(&all, object)
		default:
			anonymous := catalog.Clone(object)
			*anonymous.Head() = catalog.Header{ID: id}
			_ = json.NewEncoder(&all).Encode(anonymous) // the catalog has stored it so
		}
	}
	return digest(all.Bytes())
}

func (a *analysis) describeRelation(all *bytes.Buffer, relation *catalog.Relation) {
	if relation.Kind() == catalog.ViewKind {
		fmt.Fprintln(all, relation.ID, relation.Version, relation.Query().SQL)
		if relation.HasOption(catalog.SecurityBarrier) {
			fmt.Fprintln(all, catalog.SecurityBarrier)
		}
		for _, name := range relation.Query().Names {
			fmt.Fprintln(all, name.ID)
		}
		return
	}
	i := slices.IndexFunc(a.Tables, func(table followed) bool { return table.ID == relation.ID })
	for _, column := range relation.Columns {
		if i < 0 || a.Tables[i].Whole {
			fmt.Fprintln(all, column.Name)
		} else if !slices.Contains(a.Tables[i].Columns, column.ID) {
			continue
		}
		fmt.Fprintln(all, relation.ID, column.ID, column.TypeID, column.Mod, column.Recomputed)
	}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// onSchedule is the Reason of a Periodic query.
const onSchedule = "it is refreshed on a schedule"

// Explain describes how a bound query would be kept up.
func Explain(env Env, query *plan.Statement, periodic bool) ([]string, error) {
	const recomputed = "Maintenance: recomputed, because "
	if periodic {
		return []string{recomputed + onSchedule}, nil
	}
	root, _ := asWorker(query.Root, nameOf(env.Draft().Catalog(), env.Role()))
	tables, _ := tablesOf(root)
	if err := follow.RequireLogged(tables); err != nil {
		return nil, err
	}
	if refusal := refusalOf(root); refusal != nil {
		return nil, refusal
	}
	circuit, err := delta.Build(env, root, nil)
	if unfit, is := errors.AsType[*reduce.Unfit](err); is {
		return []string{recomputed + unfit.Reason}, nil
	} else if err != nil {
		return nil, err
	}
	return append([]string{"Maintenance: incremental"}, circuit.Describe()...), nil
}
