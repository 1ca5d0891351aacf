package cli

import (
	"errors"
	"fmt"

	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
)

// outcome is what a command did to a topic or a group.
type outcome struct {
	Name    string `json:"name"`
	Changed bool   `json:"changed"`
}

// report prints what was done to name: as JSON, or as a sentence with a %s for the name.
func (r *remote) report(cmd *cobra.Command, name string, changed bool, sentence string) error {
	if r.json {
		return encodeJSON(cmd.OutOrStdout(), outcome{name, changed}, "")
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), sentence+"\n", safe(name))
	return err
}

// cannot words a refusal, if err is one, preferably as the broker did.
func cannot(action, name string, err error, message string) error {
	if code, ok := errors.AsType[*kerr.Error](err); ok && message != "" {
		return fmt.Errorf("cannot %s %q: %s (%w)", action, name, strings.TrimSuffix(message, "."), bareCode{code})
	} else if err != nil {
		return fmt.Errorf("cannot %s %q: %w", action, name, err)
	}
	return nil
}

// bareCode prints only the name of an error code.
type bareCode struct{ code *kerr.Error }

func (b bareCode) Error() string { return b.code.Message }

func (b bareCode) Unwrap() error { return b.code }

func textOf(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
