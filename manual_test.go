package main

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// runElsewhere names the tests that run the pages which need a receiver or another database.
var runElsewhere = map[string]string{
	"docs/streams.md":         "streams/manual_test.go",
	"docs/subscriptions.md":   "streams/subscribe/postgres_interop_test.go",
	"docs/external-tables.md": "external/docs_test.go",
}

func manualPages(t *testing.T) []string {
	pages, err := filepath.Glob("docs/*.md")
	sqltest.Must(t, err)
	return append(pages, "README.md")
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	sqltest.Must(t, err)
	return string(text)
}

// Each page has a new server, and the DataStream server of compose.yaml.
func TestTheManualsSQLRuns(t *testing.T) {
	sample := []string{
		"'server' = 'datastream', 'port' = '4444'", "'server' = '127.0.0.1', 'port' = '" + serveSample(t) + "'",
	}
	for _, page := range manualPages(t) {
		if test, elsewhere := runElsewhere[page]; elsewhere {
			if !strings.Contains(read(t, test), page) {
				t.Errorf("%s no longer runs %s", test, page)
			}
		} else if strings.Contains(read(t, page), "```sql\n") {
			t.Run(path.Base(page), func(t *testing.T) {
				examples := sqltest.ReadPage(t, page, append(sample, "'/backup/", "'"+t.TempDir()+"/")...)
				examples.Run(testserver.Start(t).Connect())
			})
		}
	}
}

func serveSample(t *testing.T) (port string) {
	const folder = "examples/datastream"
	config, err := gateway.ReadConfig(path.Join(folder, "datastream.json"))
	sqltest.Must(t, err)
	config.Host, config.Port = "127.0.0.1", 0
	for i, source := range config.Datasources {
		config.Datasources[i].Path = path.Join(folder, source.Path)
	}
	server, err := gateway.Start(config, zerolog.Nop())
	sqltest.Must(t, err)
	t.Cleanup(server.Close)
	return strconv.Itoa(server.Port())
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func prose(t *testing.T, page string) string { return fencedBlock.ReplaceAllString(read(t, page), "") }

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksResolve(t *testing.T) {
	for _, page := range manualPages(t) {
		if page != "README.md" && !strings.Contains(read(t, "README.md"), "]("+page+")") {
			t.Errorf("README.md does not list %s", page)
		}
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, match[2]
			if strings.Contains(match[1], "://") {
				continue
			} else if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

func TestTheManualExplainsEachDependency(t *testing.T) {
	goMod, page := read(t, "go.mod"), read(t, "docs/dependencies.md")
	for _, direct := range regexp.MustCompile(`(?m)^\t(\S+) v\S+$`).FindAllStringSubmatch(goMod, -1) {
		if !strings.Contains(page, "`"+direct[1]+"`") {
			t.Errorf("docs/dependencies.md lacks %s", direct[1])
		}
	}
	for _, listed := range regexp.MustCompile("(?m)^\\| `(\\S+)`").FindAllStringSubmatch(page, -1) {
		if !strings.Contains(goMod, "\t"+listed[1]+" ") {
			t.Errorf("docs/dependencies.md lists %s, and go.mod does not", listed[1])
		}
	}
	if regexp.MustCompile(`(?m)^(replace|exclude)\b`).MatchString(goMod) {
		t.Error("`go install` refuses a go.mod with replace or exclude")
	}
}
