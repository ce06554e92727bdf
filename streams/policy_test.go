package streams_test

import (
	"strings"
	"testing"
)

// guarded adds a table docs, which the role ann may read all of, and a schema for her.
func guarded(t *testing.T) *world {
	w := newWorld(t)
	w.Exec("CREATE ROLE ann", "CREATE ROLE staff", "GRANT outbound_access, cdc_admin TO ann",
		"GRANT ALL ON SCHEMA public TO ann",
		"CREATE TABLE docs (id int PRIMARY KEY, reader name, body text) CHANGE_TRACKING = TRUE",
		"INSERT INTO docs VALUES (1, 'ann', '1'), (2, 'bob', 'secret')", "GRANT SELECT ON docs TO ann")
	return w
}

const ownDocs = "ALTER TABLE docs ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON docs USING (reader = current_user)"

func (w *world) asAnn(statements ...string) {
	w.Exec("SET ROLE ann")
	w.Exec(statements...)
	w.Exec("RESET ROLE")
}

// copiesHave waits for the ids in each of the tables that keepCopies fills.
func (w *world) copiesHave(ids string) {
	for _, table := range []string{"kept", "mirrored", "relationalai.data.synced"} {
		w.Await("SELECT id FROM "+table+" ORDER BY 1", ids)
	}
}

func (w *world) keepCopies() {
	w.asAnn("CREATE MATERIALIZED VIEW kept REFRESH ON CHANGE AS SELECT id FROM docs",
		"CREATE STREAM s ON docs WITH OPTIONS (DESTINATION = 'table://mirrored', FORMAT = 'debezium', INITIAL_SCAN = 'true')",
		"CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', 'docs'), 'synced')")
}

func TestCopiesFollowPoliciesAndRoles(t *testing.T) {
	w := guarded(t)
	w.keepCopies()
	w.copiesHave("1;2")
	w.Exec(ownDocs, "INSERT INTO docs VALUES (3, 'bob', 'secret'), (4, 'ann', '4')")
	w.copiesHave("1;4")
	w.Expect("SELECT maintenance FROM freshet.materialized_views", "incremental")
	w.Exec("CREATE POLICY odd ON docs TO staff USING (id % 2 = 1)", "GRANT staff TO ann")
	w.copiesHave("1;3;4")
	w.restart()
	w.Exec("REVOKE staff FROM ann", "UPDATE docs SET reader = 'bob' WHERE id = 1")
	w.copiesHave("4")
	w.Exec("ALTER ROLE ann BYPASSRLS")
	w.copiesHave("1;2;3;4")
	w.Exec("ALTER ROLE ann NOBYPASSRLS", "ALTER ROLE ann RENAME TO bob")
	w.copiesHave("1;2;3")
}

func TestCopiesFollowThePoliciesOfAPartitionedTable(t *testing.T) {
	w := guarded(t)
	w.Exec("ALTER TABLE docs RENAME TO low",
		"CREATE TABLE docs (body text, id int PRIMARY KEY, reader name) PARTITION BY RANGE (id)",
		"ALTER TABLE docs SET CHANGE_TRACKING = TRUE",
		"ALTER TABLE docs ATTACH PARTITION low FOR VALUES FROM (0) TO (10)",
		"CREATE TABLE high PARTITION OF docs DEFAULT", "GRANT SELECT ON docs TO ann")
	w.keepCopies()
	w.copiesHave("1;2")
	w.Exec(ownDocs, "INSERT INTO docs VALUES ('secret', 13, 'bob'), ('14', 14, 'ann')")
	w.copiesHave("1;14")
	w.Exec("UPDATE docs SET id = 11, reader = 'bob' WHERE id = 1")
	w.copiesHave("14")
}

func TestAPolicysTablesAreFollowedAndItsRowsCauseNoError(t *testing.T) {
	w := guarded(t)
	w.Exec("CREATE TABLE shared (doc int)", "INSERT INTO shared VALUES (1)", "GRANT SELECT ON shared TO ann",
		"ALTER TABLE docs ENABLE ROW LEVEL SECURITY", "CREATE POLICY p ON docs USING (id IN (SELECT doc FROM shared))")
	w.keepCopies()
	w.asAnn("CREATE MATERIALIZED VIEW numbers REFRESH ON CHANGE AS SELECT id FROM docs WHERE body::int > 0")
	w.Exec("INSERT INTO docs VALUES (3, 'bob', 'secret'), (4, 'bob', '4')", "UPDATE shared SET doc = 4")
	w.copiesHave("4")
	w.Await("TABLE numbers", "4")

	// No log has what this function reads.
	w.Exec("CREATE FUNCTION is_shared(int) RETURNS bool LANGUAGE plpgsql SECURITY DEFINER "+
		"AS 'BEGIN RETURN $1 IN (SELECT doc FROM shared); END'", "ALTER POLICY p ON docs USING (is_shared(id))",
		"UPDATE shared SET doc = 1")
	w.copiesHave("1")
}

