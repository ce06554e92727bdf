package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/internal/sqltest"
)

// eachFlag visits the flags of every command, with what that command's --help prints, on one line.
func eachFlag(t *testing.T, visit func(command *kong.Node, flag *kong.Flag, help string)) {
	var out strings.Builder
	parser, err := kong.New(&commands{}, append(grammar(), kong.Writers(&out, &out), kong.Exit(func(int) {}))...)
	sqltest.Must(t, err)
	for _, command := range parser.Model.Children {
		out.Reset()
		_, _ = parser.Parse([]string{command.Name, "--help"}) // having not exited, it may miss an argument
		if command.Help == "" || !strings.HasPrefix(out.String(), "Usage: freshet "+command.Name) {
			t.Errorf("%s has no help:\n%s", command.Name, &out)
		}
		for _, flag := range command.Flags {
			visit(command, flag, strings.Join(strings.Fields(out.String()), " "))
		}
	}
}

func TestHelpExplainsEveryFlagAndItsVariable(t *testing.T) {
	eachFlag(t, func(command *kong.Node, flag *kong.Flag, help string) {
		explanation := strings.TrimSuffix(flag.Help, ".")
		variable := "$FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if explanation == "" || !strings.Contains(help, explanation+" ("+variable) {
			t.Errorf("%s --%s needs an explanation and then %s in:\n%s", command.Name, flag.Name, variable, help)
		}
	})
}

func TestTheManualNamesEveryFlag(t *testing.T) {
	var manual strings.Builder
	for _, page := range manualPages(t) {
		manual.WriteString(read(t, page))
	}
	eachFlag(t, func(command *kong.Node, flag *kong.Flag, _ string) {
		if !strings.Contains(manual.String(), "--"+flag.Name) && !strings.Contains(manual.String(), "`-"+string(flag.Short)+"`") {
			t.Errorf("no page names %s --%s", command.Name, flag.Name)
		}
	})
}
