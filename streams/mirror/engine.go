package mirror

import (
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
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
		return applications.Copy(extra)
	}
	header := catalog.Header{
		ID: applicationID, Parent: catalog.RelationalAIApp, Name: "cdc", Owner: catalog.BootstrapRole,
	}
	first := engine{
		ID: applicationID, Name: managedEngine, Size: "HIGHMEM_X64_S", Created: s.started, Updated: s.started,
	}
	return &object.Of[application]{
		Extra: &catalog.Extra{Header: header, Kind: string(applications)}, Def: application{Engines: []engine{first}},
	}, nil
}

// changeApplication is for a transaction that has called lockApplication.
func (s *service) changeApplication(env Env, change func(*application) error) error {
	app, err := s.application(env.Catalog())
	if err != nil {
		return err
	}
	if err := change(&app.Def); err != nil {
		return err
	}
	return app.Save(env)
}

func (s *service) requireLoading(cat *catalog.Catalog) error {
	switch app, err := s.application(cat); {
	case err != nil:
		return err
	case app.Def.Suspended:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "CDC is suspended").
			WithHint("CALL relationalai.app.resume_cdc()")
	case len(app.Def.ready()) == 0:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "no engine is READY").
			WithHint("Call relationalai.api.resume_engine or relationalai.api.create_engine.")
	}
	return nil
}
