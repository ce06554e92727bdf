package session

import (
	"time"

	"github.com/freshetdb/freshet/sql/settings"
)

// followedSettings is what a session derives from its runner's settings.
type followedSettings struct {
	version uint64

	statementTimeout, transactionTimeout, idleInTransactionTimeout, idleSessionTimeout time.Duration

	// reported holds what the client was last told of each reported setting, as of reportedVersion.
	reported        map[*settings.Setting]string
	reportedVersion uint64
}

// followSettings takes up any change of the settings.
func (s *Session) followSettings() {
	f, values := &s.followed, s.runner.Settings()
	if f.version == values.Version() {
		return
	}
	f.version = values.Version()
	f.statementTimeout = values.Duration(settings.StatementTimeout)
	f.transactionTimeout = values.Duration(settings.TransactionTimeout)
	f.idleInTransactionTimeout = values.Duration(settings.IdleInTransactionTimeout)
	f.idleSessionTimeout = values.Duration(settings.IdleSessionTimeout)
	s.activity.update(func(r *report) { r.applicationName = values.Get(settings.ApplicationName) })
}

// reportSettings tells the client of the reported settings that have changed since it was last told.
func (s *Session) reportSettings() {
	f, values := &s.followed, s.runner.Settings()
	if f.reportedVersion == values.Version() {
		return
	}
	f.reportedVersion = values.Version()
	if f.reported == nil {
		f.reported = map[*settings.Setting]string{}
	}
	for _, setting := range settings.Reported() {
		if told, ever := f.reported[setting]; !ever || told != values.Get(setting) {
			f.reported[setting] = values.Get(setting)
			s.client.SettingChanged(setting.Name, f.reported[setting])
		}
	}
}
