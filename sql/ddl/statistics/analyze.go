// Package statistics has ANALYZE, and VACUUM, which does nothing else.
package statistics

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// The options of ANALYZE, and the further ones of VACUUM. Only "analyze" has an effect.
var (
	analyzeOptions = []string{"verbose", "skip_locked", "buffer_usage_limit"}
	vacuumOptions  = []string{
		"analyze", "full", "freeze", "disable_page_skipping", "index_cleanup", "process_main", "process_toast",
		"truncate", "parallel", "skip_database_stats", "only_database_stats",
	}
)

// Vacuum is VACUUM and ANALYZE. There is never anything to vacuum.
func Vacuum(c command.Command, stmt *pg.VacuumStmt) error {
	analyze, err := readVacuumOptions(c, stmt)
	if err != nil {
		return err
	}
	if len(stmt.Rels) == 0 && analyze {
		return analyzeDatabase(c)
	}
	return lists.Each(stmt.Rels, func(node *pg.Node) error {
		named := node.GetVacuumRelation()
		if len(named.VaCols) > 0 && !analyze {
			return pgerr.New(pgerr.FeatureNotSupported,
				"ANALYZE option must be specified when a column list is provided")
		}
		found, err := c.FindRelation(bind.RelationName(named.Relation))
		if err != nil || !analyze {
			return err
		}
		table := c.Catalog().Relation(found.ID)
		switch {
		case !mayAnalyze(c, table):
			c.Noticef(pgerr.Warning, `permission denied to analyze "%s", skipping it`, table.Name)
		case found.Part != command.Whole || !hasRows(table) && c.AnalyzerOf(table) == nil:
			c.Noticef(pgerr.Warning, `skipping "%s" --- cannot analyze non-tables or special system tables`,
				named.Relation.Relname)
		default:
			return lists.Each(c.Catalog().Tree(table), func(part *catalog.Relation) error {
				return analyzeTable(c, part.ID, clause.StringsOf(named.VaCols))
			})
		}
		return nil
	})
}

// readVacuumOptions reports whether the statement analyzes.
func readVacuumOptions(c command.Command, stmt *pg.VacuumStmt) (analyze bool, err error) {
	known, name := analyzeOptions, "ANALYZE"
	analyze = !stmt.IsVacuumcmd
	if stmt.IsVacuumcmd {
		known, name = slices.Concat(analyzeOptions, vacuumOptions), "VACUUM"
		err = c.RequireNoBlock(name)
	}
	for _, node := range stmt.Options {
		switch option := node.GetDefElem(); {
		case err != nil:
		case !slices.Contains(known, option.Defname):
			err = pgerr.New(pgerr.SyntaxError, `unrecognized %s option "%s"`, name, option.Defname).At(option.Location)
		case option.Defname == "analyze":
			analyze, err = clause.OptionBool(option)
		}
	}
	return analyze, err
}

func hasRows(relation *catalog.Relation) bool {
	return relation.Space() != 0 && relation.Kind() != catalog.SequenceKind && !relation.Unpopulated()
}

func mayAnalyze(c command.Command, table *catalog.Relation) bool {
	cat := c.Catalog()
	database := cat.Database(cat.DatabaseOf(table))
	return cat.Allowed(c.Role(), table, catalog.Maintain) || database != nil && cat.Owns(c.Role(), database)
}

func analyzeDatabase(c command.Command) error {
	cat, path := c.Catalog(), c.Path()
	for schema := range cat.Schemas(path.Database) {
		for table := range cat.Relations(schema.ID) {
			if hasRows(table) && mayAnalyze(c, table) && (!table.Temporary || schema.ID == path.Temporary) {
				if err := analyzeTable(c, table.ID, nil); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// analyzeTable records a table's statistics, for the named columns or for all.
func analyzeTable(c command.Command, id catalog.OID, names []string) error {
	if err := c.LockTable(id, lock.ShareUpdateExclusive); err != nil {
		return err
	}
	table := c.Catalog().Relation(id)
	if table == nil {
		return nil
	}
	if err := lists.Each(names,
		func(name string) error { _, err := command.FindColumn(table, name); return err }); err != nil {
		return err
	}
	if err := write.LockPartitions(c.Env, table, lock.AccessShare); err != nil {
		return err
	}
	if analyzer := c.AnalyzerOf(table); analyzer != nil {
		return fetchStatistics(c, analyzer, table)
	}
	columns := []catalog.ColumnID{}
	for _, column := range table.Columns {
		if names == nil || slices.Contains(names, column.Name) {
			columns = append(columns, column.ID)
		}
	}
	statistics := &catalog.Statistics{Columns: map[catalog.ColumnID]catalog.ColumnStatistics{}}
	if names != nil && table.Statistics() != nil {
		maps.Copy(statistics.Columns, table.Statistics().Columns)
	}
	if err := measure(c, table, columns, statistics); err != nil {
		return err
	}
	return command.Update(c, id, func(table *catalog.Relation) error {
		table.Stored().Statistics = statistics
		return nil
	})
}

// fetchStatistics records what an external table's server knows of it.
func fetchStatistics(c command.Command, analyzer run.Analyzer, table *catalog.Relation) error {
	statistics, err := analyzer.Analyze(c.Context(), table)
	if err != nil {
		return err
	}
	return command.Update(c, table.ID, func(table *catalog.Relation) error {
		table.External().Statistics = statistics
		return nil
	})
}
