package ddl

import (
	"hash/maphash"
	"maps"
	"math"
	"math/bits"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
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

// vacuum is VACUUM and ANALYZE. There is never anything to vacuum.
func (c command) vacuum(stmt *pg.VacuumStmt) error {
	analyze, err := c.readVacuumOptions(stmt)
	if err != nil {
		return err
	}
	if len(stmt.Rels) == 0 && analyze {
		return c.analyzeDatabase()
	}
	return each(stmt.Rels, func(node *pg.Node) error {
		named := node.GetVacuumRelation()
		if len(named.VaCols) > 0 && !analyze {
			return pgerr.New(pgerr.FeatureNotSupported, "ANALYZE option must be specified when a column list is provided")
		}
		found, err := c.findRelation(bind.RelationName(named.Relation))
		if err != nil || !analyze {
			return err
		}
		table := c.Catalog().Relation(found.id)
		switch {
		case !c.mayAnalyze(table):
			c.notice(pgerr.Warning, `permission denied to analyze "%s", skipping it`, table.Name)
		case found.part != whole || !hasRows(table):
			c.notice(pgerr.Warning, `skipping "%s" --- cannot analyze non-tables or special system tables`, named.Relation.Relname)
		default:
			return c.analyze(table.ID, stringsOf(named.VaCols))
		}
		return nil
	})
}

// readVacuumOptions reports whether the statement analyzes.
func (c command) readVacuumOptions(stmt *pg.VacuumStmt) (analyze bool, err error) {
	known, name := analyzeOptions, "ANALYZE"
	if analyze = !stmt.IsVacuumcmd; stmt.IsVacuumcmd {
		known, name = slices.Concat(analyzeOptions, vacuumOptions), "VACUUM"
		err = c.requireNoBlock(name)
	}
	for _, node := range stmt.Options {
		switch option := node.GetDefElem(); {
		case err != nil:
		case !slices.Contains(known, option.Defname):
			err = pgerr.New(pgerr.SyntaxError, `unrecognized %s option "%s"`, name, option.Defname).At(option.Location)
		case option.Defname == "analyze":
			analyze, err = optionBool(option)
		}
	}
	return analyze, err
}

func hasRows(relation *catalog.Relation) bool {
	return relation.Space != 0 && relation.Kind != catalog.Sequence && !relation.Unpopulated
}

func (c command) mayAnalyze(table *catalog.Relation) bool {
	cat := c.Catalog()
	database := cat.Database(cat.DatabaseOf(table))
	return cat.Allowed(c.Role(), table, catalog.Maintain) || database != nil && cat.Owns(c.Role(), database)
}

func (c command) analyzeDatabase() error {
	cat, path := c.Catalog(), c.Path()
	for schema := range cat.Schemas(path.Database) {
		for table := range cat.Relations(schema.ID) {
			if hasRows(table) && c.mayAnalyze(table) && (!table.Temporary || schema.ID == path.Temporary) {
				if err := c.analyze(table.ID, nil); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// analyze reads a whole table, and records its statistics for the named columns or for all.
func (c command) analyze(id catalog.OID, names []string) error {
	if err := c.LockTable(id, lock.ShareUpdateExclusive); err != nil {
		return err
	}
	table := c.Catalog().Relation(id)
	if table == nil {
		return nil
	}
	if err := each(names, func(name string) error { _, err := findColumn(table, name); return err }); err != nil {
		return err
	}
	scan := &plan.Scan{Table: table, Alias: table.Name}
	for _, column := range table.Columns {
		if names == nil || slices.Contains(names, column.Name) {
			scan.Columns = append(scan.Columns, &plan.Column{Name: column.Name, T: column.Type, Mod: column.Mod, Table: id, ID: column.ID})
		}
	}
	statistics := &catalog.Statistics{Columns: map[catalog.ColumnID]catalog.ColumnStatistics{}}
	if names != nil && table.Statistics != nil {
		maps.Copy(statistics.Columns, table.Statistics.Columns)
	}
	if err := c.measure(scan, statistics); err != nil {
		return err
	}
	return update(c, id, func(table *catalog.Relation) error {
		table.Statistics = statistics
		return nil
	})
}

func (c command) measure(scan *plan.Scan, statistics *catalog.Statistics) error {
	sketches, nulls := make([]distinctSketch, len(scan.Columns)), make([]float64, len(scan.Columns))
	var value []byte
	err := c.run(scan, func(batch *types.Batch) error {
		statistics.Rows += float64(len(batch.Rows))
		for i, vector := range batch.Columns {
			for _, row := range batch.Rows {
				if vector.Nulls[row] {
					nulls[i]++
				} else {
					value = vector.AppendStored(value[:0], int(row))
					sketches[i].add(value)
				}
			}
		}
		return nil
	})
	for i, column := range scan.Columns {
		statistics.Columns[column.ID] = catalog.ColumnStatistics{
			Distinct: min(sketches[i].estimate(), statistics.Rows-nulls[i]), NullShare: nulls[i] / max(statistics.Rows, 1),
		}
	}
	return err
}

const sketchBits = 12

// distinctSketch counts distinct values to within a few percent, by HyperLogLog. The top bits of a
// value's hash choose a register, which keeps the longest run of zeros seen in the other bits.
type distinctSketch [1 << sketchBits]uint8

var sketchSeed = maphash.MakeSeed()

func (s *distinctSketch) add(value []byte) {
	hash := maphash.Bytes(sketchSeed, value)
	register := &s[hash>>(64-sketchBits)]
	*register = max(*register, uint8(bits.LeadingZeros64(hash<<sketchBits)+1))
}

func (s *distinctSketch) estimate() float64 {
	const registers, bias = float64(len(distinctSketch{})), 0.7213
	var sum, empty float64
	for _, run := range s {
		sum += math.Ldexp(1, -int(run))
		if run == 0 {
			empty++
		}
	}
	estimate := bias * registers * registers / sum
	if estimate < 2.5*registers && empty > 0 {
		estimate = registers * math.Log(registers/empty) // more exact while many registers are empty
	}
	return math.Round(estimate)
}
