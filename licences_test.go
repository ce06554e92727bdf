package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// gatherLicences runs the script on the program in a folder. The system's own licences are left to `make dist-check`.
func gatherLicences(t *testing.T, program string) (folder, output string, err error) {
	script, err := filepath.Abs("scripts/gather-licences")
	sqltest.Must(t, err)
	folder, system := t.TempDir(), t.TempDir()
	sqltest.Must(t, os.WriteFile(filepath.Join(system, "COPYING"), []byte("terms"), 0o644))
	command := exec.CommandContext(t.Context(), script, folder)
	command.Dir, command.Env = program, append(os.Environ(), "SYSTEM_LICENCES="+system)
	printed, err := command.CombinedOutput()
	return folder, string(printed), err
}

func TestAllThatIsLinkedInHasItsLicence(t *testing.T) {
	folder, output, err := gatherLicences(t, ".")
	if err != nil {
		t.Fatal(err, output)
	}
	const parser = "github.com/pganalyze/pg_query_go/v6/parser/"
	for file, phrase := range map[string]string{
		"go/LICENSE":                             "The Go Authors",
		"github.com/go-sql-driver/mysql/LICENSE": "Mozilla Public License",
		"github.com/cockroachdb/pebble/v2/internal/arenaskl/LICENSE": "Apache License",
		parser + "COPYRIGHT":           "PostgreSQL Global Development Group",
		parser + "LICENSES-IN-C-FILES": "protobuf-c authors",
		"embedded-data.txt":            "IANA",
		"README.txt":                   "github.com/rs/zerolog v",
	} {
		if !strings.Contains(read(t, filepath.Join(folder, file)), phrase) {
			t.Errorf("%s lacks %q", file, phrase)
		}
	}
}

func TestAMissingLicenceStopsARelease(t *testing.T) {
	const module = "module p\ngo 1.21\nrequire example.test/bare v0.0.0\nreplace example.test/bare => ./bare"
	for want, program := range map[string]string{
		"example.test/bare has no licence": `import _ "example.test/bare"`,
		"data.txt is embedded":             "import _ \"embed\"\n//go:embed data.txt\nvar data string",
	} {
		dir := t.TempDir()
		sqltest.Must(t, os.CopyFS(dir, fstest.MapFS{
			"go.mod":       {Data: []byte(module)},
			"main.go":      {Data: []byte("package main\n" + program)},
			"data.txt":     {},
			"bare/go.mod":  {Data: []byte("module example.test/bare")},
			"bare/bare.go": {Data: []byte("package bare")},
			"bare/NOTICE":  {},
		}))
		if _, output, err := gatherLicences(t, dir); err == nil || !strings.Contains(output, want) {
			t.Errorf("want a failure with %q, got %v and %q", want, err, output)
		}
	}
}
