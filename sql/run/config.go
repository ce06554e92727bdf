package run

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// config is a runner's settings, with the form of them that it acts on.
type config struct {
	settings *settings.Values
	// applied is the version of the settings from which the rest was derived.
	applied     uint64
	view        viewpoint
	sessionRole catalog.OID
	// definer, unless it is zero, is the role that a routine has put in place of the settings' own.
	definer catalog.OID
	// confined is set within [Frame.AsOwner].
	confined bool
	// roleIDs holds what each name meant when it was set as a role, so a rename changes nothing.
	roleIDs      map[string]catalog.OID
	defaultModes txn.Modes
	onReplica    bool
	// settingBytes is the settings' share of the kept memory.
	settingBytes int
}

const noRole = "none"

func (r *Runner) initConfig(database catalog.OID, role *catalog.Role) {
	r.settings, r.roleIDs = settings.NewValues(), map[string]catalog.OID{role.Name: role.ID}
	r.view.database = database
	r.settings.Init(settings.SessionAuthorization, role.Name)
	for name, value := range r.shared.Facts {
		r.settings.Init(settings.Lookup(name), value)
	}
	r.applySettings()
}

// applySettings brings the config up to date.
func (r *Runner) applySettings() {
	values, view := r.settings, &r.view
	if r.applied == values.Version() {
		return
	}
	r.sessionRole = r.roleIDs[values.Get(settings.SessionAuthorization)]
	view.role = r.sessionRole
	if name := values.Get(settings.Role); name != noRole {
		view.role = r.roleIDs[name]
	}
	values.Init(settings.IsSuperuser, settings.FormatBool(r.root.Catalog().IsSuperuser(view.role)))
	view.role = cmp.Or(r.definer, view.role)
	if formats := values.Formats(); view.formats == nil || *view.formats != formats {
		view.formats, view.zone = new(formats), formats.Zone()
	}
	view.searchPath, view.optimize = values.Get(settings.SearchPath), values.On(settings.Optimizer)
	view.refusesPolicies = !values.On(settings.RowSecurity)
	r.defaultModes = txn.Modes{
		Isolation:  values.Get(settings.DefaultIsolation),
		ReadOnly:   values.On(settings.DefaultReadOnly),
		Deferrable: values.On(settings.DefaultDeferrable),
	}
	r.onReplica = values.Get(settings.ReplicationRole) == "replica"
	r.tx.Locks().Timeout = values.Duration(settings.LockTimeout)
	r.applied = values.Version()
}

// setDefiner brings the config up to date too.
func (r *Runner) setDefiner(role catalog.OID) {
	if role != r.definer {
		r.definer, r.applied = role, 0
	}
	r.applySettings()
}

// AsOwner runs work as the owner of an object whose definition may call routines, so that nobody who merely
// rebuilds the object lends those their own rights. Nor may work leave anything in the session that would act later.
func (f *Frame) AsOwner(object catalog.Descriptor, work func() error) error {
	r := f.runner
	definer, confined, mark, waiting := r.definer, r.confined, r.settings.Mark(), f.Deferred().Waiting()
	defer func() {
		r.confined = confined
		r.settings.RollbackTo(mark)
		r.setDefiner(definer)
	}()
	r.confined = true
	r.setDefiner(object.Head().Owner)
	if err := work(); err != nil || f.Deferred().Waiting() <= waiting {
		return err
	}
	return f.RequireUnconfined("fire deferred trigger")
}

// RequireUnconfined refuses, within [Frame.AsOwner], an action whose effect would outlast that.
func (f *Frame) RequireUnconfined(action string) error {
	if f.runner.confined {
		return pgerr.New(pgerr.InsufficientPrivilege, "cannot %s within security-restricted operation", action)
	}
	return nil
}

// settingChanges has the settings follow the transactions.
type settingChanges struct {
	txn.Idle
	runner *Runner
}

func (c settingChanges) Mark() int { return c.runner.settings.Mark() }

func (c settingChanges) RollbackTo(mark int) {
	c.runner.settings.RollbackTo(mark)
	c.runner.applySettings()
}

