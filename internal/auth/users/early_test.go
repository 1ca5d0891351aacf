package users

import (
	"bytes"
	"testing"

	"highwater/internal/auth"
	"highwater/internal/metadata"
)

func TestDecoysHideTheInitialUsersToo(t *testing.T) {
	initial, empty := parse(t, "SCRAM-SHA-256=[name=a,password=b,iterations=8192]"), metadata.NewStore()
	one, other := &Decoys{Image: empty.Image, Initial: initial}, &Decoys{Image: empty.Image, Initial: initial}
	if secret := one.Secret(); bytes.Equal(secret, other.Secret()) || !bytes.Equal(secret, one.Secret()) {
		t.Error("the secret can be foreseen, or does not last")
	}
	if model, _ := one.Sample(auth.ScramSHA256, 7); model.Iterations != 8192 {
		t.Errorf("a decoy would have %d iterations, unlike the only user", model.Iterations)
	}
}

func TestANodesOwnLoginOutlivesAChangeOfSalt(t *testing.T) {
	ready := make(chan struct{})
	close(ready)
	d := &Directory{
		Image: metadata.NewStore().Image, Ready: ready, Initial: parse(t, "SCRAM-SHA-256=[name=node,password=stored]"),
		Own: &Login{Name: "node", Password: "own", Mechanism: auth.ScramSHA256},
	}
	for password, want := range map[string]bool{"own": true, "revoked": false} {
		proved, err := FromPassword(auth.ScramSHA256, password, NewSalt(), MinIterations)
		if got := d.Accepts(t.Context(), "node", auth.ScramSHA256, proved); err != nil || got != want {
			t.Errorf("%s: got %v, %v", password, got, err)
		}
	}
}
