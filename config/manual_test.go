package config

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
	"text/template"

	"highwater/internal/topicconfig"
)

var update = flag.Bool("update", false, "rewrite docs/configuration.md")

const manualPath = "../docs/configuration.md"

func TestManualIsCurrent(t *testing.T) {
	want := renderManual(t)
	if *update {
		if err := os.WriteFile(manualPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "the manual, which `make docs` rewrites", string(got), want)
}

// codeInHelp matches the parts of a help text that a user would type.
var codeInHelp = regexp.MustCompile(`\w+://[\w:]+|\b[a-z]{3,}(\.[a-z]+)+|\b(id@)?host:port|NAME:PROTOCOL|CLUSTER_ID|/[a-z]+`)

func renderManual(t *testing.T) string {
	code := func(s string) string {
		if s == "" {
			return ""
		}
		return "`" + s + "`"
	}
	cells := func(d topicconfig.Domain, defaultValue, help string) string {
		kind := d.Type.String()
		if values := d.String(); values != "" && d.Type != topicconfig.Boolean {
			kind += ": " + values
		}
		return kind + " | " + code(defaultValue) + " | " + codeInHelp.ReplaceAllStringFunc(help, code)
	}
	type titledRows struct {
		Title string
		Rows  []string
	}
	var sections []titledRows
	for _, section := range table {
		var rows []string
		for _, s := range section.settings {
			rows = append(rows, code(s.name)+" | "+cells(s.Domain, s.defaultValue, s.help))
		}
		sections = append(sections, titledRows{section.title, rows})
	}

	page, err := template.New("configuration.md.tmpl").Funcs(template.FuncMap{"cells": cells}).ParseFiles("testdata/configuration.md.tmpl")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := page.Execute(&out, map[string]any{"Sections": sections, "Topic": topicconfig.Settings}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}