func TestAWebhookGetsNoHiddenRow(t *testing.T) {
	w := guarded(t)
	w.asAnn("CREATE STREAM s ON (SELECT id FROM docs)"+w.to(), "ALTER STREAM s SUSPEND")
	w.Exec("INSERT INTO docs VALUES (3, 'bob', 'open')", ownDocs,
		"INSERT INTO docs VALUES (4, 'bob', 'secret'), (5, 'ann', '5')", "UPDATE docs SET body = 'new'",
		"INSERT INTO docs VALUES (6, 'ann', '6')", "ALTER STREAM s RESUME")
	w.hook.Await(ids(3, 5, 6)...)
}

func TestAStreamHasOnlyTheColumnsGranted(t *testing.T) {
	w := guarded(t)
	w.asAnn("CREATE STREAM whole ON docs WITH OPTIONS (DESTINATION = 'table://whole_copy')",
		"CREATE STREAM s ON (SELECT id FROM docs) WITH OPTIONS (DESTINATION = 'table://id_copy')")
	w.Exec("REVOKE SELECT ON docs FROM ann; GRANT SELECT (id) ON docs TO ann",
		"INSERT INTO docs VALUES (3, 'bob', 'secret')")
	w.Await("TABLE id_copy", "3")
	w.Await("SELECT status FROM freshet.streams WHERE stream_name = 'whole'", "suspended")
	w.Exec("SET ROLE ann")
	w.Fails("CREATE STREAM more ON docs WITH OPTIONS (DESTINATION = 'table://more')", "42501")
	w.Fails("CREATE STREAM more ON (SELECT id FROM docs) WHERE body > '' WITH OPTIONS (DESTINATION = 'table://more')",
		"42501")
	w.Exec("CREATE STREAM more ON docs WITH OPTIONS (DESTINATION = 'table://more', COLUMNS = 'id')", "RESET ROLE",
		"REVOKE SELECT (id) ON docs FROM ann", "GRANT SELECT (reader) ON docs TO ann", "INSERT INTO docs VALUES (4)")
	w.Await(statusOfS, "suspended")

	// The backlog does not come out once the table that it is from has gone.
	w.Exec("DROP TABLE docs")
	w.Expect("SELECT count(*) FROM freshet.streams WHERE stream_name = 'whole'", "0")
	w.Expect("SELECT count(*) FROM whole_copy", "0")
}

func TestChangesShowOnlyVisibleVersions(t *testing.T) {
	w := guarded(t)
	w.Exec(ownDocs, "INSERT INTO docs VALUES (3, 'ann', '3')",
		"CREATE VIEW through WITH (security_invoker) AS SELECT id, body FROM docs",
		"ALTER VIEW through SET CHANGE_TRACKING = TRUE", "GRANT SELECT ON through TO ann")
	since := " CHANGES (INFORMATION => DEFAULT) AT (POSITION => " + w.Exec("SELECT freshet.position()") + ")"
	w.Exec("UPDATE docs SET reader = 'bob', body = 'secret' WHERE id = 1", "UPDATE docs SET body = body || '0' WHERE id > 1",
		"SET ROLE ann")
	for _, relation := range []string{"docs", "through"} {
		w.Expect("SELECT id, body, metadata$action, metadata$isupdate FROM "+relation+since+
			" WHERE body::int > 0 ORDER BY 1, 3", "1|1|DELETE|f;3|3|DELETE|t;3|30|INSERT|t")
	}
	w.Exec("RESET ROLE", "REVOKE SELECT ON docs FROM ann", "GRANT SELECT (id) ON docs TO ann", "SET ROLE ann")
	w.Expect("SELECT count(id) FROM docs"+since, "3")
	w.Fails("SELECT body FROM docs"+since, "42501")
}

func TestASubscriberHasItsSessionsTenant(t *testing.T) {
	w := guarded(t)
	w.Exec("ALTER TABLE docs ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY tenant ON docs USING (reader = current_setting('app.tenant'))")
	client := w.server.Connect()
	client.Exec("SET ROLE ann", "SET app.tenant = 'bob'", "DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE (SELECT id FROM docs)")
	next := func() string {
		_, change, _ := strings.Cut(client.Exec("FETCH 1 c"), "|")
		return change
	}
	same(t, "the result", next(), "1|2")
	w.Exec("INSERT INTO docs VALUES (3, 'ann', '3')", "INSERT INTO docs VALUES (4, 'bob', '4')")
	same(t, "an insert", next(), "1|4")
	w.Exec("CREATE POLICY early ON docs AS RESTRICTIVE USING (id < 3)")
	same(t, "a new policy", next(), "-1|4")
	w.Exec("REVOKE SELECT ON docs FROM ann; GRANT SELECT (body) ON docs TO ann", "INSERT INTO docs VALUES (0, 'bob')")
	client.Fails("FETCH 1 c", "42501")
}
