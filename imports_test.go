package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePrefix = "github.com/freshetdb/freshet/"

// mayImport lists, for each top folder, the others that it may import.
var mayImport = map[string][]string{
	"storage":  {"internal"},
	"sql":      {"storage", "internal"},
	"streams":  {"storage", "sql", "internal"},
	"external": {"storage", "sql", "internal"},
	"server":   {"storage", "sql", "streams", "external", "internal"},
}

// queryEngine is the part of sql that features reach only through sql/plug.
var queryEngine = []string{"sql/bind", "sql/optimize", "sql/exec", "sql/eval", "sql/write", "sql/ddl"}

func TestImportsRunOneWay(t *testing.T) {
	checked := 0
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if imported, ours := strings.CutPrefix(imported, modulePrefix); ours {
				checked++
				if !importAllowed(topFolder(file), imported) {
					t.Errorf("%s must not import %s", file, imported)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func importAllowed(from, imported string) bool {
	allowed, layered := mayImport[from]
	if !layered || topFolder(imported) == from {
		return true
	}
	inEngine := imported == "sql" || slices.ContainsFunc(queryEngine, func(part string) bool {
		return strings.HasPrefix(imported+"/", part+"/")
	})
	if inEngine && from != "server" {
		return false
	}
	return slices.Contains(allowed, topFolder(imported))
}

func topFolder(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}
