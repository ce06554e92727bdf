package dump_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// kindDeclarations match where the code gives a kind of object the name that it is stored under, by file or folder.
var kindDeclarations = map[string]*regexp.Regexp{
	"sql/catalog/stored.go": regexp.MustCompile(`json:"(\w+),omitempty"`),
	"sql/catalog":           regexp.MustCompile(`Kind += "([\w ]+)"`),
	"streams":               featureKind,
	"external":              featureKind,
}

var featureKind = regexp.MustCompile(`Kind\[[\w.]+\] += "([\w ]+)"`)

// declaredKinds reads the source, since nothing else lists a kind that the dump has never heard of.
func declaredKinds(t *testing.T) (kinds []string) {
	source := os.DirFS("../..")
	for root, pattern := range kindDeclarations {
		sqltest.Must(t, fs.WalkDir(source, root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			code, err := fs.ReadFile(source, path)
			for _, match := range pattern.FindAllSubmatch(code, -1) {
				kinds = append(kinds, string(match[1]))
			}
			return err
		}))
	}
	return kinds
}

// storedKinds runs a script on a new server, and counts the descriptors of each kind that it then stores.
func storedKinds(t *testing.T, script string) (*testserver.Server, map[string]int) {
	const descriptorSpace = 1
	disk, counts := vfs.NewMem(), map[string]int{}
	running := testserver.Start(t, func(config *server.Config) { config.FS = disk })
	db := running.Connect()
	load(t, db, script)
	db.Exec("DISCARD TEMP", "BACKUP TO 'backup'")
	options := storage.Options{FS: disk}
	sqltest.Must(t, storage.Restore(t.Context(), "backup", "copy", options, func(store *storage.Store) error {
		view := store.View()
		defer view.Release()
		records := view.Scan(descriptorSpace, kv.Span{}, kv.Forward)
		defer records.Close()
		for records.Next() {
			var record map[string]struct {
				Kind      string
				Temporary bool
			}
			sqltest.Must(t, json.Unmarshal(records.Record().Value, &record))
			for member, descriptor := range record {
				if !descriptor.Temporary {
					counts[member]++
					counts[descriptor.Kind]++
				}
			}
		}
		return records.Err()
	}))
	return running, counts
}

func TestEveryKindOfObjectIsDumped(t *testing.T) {
	fixture, err := os.ReadFile("testdata/everything.sql")
	sqltest.Must(t, err)
	source, original := storedKinds(t, string(fixture))
	unmatched := maps.Clone(original)
	delete(unmatched, "")
	for _, kind := range declaredKinds(t) {
		delete(unmatched, kind)
		if original[kind] == 0 {
			t.Errorf("testdata/everything.sql makes no object of the kind %q", kind)
		}
	}
	if len(unmatched) > 0 {
		t.Errorf("kindDeclarations do not find where these are declared: %v", unmatched)
	}
	if _, loaded := storedKinds(t, scriptOf(t, source)); !maps.Equal(loaded, original) {
		t.Errorf("a dump of\n%v\nloads as\n%v", original, loaded)
	}
}
