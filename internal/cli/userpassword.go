package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/auth/users"
)

const passwordHelp = `The password is asked for on a terminal, or else read from standard input or
--password-file. It is salted here, and never sent.`

// passwordChange is what `user create` and `user password` share.
type passwordChange struct {
	remote
	file       string
	mechanism  string
	iterations int32
}

func (p *passwordChange) attach(cmd *cobra.Command) *cobra.Command {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		p.mechanism = strings.ToUpper(p.mechanism)
		switch _, known := users.MechanismNamed(p.mechanism); {
		case len(args) > 1: // It may be the password, so it is not repeated.
			return usagef(cmd, "only USER is an argument; type the password when asked, or pipe it in")
		case p.mechanism != "" && !known:
			return usagef(cmd, "--mechanism is %s or %s", auth.ScramSHA256, auth.ScramSHA512)
		case cmd.Flags().Changed("iterations") && (p.iterations < users.MinIterations || p.iterations > users.MaxIterations):
			return usagef(cmd, "--iterations must be from %d to %d", users.MinIterations, users.MaxIterations)
		}
		return needs("USER")(cmd, args)
	}
	p.register(cmd)
	cmd.Flags().StringVar(&p.file, "password-file", "", "read the password from this `FILE`")
	cmd.Flags().StringVar(&p.mechanism, "mechanism", "", "set it only for this `MECHANISM`: SCRAM-SHA-256 or SCRAM-SHA-512")
	cmd.Flags().Int32Var(&p.iterations, "iterations", 0, "hash it `N` times, from 4096 to 16384 (default as before, or 4096)")
	completeWords(cmd, "mechanism", auth.ScramSHA256, auth.ScramSHA512)
	return cmd
}

func (p *passwordChange) find(cmd *cobra.Command, name string) (found user, err error) {
	err = p.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
		found, err = lookUpUser(ctx, client, name)
		return err
	})
	return found, err
}

// set gives a new password to u's credentials, or to the one that was asked for.
func (p *passwordChange) set(cmd *cobra.Command, u user, sentence string) error {
	if p.mechanism != "" {
		u.Credentials = slices.DeleteFunc(u.Credentials, func(c credential) bool { return c.Mechanism != p.mechanism })
		if len(u.Credentials) == 0 {
			u.Credentials = []credential{{Mechanism: p.mechanism}}
		}
	}
	password, err := readPassword(cmd, p.file)
	if err != nil {
		return err
	}
	return p.change(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
		var done []string
		for _, c := range u.Credentials {
			c.Iterations = cmp.Or(p.iterations, c.Iterations, users.MinIterations)
			if err := setPassword(ctx, client, u.Name, c, password); err != nil && done != nil {
				return fmt.Errorf("%w; it was set for %s, so finish with `broker user password --mechanism %s`", err, done[0], c.Mechanism)
			} else if err != nil {
				return err
			}
			done = append(done, c.Mechanism)
		}
		return p.report(cmd, u.Name, true, sentence+" for "+strings.Join(done, " and ")+".")
	})
}

func setPassword(ctx context.Context, client *kgo.Client, name string, c credential, password string) error {
	secret, err := c.mechanism().Salt(password, users.NewSalt(), c.Iterations)
	if err != nil {
		return err
	}
	return alterUser(ctx, client, "set the password of", &kmsg.AlterUserSCRAMCredentialsRequest{
		Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{{
			Name: name, Mechanism: int8(secret.Mechanism), Iterations: secret.Iterations, Salt: secret.Salt, SaltedPassword: secret.SaltedPassword,
		}},
	})
}

func newUserCreateCommand() *cobra.Command {
	var p passwordChange
	var ifNotExists bool
	cmd := p.attach(&cobra.Command{
		Use:   "create USER",
		Short: "Create a SCRAM user",
		Long:  "Create a user who can log in with either SCRAM mechanism.\n\n" + passwordHelp,
		Example: `  broker user create billing --command-config admin.properties
  broker user create billing --password-file /run/secrets/billing --if-not-exists`,
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			switch _, err := p.find(cmd, name); {
			case err == nil && ifNotExists:
				return p.report(cmd, name, false, "User %s exists already.")
			case err == nil:
				return fmt.Errorf("user %q exists already; change it with `broker user password`, or add --if-not-exists", name)
			case !errors.Is(err, errNoUser):
				return err
			}
			return p.set(cmd, user{name, []credential{{Mechanism: auth.ScramSHA256}, {Mechanism: auth.ScramSHA512}}}, "Created user %s")
		},
	})
	cmd.Flags().BoolVar(&ifNotExists, "if-not-exists", false, "succeed, and change nothing, if the user exists")
	return cmd
}

func newUserPasswordCommand() *cobra.Command {
	var p passwordChange
	return p.attach(&cobra.Command{
		Use:   "password USER",
		Short: "Change a SCRAM user's password",
		Long:  "Change a user's password, for every mechanism that the user has.\n\n" + passwordHelp,
		Example: `  broker user password billing --command-config admin.properties
  broker user password billing --mechanism SCRAM-SHA-512 < password.txt`,
		ValidArgsFunction: p.completeUsers,
		RunE: func(cmd *cobra.Command, args []string) error {
			u, err := p.find(cmd, args[0])
			if err != nil {
				return err
			}
			return p.set(cmd, u, "Set the password of user %s")
		},
	})
}
