package controller

import (
	"errors"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth"
	"highwater/internal/auth/users"
	"highwater/internal/metadata"
)

func TestUsersAreBoundedAndTheInitialOnesComeFirst(t *testing.T) {
	set := func(name string) users.Change {
		return users.Change{Name: name, Mechanism: users.SHA256, Credential: new(auth.Credential)}
	}
	initial := make(users.Initial)
	for i := range maxUsers - 1 {
		initial[strconv.Itoa(i)] = metadata.Credentials{auth.ScramSHA256: {}}
	}
	d := &draft{image: metadata.Empty(), settings: &Settings{InitialUsers: initial}}
	outcomes := d.alterUsers([]users.Change{set("last"), set("beyond"), set("0")})
	if outcomes[0] != nil || !errors.Is(outcomes[1], kerr.PolicyViolation) || outcomes[2] != nil {
		t.Errorf("got %v, want only the second refused", outcomes)
	}
}
