package mirror

import (
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
)

// There is one application, under a fixed OID.
const (
	applications  object.Kind[application] = "application"
	applicationID catalog.OID              = 9130
)

// application is what all data streams share.
type application struct {
	Suspended bool     `json:"suspended,omitempty"`
	Engines   []engine `json:"engines"`
}

type engine struct {
	ID        catalog.OID `json:"id"`
	Name      string      `json:"name"`
	Size      string      `json:"size"`
	Suspended bool        `json:"suspended,omitempty"`
	Created   time.Time   `json:"created"`
	Updated   time.Time   `json:"updated"`
}

const (
	managedEngine = "CDC_MANAGED_ENGINE"
	maxEngines    = 100
)

// workersBySize is how many batches an engine loads at once.
var workersBySize = map[string]int{"HIGHMEM_X64_S": 2, "HIGHMEM_X64_M": 4, "HIGHMEM_X64_SL": 8, "HIGHMEM_X64_L": 16}

func (e engine) status() string {
	if e.Suspended {
		return "SUSPENDED"
	}
	return "READY"
}

// ready lists the engines that load batches now.
func (a *application) ready() []engine {
	return slices.DeleteFunc(slices.Clone(a.Engines), func(e engine) bool { return a.Suspended || e.Suspended })
}

// position finds an engine by its name, in any case, or gives -1.
func (a *application) position(name string) int {
	return slices.IndexFunc(a.Engines, func(e engine) bool { return strings.EqualFold(e.Name, name) })
}

// application is the stored one, or what a new data folder is about to store.
func (s *service) application(cat *catalog.Catalog) (*object.Of[application], error) {
	if extra := cat.Extra(applicationID); extra != nil {
		return applications.Decode(catalog.Clone(extra))
	}
	header := catalog.Header{ID: applicationID, Parent: catalog.RelationalAIApp, Name: "cdc", Owner: catalog.BootstrapRole}
	first := engine{ID: applicationID, Name: managedEngine, Size: "HIGHMEM_X64_S", Created: s.started, Updated: s.started}
	return &object.Of[application]{Extra: &catalog.Extra{Header: header, Kind: string(applications)}, Def: application{Engines: []engine{first}}}, nil
}

// changeApplication is for a transaction that has called lockApplication.
func (s *service) changeApplication(session plug.Session, change func(*application) error) error {
	app, err := s.application(session.Catalog())
	if err != nil {
		return err
	}
	if err := change(&app.Def); err != nil {
		return err
	}
	return app.Save(session)
}

func (s *service) requireLoading(cat *catalog.Catalog) error {
	switch app, err := s.application(cat); {
	case err != nil:
		return err
	case app.Def.Suspended:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "CDC is suspended").WithHint("CALL relationalai.app.resume_cdc()")
	case len(app.Def.ready()) == 0:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "no engine is READY").
			WithHint("Call relationalai.api.resume_engine or relationalai.api.create_engine.")
	}
	return nil
}

func (s *service) engineProcedures() []builtin.Function {
	create := s.onEngine("create_engine", "Engine created successfully", s.createEngine)
	create.args = slices.Concat(object.TextColumns("name", "size"), column("config", types.JSONB), column("headers", types.JSONB))
	create.defaults = []types.Value{types.Null, types.Null}
	remove := s.onEngine("delete_engine", "Engine deleted successfully", deleteEngine)
	remove.args, remove.defaults = slices.Concat(remove.args, column("force", types.Bool)), []types.Value{types.Of(false)}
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
type engineChange func(session plug.Session, app *application, args []types.Value) error

func (s *service) onEngine(name, message string, change engineChange) procedure {
	return procedure{
		schema: apiSchema, name: name, role: catalog.EngAdmin, args: object.TextColumns("name"), columns: object.TextColumns("name", "message"),
		run: func(session plug.Session, args []types.Value) ([]types.Value, error) {
			return texts(args[0].Text(), message), s.changeApplication(session, func(app *application) error { return change(session, app, args) })
		},
	}
}

func (s *service) createEngine(session plug.Session, app *application, args []types.Value) error {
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
	id, err := session.Draft().NewOID()
	app.Engines = append(app.Engines, engine{ID: id, Name: name, Size: size, Created: now, Updated: now})
	return err
}

func errNoEngine(name string) error {
	return pgerr.New(pgerr.UndefinedObject, `engine "%s" does not exist`, name)
}

func deleteEngine(_ plug.Session, app *application, args []types.Value) error {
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
	return func(_ plug.Session, app *application, args []types.Value) error {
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
		run: func(session plug.Session, _ []types.Value) ([]types.Value, error) {
			return texts(message), s.changeApplication(session, func(app *application) error {
				app.Suspended = suspend
				return nil
			})
		},
	}
}

// cdcStatus describes the first engine that is READY, or else the first.
func (s *service) cdcStatus(session plug.Session, _ []types.Value) ([]types.Value, error) {
	app, err := s.application(session.Catalog())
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
