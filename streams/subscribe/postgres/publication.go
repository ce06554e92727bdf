package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

func (s *server) Select(ctx context.Context, chosen source.Selection) (*source.Listing, error) {
	rows, err := s.query(ctx, `SELECT current_schema(), array_to_json(ARRAY(
		SELECT unnest($1::name[]) EXCEPT SELECT pubname FROM pg_publication))`, arrayOf(s.Publications))
	if err != nil {
		return nil, err
	}
	listing := &source.Listing{DefaultSchema: rows[0][0]}
	var absent []string
	if err := json.Unmarshal([]byte(rows[0][1]), &absent); err != nil {
		return nil, err
	}
	var tables []*table
	if s.OwnsPublication {
		tables, err = s.keepPublication(ctx, chosen, listing.DefaultSchema, len(absent) > 0)
	} else {
		tables, err = s.describePublished(ctx, s.control)
		for _, name := range absent {
			listing.Warnings = append(listing.Warnings,
				fmt.Sprintf(`publication "%s" does not exist on the publisher`, name))
		}
	}
	for _, t := range tables {
		if !slices.Contains(chosen.Except, t.Name) {
			listing.Tables = append(listing.Tables, &t.Table)
		}
	}
	return listing, err
}

// publishedQuery reads the columns that came with version 15 by name, so that it runs on older servers too.
const publishedQuery = `
SELECT c.oid, to_jsonb(t) ->> 'attnames', to_jsonb(t) ->> 'rowfilter',
       pubinsert AND pubupdate AND pubdelete AND pubtruncate, c.oid::regclass
FROM pg_publication_tables t JOIN pg_publication USING (pubname)
JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
WHERE pubname = ANY ($1::name[]) AND NOT (relispartition AND EXISTS (
    SELECT FROM pg_publication_tables via, pg_partition_ancestors(c.oid) ancestor
    WHERE via.pubname = ANY ($1::name[]) AND ancestor <> c.oid
    AND format('%I.%I', via.schemaname, via.tablename)::regclass = ancestor))
ORDER BY pubname`

// describePublished reads the tables of the publications. A row is sent if any of them takes it.
func (s *server) describePublished(ctx context.Context, conn *pgconn.PgConn) ([]*table, error) {
	rows, err := query(ctx, conn, publishedQuery, arrayOf(s.Publications))
	if err != nil {
		return nil, err
	}
	wanted := map[string]published{}
	for _, row := range rows {
		next := published{filter: row[2], partial: row[3] != "t"}
		if row[1] != "" {
			if err := json.Unmarshal([]byte(row[1]), &next.columns); err != nil {
				return nil, err
			}
		}
		if earlier, repeated := wanted[row[0]]; repeated {
			if !slices.Equal(earlier.columns, next.columns) {
				return nil, pgerr.New(pgerr.FeatureNotSupported,
					`cannot use different column lists for table "%s" in different publications`, row[4])
			}
			next.partial, next.filter = next.partial || earlier.partial, either(earlier.filter, next.filter)
		}
		wanted[row[0]] = next
	}
	return s.describe(ctx, conn, wanted)
}

func either(a, b string) string {
	if a == "" || b == "" {
		return ""
	}
	return "(" + a + ") OR (" + b + ")"
}

// candidatesQuery lists the tables that could be chosen, each with whether it is one of "all", and published.
const candidatesQuery = `
SELECT c.oid, nspname, relname,
       NOT relispartition AND NOT EXISTS (
           SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
       EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
               WHERE prrelid = c.oid AND pubname = $1)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND c.oid >= 16384`

