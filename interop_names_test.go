package main

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

// `make interop` picks its tests by name, so a tagged test with another name would never run.
func TestTaggedTestsAreNamedForInterop(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := os.ReadFile(file)
		if !strings.HasPrefix(string(source), "//go:build interop") {
			return err
		}
		for line := range strings.Lines(string(source)) {
			if name, isTest := strings.CutPrefix(line, "func Test"); isTest && !strings.HasPrefix(name, "Interop") &&
				!strings.HasPrefix(name, "Main(") {
				t.Errorf("%s: the name must start with TestInterop: %s", file, line)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
