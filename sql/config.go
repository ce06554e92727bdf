package sql

import (
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
)

// config is the settings in the form that the session acts on, derived again whenever one changes.
type config struct {
	version uint64
	planContext
	sessionRole catalog.OID
	// roleIDs holds what each name meant when it was set as a role, so a rename changes nothing.
	roleIDs map[string]catalog.OID
	zone    *time.Location
	// modes are those of a new transaction.
	modes modes

	statementTimeout, transactionTimeout, idleInTransactionTimeout, idleSessionTimeout time.Duration
}

const noRole = "none"

// applySettings brings the config up to date.
func (s *Session) applySettings() {
	c, values := &s.config, s.settings
	if c.version == values.Version() && c.database == s.database {
		return
	}
	c.sessionRole = c.roleIDs[values.Get(settings.SessionAuthorization)]
	c.database, c.role = s.database, c.sessionRole
	if name := values.Get(settings.Role); name != noRole {
		c.role = c.roleIDs[name]
	}
	values.Init(settings.IsSuperuser, settings.FormatBool(s.Catalog().IsSuperuser(c.role)))
	c.version, c.zone, c.styles = values.Version(), values.Zone(), values.Styles()
	c.searchPath, c.optimize = values.Get(settings.SearchPath), values.On(settings.Optimizer)
	c.modes = modes{values.Get(settings.DefaultIsolation), values.On(settings.DefaultReadOnly), values.On(settings.DefaultDeferrable)}
	c.statementTimeout, c.transactionTimeout = values.Duration(settings.StatementTimeout), values.Duration(settings.TransactionTimeout)
	c.idleInTransactionTimeout = values.Duration(settings.IdleInTransactionTimeout)
	c.idleSessionTimeout = values.Duration(settings.IdleSessionTimeout)
	s.locks.Timeout = values.Duration(settings.LockTimeout)
	s.activity.update(func(r *report) {
		r.database, r.applicationName = s.database, values.Get(settings.ApplicationName)
	})
}

// reportSettings tells the client of the reported settings that have changed since it was last told.
func (s *Session) reportSettings() {
	if s.reportedVersion == s.settings.Version() {
		return
	}
	if s.reportedVersion = s.settings.Version(); s.reported == nil {
		s.reported = map[*settings.Setting]string{}
	}
	for _, setting := range settings.Reported() {
		if told, ever := s.reported[setting]; !ever || told != s.settings.Get(setting) {
			s.reported[setting] = s.settings.Get(setting)
			s.client.SettingChanged(setting.Name, s.reported[setting])
		}
	}
}

// Setting implements [types.Env].
func (s *Session) Setting(name string) (string, bool) {
	setting := s.settings.Lookup(name)
	if setting == nil {
		return "", false
	}
	return s.show(setting), true
}

func (s *Session) show(setting *settings.Setting) string {
	switch setting {
	case settings.Isolation:
		return s.tx.isolation
	case settings.ReadOnly:
		return settings.FormatBool(s.tx.readOnly)
	case settings.Deferrable:
		return settings.FormatBool(s.tx.deferrable)
	}
	return s.settings.Get(setting)
}

// initSetting gives a setting the value that the session starts with.
func (s *Session) initSetting(name, value string) error {
	setting, err := s.settings.Declare(name)
	if err != nil {
		return err
	}
	if value, err = s.checkSetting(setting, value); err == nil {
		s.settings.Init(setting, value)
	}
	return err
}

// set changes a setting and returns its new value.
func (s *Session) set(setting *settings.Setting, value string, local bool) (string, error) {
	value, err := s.checkSetting(setting, value)
	if err != nil {
		return "", err
	}
	switch setting {
	case settings.Isolation, settings.ReadOnly, settings.Deferrable:
		return value, s.tx.setMode(setting, value)
	case settings.SessionAuthorization:
		s.settings.Put(settings.Role, noRole, local)
	}
	if err := s.kept.resize(&s.kept.settings, s.settings.Bytes()+len(value)); err != nil {
		return "", err
	}
	s.settings.Put(setting, value, local)
	s.applySettings()
	return value, nil
}

func (s *Session) checkSetting(setting *settings.Setting, value string) (string, error) {
	if setting == settings.SessionAuthorization || setting == settings.Role && value != noRole {
		return value, s.checkRole(setting, value)
	}
	return setting.Canonical(value, s.settings.Get(setting))
}

// checkRole checks SET ROLE and SET SESSION AUTHORIZATION, and notes what the name means.
func (s *Session) checkRole(setting *settings.Setting, name string) error {
	cat := s.Catalog()
	if setting == settings.SessionAuthorization && s.config.roleIDs[name] == s.loginRole {
		return nil
	}
	role := cat.RoleNamed(name)
	switch {
	case role == nil:
		return pgerr.New(pgerr.InvalidParameterValue, `role "%s" does not exist`, name)
	case setting == settings.Role && !cat.CanSetRole(s.config.sessionRole, role.ID):
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set role "%s"`, name)
	case setting == settings.SessionAuthorization && !cat.IsSuperuser(s.loginRole):
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, name)
	}
	s.config.roleIDs[name] = role.ID
	return nil
}
