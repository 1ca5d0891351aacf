package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/words"
)

// deletion is the delete command of topics or of groups. It checks every name
// before it asks, so a slip in one deletes none.
type deletion struct {
	remote
	kind, loses   string
	check, remove func(ctx context.Context, client *kgo.Client, name string) error
	missing       error // What check and remove wrap for an unknown name.
	ifExists      bool
}

func (d *deletion) attach(cmd *cobra.Command) *cobra.Command {
	cmd.RunE = d.run
	d.register(cmd)
	addYesFlag(cmd)
	cmd.Flags().BoolVar(&d.ifExists, "if-exists", false, "succeed if there is no such "+d.kind)
	return cmd
}

func (d *deletion) run(cmd *cobra.Command, names []string) error {
	if len(names) == 0 {
		return usagef(cmd, "name the %s to delete", d.kind)
	}
	var doomed []string
	err := d.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
		for _, name := range distinct(names) {
			if err := d.check(ctx, client, name); err == nil {
				doomed = append(doomed, name)
			} else if err := d.excuse(cmd, name, err); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || len(doomed) == 0 {
		return err
	}
	if err := confirm(cmd, fmt.Sprintf("Delete %s (%s), with all %s?", words.Count(len(doomed), d.kind), strings.Join(doomed, ", "), d.loses)); err != nil {
		return err
	}
	return d.change(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
		for _, name := range doomed {
			err := d.remove(ctx, client, name)
			if err == nil {
				err = d.report(cmd, name, true, "Deleted "+d.kind+" %s.")
			}
			if err := d.excuse(cmd, name, err); err != nil {
				return err
			}
		}
		return nil
	})
}

// excuse returns err, unless --if-exists covers it.
func (d *deletion) excuse(cmd *cobra.Command, name string, err error) error {
	if d.ifExists && errors.Is(err, d.missing) {
		return d.report(cmd, name, false, "There is no "+d.kind+" %s.")
	}
	return err
}