// keepPublication leaves in the subscription's own publication just the chosen tables that are fit for it.
func (s *server) keepPublication(
	ctx context.Context, chosen source.Selection, defaultSchema string, isAbsent bool,
) ([]*table, error) {
	if isAbsent {
		if err := s.createPublication(ctx); err != nil {
			return nil, err
		}
	}
	candidates, err := s.query(ctx, candidatesQuery, s.Publications[0])
	if err != nil {
		return nil, err
	}
	wanted := choose(candidates, chosen, defaultSchema)
	for _, row := range candidates {
		if _, stays := wanted[row[0]]; row[4] == "t" && !stays {
			if err := s.alterPublication(ctx, "DROP", source.Name{Schema: row[1], Name: row[2]}); err != nil {
				return nil, err
			}
		}
	}
	tables, err := s.describe(ctx, s.control, wanted)
	if err != nil {
		return nil, err
	}
	refusals, changed := s.publishFit(ctx, tables)
	if changed {
		tables, err = s.describe(ctx, s.control, wanted)
	}
	for _, t := range tables {
		t.Unfit = refusals[t.ID]
	}
	return tables, err
}

func choose(candidates [][]string, chosen source.Selection, defaultSchema string) map[string]published {
	wanted, ids := map[string]published{}, map[source.Name]string{}
	for _, row := range candidates {
		name := source.Name{Schema: row[1], Name: row[2]}
		ids[name] = row[0]
		if chosen.All && row[3] == "t" && !slices.Contains(chosen.Except, name) {
			wanted[row[0]] = published{}
		}
	}
	for _, name := range slices.AppendSeq(slices.Clone(chosen.Names), maps.Values(chosen.IDs)) {
		if name.Schema == "" {
			name.Schema = defaultSchema
		}
		wanted[ids[name]] = published{}
	}
	for id, name := range chosen.IDs {
		if ids[name] == "" {
			wanted[id] = published{}
		}
	}
	delete(wanted, "")
	return wanted
}

// publishFit adds the tables that are fit, and drops those that no longer are. It says why each is left out.
func (s *server) publishFit(ctx context.Context, tables []*table) (refusals map[string]error, changed bool) {
	refusals = map[string]error{}
	for _, t := range tables {
		refusal := t.unfitness()
		switch isPublished := t.Entries != ""; {
		case refusal == nil && !isPublished:
			refusal, changed = s.alterPublication(ctx, "ADD", t.Name), true
		case refusal != nil && isPublished:
			_ = s.alterPublication(ctx, "DROP", t.Name) // or else the next time
		}
		refusals[t.ID] = refusal
	}
	return refusals, changed
}

func (t *table) unfitness() error {
	switch {
	case !t.Logged:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "table %s is unlogged, or has a foreign partition", t.Name).
			WithHint("The source keeps no log of its changes.")
	case !t.Identified:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"table %s has no replica identity, so publishing it would make its updates fail at the source", t.Name).
			WithHint("Give it a primary key there, or run ALTER TABLE %s REPLICA IDENTITY FULL.", t.Name)
	case !t.Readable:
		return t.errUnreadable()
	case !t.Owned && t.Entries == "":
		return pgerr.New(pgerr.InsufficientPrivilege, "only the owner of table %s may publish it", t.Name).
			WithHint("Connect as a member of that role, or have it make a publication and name that with PUBLICATION.")
	}
	return nil
}

func (s *server) createPublication(ctx context.Context) error {
	options := []string{"publish_via_partition_root = true"}
	if versionOf(s.control) >= 18 {
		options = append(options, "publish_generated_columns = stored")
	}
	_, err := querySimply(ctx, s.control, "CREATE PUBLICATION %s WITH (%s)", syntax.QuoteName(s.Publications[0]),
		strings.Join(options, ", "))
	if pgerr.Is(err, pgerr.InsufficientPrivilege) {
		return pgerr.From(err).WithHint("Making a publication takes the CREATE privilege on the source's database. " +
			"GRANT that, or make one there and name it with PUBLICATION.")
	}
	return err
}

// alterPublication gives up soon, so that nobody queues behind its wait for a lock.
func (s *server) alterPublication(ctx context.Context, verb string, name source.Name) error {
	_, err := querySimply(ctx, s.control, "SET LOCAL lock_timeout = '2s'; ALTER PUBLICATION %s %s TABLE ONLY %s",
		syntax.QuoteName(s.Publications[0]), verb, name)
	return err
}
