package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"highwater/config"
	"highwater/internal/auth/users"
)

// initialUsersNote is where the compat image's launch script looks for the users of a new cluster.
const initialUsersNote = "/etc/kafka/initial-users"

// asInitialUsers turns the values of --add-scram into that of our setting.
// Kafka's quotes know no escapes, so each value is quoted anew.
func asInitialUsers(arguments []string) (string, error) {
	var entries []string
	for _, argument := range arguments {
		mechanism, list, opened := strings.Cut(strings.TrimSpace(argument), "=[")
		list, closed := strings.CutSuffix(list, "]")
		if !opened || !closed {
			return "", fmt.Errorf("--add-scram takes %v=[name=NAME,password=PASSWORD]", users.SHA512)
		}
		fields := strings.Split(list, ",")
		for i, field := range fields {
			key, value, _ := strings.Cut(field, "=")
			if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
				value = value[1 : len(value)-1]
			}
			fields[i] = key + "=" + strconv.Quote(value)
		}
		entries = append(entries, mechanism+"=["+strings.Join(fields, ",")+"]")
	}
	text := strings.Join(entries, ",")
	if _, err := users.ParseInitial(text); err != nil {
		return "", fmt.Errorf("--add-scram: %w", err)
	}
	return text, nil
}

// noteInitialUsers does no harm to a formatted node, since a cluster takes
// initial users only if it never had any.
func noteInitialUsers(cfg *config.Config, text string) error {
	switch {
	case text == "":
		return nil
	case cfg.String(users.InitialKey) != "" && cfg.String(users.InitialKey) != text:
		return fmt.Errorf("the settings have %s already; list these users there, and leave out --add-scram", users.InitialKey)
	}
	return os.WriteFile(initialUsersNote, []byte(text), 0o600)
}
