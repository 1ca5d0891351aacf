package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"highwater/config"
	"highwater/internal/node"
	"highwater/internal/words"
)

// configReport is what `config check --json` prints.
type configReport struct {
	Valid    bool           `json:"valid"`
	Error    string         `json:"error,omitempty"`
	File     string         `json:"file,omitempty"`
	Settings []config.Entry `json:"settings"`
	Warnings []string       `json:"warnings"`
}

func newConfigCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Check a node's settings",
		Example: "  broker config check config/node1.properties",
	}
	cmd.AddCommand(newConfigCheckCommand(p))
	return cmd
}

func newConfigCheckCommand(p Process) *cobra.Command {
	sources := config.Sources{Environ: p.Environ}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Print every effective setting and its source",
		Long: `Print the settings that serve would run with, given the same FILE, variables and
overrides: each with its source, and then the warnings. Secrets are hidden, as
are the values of unknown keys. Nothing is started or written, so a port that is
taken or a directory that cannot be used goes unnoticed.

The exit status is 0 if the settings are valid, even with warnings; 3 if serve
would refuse them; and 1 if they cannot be read.`,
		Example: `  broker config check config/node1.properties
  KAFKA_NUM_PARTITIONS=3 broker config check
  broker config check server.properties --json | jq '.settings[] | select(.source != "default")'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return needs("FILE")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				sources.File = args[0]
			}
			return checkConfig(cmd.OutOrStdout(), sources, asJSON)
		},
	}
	addOverrideFlag(cmd, &sources)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// refusal is a problem that says nothing but its own reason.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == errProblem }

func checkConfig(out io.Writer, sources config.Sources, asJSON bool) error {
	cfg, err := config.Load(sources)
	refused := errors.As(err, new(*config.SettingError))
	if err == nil {
		err = node.Check(cfg)
		refused = err != nil
	}
	if refused {
		if asJSON {
			if err := printJSON(out, configReport{Error: err.Error(), File: sources.File, Settings: []config.Entry{}, Warnings: []string{}}); err != nil {
				return err
			}
		}
		return refusal{err}
	} else if err != nil {
		return err
	}
	report := configReport{Valid: true, File: cfg.File(), Settings: cfg.Effective(), Warnings: append([]string{}, cfg.Warnings()...)}
	if asJSON {
		return printJSON(out, report)
	}
	return report.print(out)
}

// print puts the value last, as a list of listeners would push a later column
// off the screen.
func (r configReport) print(out io.Writer) error {
	t := newTable(out, "SETTING", "SOURCE", "VALUE")
	for _, e := range r.Settings {
		if e.Hidden {
			e.Value = "(hidden)"
		}
		if e.Ignored {
			e.Source += " (ignored)"
		}
		t.row(e.Name, e.Source, e.Value)
	}
	if err := t.flush(); err != nil {
		return err
	}
	summary := "\n"
	if r.File != "" {
		summary += "File: " + safe(r.File) + "\n"
	}
	for _, warning := range r.Warnings {
		summary += "Warning: " + safe(warning) + "\n"
	}
	_, err := fmt.Fprintf(out, "%sThe settings are valid, with %s.\n", summary, words.Count(len(r.Warnings), "warning"))
	return err
}
