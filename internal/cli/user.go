package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/users"
)

func newUserCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "user",
		Short: "List, create and delete SCRAM users, and change their passwords",
		Example: `  broker user create billing --command-config admin.properties
  broker user list --command-config admin.properties`,
	}
	cmd.AddCommand(newUserListCommand(), newUserCreateCommand(), newUserPasswordCommand(), newUserDeleteCommand())
	return cmd
}

var errNoUser = errors.New("there is no user")

// user is what `user list --json` prints of each.
type user struct {
	Name        string       `json:"name"`
	Credentials []credential `json:"credentials"`
}

type credential struct {
	Mechanism  string `json:"mechanism"`
	Iterations int32  `json:"iterations"`
}

func (c credential) mechanism() users.Mechanism {
	m, _ := users.MechanismNamed(c.Mechanism)
	return m
}

// lookUpUsers finds the named users, or all if none is named.
func lookUpUsers(ctx context.Context, client *kgo.Client, names ...string) ([]user, error) {
	request := kmsg.NewPtrDescribeUserSCRAMCredentialsRequest()
	for _, name := range names {
		request.Users = append(request.Users, kmsg.DescribeUserSCRAMCredentialsRequestUser{Name: name})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, fmt.Errorf("cannot look up users: %w", err)
	}
	found := []user{}
	for _, result := range response.Results {
		switch err := kerr.ErrorForCode(result.ErrorCode); {
		case errors.Is(err, kerr.ResourceNotFound):
			return nil, unknownUser(result.User)
		case err != nil:
			return nil, cannot("look up user", result.User, err, textOf(result.ErrorMessage))
		}
		u := user{Name: result.User}
		for _, info := range result.CredentialInfos {
			u.Credentials = append(u.Credentials, credential{users.Mechanism(info.Mechanism).String(), info.Iterations})
		}
		found = append(found, u)
	}
	return found, nil
}

func lookUpUser(ctx context.Context, client *kgo.Client, name string) (user, error) {
	found, err := lookUpUsers(ctx, client, name)
	if err != nil {
		return user{}, err
	}
	if len(found) == 0 {
		return user{}, unknownUser(name)
	}
	return found[0], nil
}

func unknownUser(name string) error {
	return fmt.Errorf("%w %q; see `broker user list`, or make it with `broker user create`", errNoUser, name)
}

// alterUser makes one change, as a request may name a user only once.
func alterUser(ctx context.Context, client *kgo.Client, action string, request *kmsg.AlterUserSCRAMCredentialsRequest) error {
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	if len(response.Results) != 1 {
		return fmt.Errorf("cannot tell what became of the request to %s", action)
	}
	result := response.Results[0]
	return cannot(action, result.User, kerr.ErrorForCode(result.ErrorCode), textOf(result.ErrorMessage))
}

func newUserListCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Print the SCRAM users, with their mechanisms",
		Example: "  broker user list --command-config admin.properties",
		Args:    needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return r.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				all, err := lookUpUsers(ctx, client)
				if err != nil {
					return err
				}
				if r.json {
					return printJSON(cmd.OutOrStdout(), all)
				}
				t := newTable(cmd.OutOrStdout(), "USER", "MECHANISM", "ITERATIONS")
				for _, u := range all {
					for _, c := range u.Credentials {
						t.row(u.Name, c.Mechanism, c.Iterations)
					}
				}
				return t.flush()
			})
		},
	}
	r.register(cmd)
	return cmd
}

func newUserDeleteCommand() *cobra.Command {
	d := &deletion{kind: "user", loses: "passwords", missing: errNoUser, remove: deleteUser}
	d.check = func(ctx context.Context, client *kgo.Client, name string) error {
		_, err := lookUpUser(ctx, client, name)
		return err
	}
	return d.attach(&cobra.Command{
		Use:   "delete USER...",
		Short: "Delete SCRAM users",
		Long: `Delete SCRAM users. Their ACLs and quotas stay. So do their open connections,
until those must log in again (connections.max.reauth.ms).`,
		Example:           "  broker user delete billing --yes --command-config admin.properties",
		ValidArgsFunction: d.completeUsers,
	})
}

func deleteUser(ctx context.Context, client *kgo.Client, name string) error {
	u, err := lookUpUser(ctx, client, name)
	if err != nil {
		return err
	}
	for _, c := range u.Credentials {
		deletions := []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: name, Mechanism: int8(c.mechanism())}}
		if err := alterUser(ctx, client, "delete user", &kmsg.AlterUserSCRAMCredentialsRequest{Deletions: deletions}); err != nil {
			return err
		}
	}
	return nil
}