func (c settingChanges) Finish(committed bool) {
	r := c.runner
	if committed {
		r.settings.Commit()
	} else {
		r.settings.RollbackTo(0)
	}
	r.applySettings()
	// Weighing takes a pass over all the settings, so it is done only if it may free much.
	const littleBytes = 64 << 10
	if r.settingBytes > littleBytes {
		_ = r.kept.Resize(&r.settingBytes, min(r.settings.Bytes(), r.settingBytes)) // shrinking cannot fail
	}
}

// Settings are for reading. Change them with [Runner.Set].
func (r *Runner) Settings() *settings.Values { return r.settings }

// SessionRole is session_user.
func (r *Runner) SessionRole() catalog.OID { return r.sessionRole }

// Database is the current one.
func (r *Runner) Database() catalog.OID { return r.view.database }

// SetDatabase moves to a database that the caller has let the runner into.
func (r *Runner) SetDatabase(database catalog.OID) { r.view.database = database }

// Show gives a setting's value in force.
func (r *Runner) Show(setting *settings.Setting) string {
	switch modes := r.tx.Modes(); setting {
	case settings.Isolation:
		return modes.Isolation
	case settings.ReadOnly:
		return settings.FormatBool(modes.ReadOnly)
	case settings.Deferrable:
		return settings.FormatBool(modes.Deferrable)
	case settings.Collate:
		return r.locale().Locale
	case settings.Ctype:
		return cmp.Or(r.locale().Ctype, r.locale().Locale)
	}
	return r.settings.Get(setting)
}

// DottedSettings are those that the client has made up, such as app.tenant.
func (r *Runner) DottedSettings() map[string]string { return r.settings.Dotted() }

func (r *Runner) locale() *collation.Collation {
	return r.root.Catalog().Database(r.view.database).Locale()
}

// InitSetting gives a setting the value that the runner starts with, and that RESET restores.
func (r *Runner) InitSetting(name, value string) error {
	setting, err := r.settings.Declare(name)
	if err != nil {
		return err
	}
	if value, err = r.checkSetting(setting, value); err != nil {
		return err
	}
	r.settings.Init(setting, value)
	r.applySettings()
	return nil
}

// Set changes a setting, until the end of the transaction if local, and returns its new value.
func (r *Runner) Set(setting *settings.Setting, value string, local bool) (string, error) {
	value, err := r.checkSetting(setting, value)
	if err != nil {
		return "", err
	}
	switch setting {
	case settings.Isolation:
		return value, r.tx.SetIsolation(value)
	case settings.ReadOnly:
		return value, r.tx.SetReadOnly(value == "on")
	case settings.Deferrable:
		return value, r.tx.SetDeferrable(value == "on")
	case settings.SessionAuthorization:
		r.settings.Put(settings.Role, noRole, local)
	}
	if err := r.kept.Resize(&r.settingBytes, r.settings.Bytes()+len(value)); err != nil {
		return "", err
	}
	r.settings.Put(setting, value, local)
	r.applySettings()
	return value, nil
}

func (r *Runner) checkSetting(setting *settings.Setting, value string) (string, error) {
	if setting == settings.SessionAuthorization || setting == settings.Role && (value != noRole || r.definer != 0) {
		return value, r.checkRole(setting, value)
	}
	if setting.Context == settings.Superuser && !r.root.Catalog().IsSuperuser(r.view.role) {
		return "", pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set parameter "%s"`, setting.Name)
	}
	return setting.Canonical(value, r.settings.Get(setting))
}

// checkRole checks SET ROLE and SET SESSION AUTHORIZATION, and notes what the name means.
func (r *Runner) checkRole(setting *settings.Setting, name string) error {
	if r.definer != 0 {
		return pgerr.New(pgerr.InsufficientPrivilege,
			`cannot set parameter "%s" within security-definer function`, setting.Name)
	}
	cat := r.root.Catalog()
	if setting == settings.SessionAuthorization && r.roleIDs[name] == r.loginRole {
		return nil
	}
	role := cat.RoleNamed(name)
	switch {
	case role == nil:
		return pgerr.New(pgerr.InvalidParameterValue, `role "%s" does not exist`, name)
	case setting == settings.Role && !cat.CanSetRole(r.sessionRole, role.ID):
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set role "%s"`, name)
	case setting == settings.SessionAuthorization && !cat.IsSuperuser(r.loginRole):
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, name)
	}
	r.roleIDs[name] = role.ID
	return nil
}
