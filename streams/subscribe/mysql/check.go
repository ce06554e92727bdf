package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/pgerr"
)

func (s *server) Check(ctx context.Context) error {
	return s.control.use(ctx, func() error {
		for _, check := range []func() error{s.checkSettings, s.checkDatabase, s.checkRelay, s.checkLocking} {
			if err := check(); err != nil {
				return err
			}
		}
		return s.checkDump(ctx)
	})
}

func errSetting(name, is, needed string) *pgerr.Error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
		"the source has %[1]s = %[2]s, and a subscription needs %[1]s = %[3]s",
		name, is, needed)
}

func errNoBinlog() error {
	return errSetting("log_bin", "OFF", "ON").WithHint("Restart it with --log-bin --binlog-format=ROW --server-id=1.")
}

func (s *server) errPrivilege(privilege, on string) error {
	return pgerr.New(pgerr.InsufficientPrivilege, "the user lacks the %s privilege at the source", privilege).
		WithHint("Run GRANT %s ON %s.* TO that user there.", privilege, on)
}

func (s *server) checkSettings() error {
	needs := [][2]string{{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_value_options", ""}}
	settings, err := s.control.variables("log_bin", needs[0][0], needs[1][0], needs[2][0])
	if err != nil {
		return err
	}
	if settings["log_bin"] != "ON" || strings.Contains(s.control.Version, "TiDB") {
		return errNoBinlog()
	}
	for _, need := range needs {
		if name, value := need[0], "'"+need[1]+"'"; settings[name] != need[1] && settings[name] != "" {
			return errSetting(name, "'"+settings[name]+"'", value).
				WithHint("Run SET GLOBAL %s = %s there, put it in its option file, and have its clients connect anew.",
					name, value)
		}
	}
	return nil
}

func (s *server) checkDatabase() error {
	const noSuchDatabase = 1049
	name := s.database()
	_, err := s.control.Texts("SHOW TABLES FROM " + mysqldb.QuoteName(name) + " LIKE ''")
	if mysqldb.Refusal(err) == noSuchDatabase {
		return pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist at the source`, name)
	} else if err != nil {
		return err
	}
	status, err := s.control.logStatus()
	if pgerr.Is(translate(err), pgerr.InsufficientPrivilege) {
		return s.errPrivilege("REPLICATION CLIENT", "*")
	} else if err != nil {
		return err
	}
	return status.checkLogged(name)
}

func (l logStatus) checkLogged(database string) error {
	lists := func(list string) bool { return slices.Contains(strings.Split(list, ","), database) }
	if l.only != "" && !lists(l.only) || l.only == "" && lists(l.ignored) {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`the source's binlog_do_db or binlog_ignore_db leaves database "%s" out of its binlog`, database)
	}
	return nil
}

// checkRelay refuses a replica that does not log what it is sent.
func (s *server) checkRelay() error {
	settings, err := s.control.variables("log_slave_updates", "log_replica_updates")
	if err != nil || settings["log_slave_updates"] == "ON" || settings["log_replica_updates"] == "ON" {
		return err
	}
	sql := "SHOW REPLICA STATUS"
	if s.control.IsMariaDB() {
		sql = "SHOW GLOBAL STATUS WHERE variable_name = 'Slaves_running' AND value > 0"
	}
	if rows, err := s.control.Texts(sql); len(rows) == 0 {
		return err
	}
	return errSetting("log_slave_updates", "OFF", "ON").
		WithHint("It is a replica. Restart it with --log-slave-updates, or follow its primary.")
}

// checkLocking names no table that exists, and so locks nothing.
func (s *server) checkLocking() error {
	const noAccessToDatabase = 1044
	if s.control.IsMariaDB() {
		return nil
	}
	database := mysqldb.QuoteName(s.database())
	err := s.control.Exec("LOCK TABLES " + database + ".`freshet checks this` READ")
	if mysqldb.Refusal(err) == noAccessToDatabase {
		return s.errPrivilege("LOCK TABLES", database)
	}
	return s.control.Exec("UNLOCK TABLES")
}

// checkDump starts to read the binlog, and stops at its first event.
func (s *server) checkDump(ctx context.Context) error {
	head, err := s.control.head()
	if err != nil {
		return err
	}
	return s.dump(ctx, s.control, head, firstEvent{})
}
