package mirror

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
)

func (s *service) engineProcedures() []run.Function {
	create := s.onEngine("create_engine", "Engine created successfully", s.createEngine)
	create.args = slices.Concat(object.TextColumns("name", "size"), column("config", types.JSONB),
		column("headers", types.JSONB))
	create.defaults = []types.Value{types.Null, types.Null}
	remove := s.onEngine("delete_engine", "Engine deleted successfully", deleteEngine)
	remove.args = slices.Concat(remove.args, column("force", types.Bool))
	remove.defaults = []types.Value{types.Of(false)}
	return declare(
		create, remove,
		s.onEngine("suspend_engine", "Engine suspended successfully", s.switchEngine(true)),
		s.onEngine("resume_engine", "Engine resumed successfully", s.switchEngine(false)),
		s.switchCDC("suspend_cdc", "CDC is suspended", true),
		s.switchCDC("resume_cdc", "CDC is resumed", false),
		procedure{
			schema: appSchema, name: "cdc_status", role: catalog.CDCAdmin, reads: true, run: s.cdcStatus,
			columns: slices.Concat(column("cdc_enabled", types.Bool),
				object.TextColumns("cdc_engine_name", "cdc_engine_status", "cdc_engine_size", "cdc_task_status")),
		},
	)
}

// engineChange is the work of a procedure whose first argument is an engine's name.
type engineChange func(f *run.Frame, app *application, args []types.Value) error

func (s *service) onEngine(name, message string, change engineChange) procedure {
	return procedure{
		schema: apiSchema, name: name, role: catalog.EngAdmin, args: object.TextColumns("name"),
		columns: object.TextColumns("name", "message"),
		run: func(f *run.Frame, args []types.Value) ([]types.Value, error) {
			return texts(args[0].Text(), message), s.changeApplication(f, func(app *application) error {
				return change(f, app, args)
			})
		},
	}
}

func (s *service) createEngine(f *run.Frame, app *application, args []types.Value) error {
	const maxNameBytes = 63
	name, size, now := args[0].Text(), strings.ToUpper(args[1].Text()), s.clock.Now()
	switch {
	case name == "" || len(name) > maxNameBytes:
		return pgerr.New(pgerr.InvalidName, "an engine's name must have from 1 to %d bytes", maxNameBytes)
	case workersBySize[size] == 0:
		return pgerr.New(pgerr.InvalidParameterValue, `unknown engine size "%s"`, args[1].Text()).
			WithHint("The sizes are HIGHMEM_X64_S, HIGHMEM_X64_M, HIGHMEM_X64_SL and HIGHMEM_X64_L.")
	case app.position(name) >= 0:
		return pgerr.New(pgerr.DuplicateObject, `engine "%s" already exists`, name)
	case len(app.Engines) >= maxEngines:
		return pgerr.New(pgerr.ProgramLimitExceeded, "there can be at most %d engines", maxEngines)
	}
	id, err := f.Draft().NewOID()
	app.Engines = append(app.Engines, engine{ID: id, Name: name, Size: size, Created: now, Updated: now})
	return err
}

func errNoEngine(name string) error {
	return pgerr.New(pgerr.UndefinedObject, `engine "%s" does not exist`, name)
}

func deleteEngine(_ *run.Frame, app *application, args []types.Value) error {
	name, force := args[0].Text(), args[1].Bool()
	i := app.position(name)
	switch {
	case i < 0:
		return errNoEngine(name)
	case strings.EqualFold(name, managedEngine) && !force:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "deleting %s takes force", managedEngine).
			WithHint("CALL relationalai.api.delete_engine('%s', TRUE)", managedEngine)
	}
	app.Engines = slices.Delete(app.Engines, i, i+1)
	return nil
}

func (s *service) switchEngine(suspend bool) engineChange {
	return func(_ *run.Frame, app *application, args []types.Value) error {
		i := app.position(args[0].Text())
		if i < 0 {
			return errNoEngine(args[0].Text())
		}
		app.Engines[i].Suspended, app.Engines[i].Updated = suspend, s.clock.Now()
		return nil
	}
}

func (s *service) switchCDC(name, message string, suspend bool) procedure {
	return procedure{
		schema: appSchema, name: name, role: catalog.CDCAdmin,
		run: func(f *run.Frame, _ []types.Value) ([]types.Value, error) {
			return texts(message), s.changeApplication(f, func(app *application) error {
				app.Suspended = suspend
				return nil
			})
		},
	}
}

// cdcStatus describes the first engine that is READY, or else the first.
func (s *service) cdcStatus(f *run.Frame, _ []types.Value) ([]types.Value, error) {
	app, err := s.application(f.Catalog())
	if err != nil {
		return nil, err
	}
	described, task := make([]types.Value, 3), "started"
	if engines := app.Def.Engines; len(engines) > 0 {
		e := engines[max(0, slices.IndexFunc(engines, func(e engine) bool { return !e.Suspended }))]
		described = texts(e.Name, e.status(), e.Size)
	}
	if len(app.Def.ready()) == 0 {
		task = "suspended"
	}
	return slices.Concat([]types.Value{types.Of(!app.Def.Suspended)}, described, texts(task)), nil
}
