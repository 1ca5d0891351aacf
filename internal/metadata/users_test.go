package metadata

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"highwater/internal/auth"
)

var aliceRecords = []Record{
	{SetDecoyKey: []byte("key")},
	{SetUser: &UserChange{"alice", Credentials{
		auth.ScramSHA512: {Salt: []byte("key"), Iterations: 4096, StoredKey: []byte("key"), ServerKey: []byte("key")},
	}}},
}

func throughSnapshot(t *testing.T, im *Image, records ...Record) *Image {
	t.Helper()
	im, err := im.With(records...)
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := im.snapshot().Encode()
	restored := NewStore()
	if err == nil {
		err = restored.Restore(1, snapshot)
	}
	if err != nil {
		t.Fatal(err)
	}
	return restored.Image()
}

func TestASnapshotKeepsUsersAndThatThereWereSome(t *testing.T) {
	if throughSnapshot(t, Empty()).EverHadUsers() {
		t.Error("a new cluster has had users")
	}
	with := throughSnapshot(t, Empty(), aliceRecords...)
	without := throughSnapshot(t, with, Record{SetUser: &UserChange{Name: "alice"}})
	if diff := cmp.Diff(aliceRecords[1].SetUser.Credentials, with.User("alice")); diff != "" {
		t.Error(diff)
	}
	if without.UserCount() != 0 || !without.EverHadUsers() {
		t.Error("want no user, and the memory of one")
	}
	if _, err := with.With(Record{SetUser: &UserChange{"bob", Credentials{"SCRAM-SHA-1": {}}}}); err == nil {
		t.Error("an unknown mechanism was accepted")
	}
}

func TestRecordsAreShownWithoutSecrets(t *testing.T) {
	const keyInBase64 = "a2V5"
	for _, r := range aliceRecords {
		shown, _ := json.Marshal(r.WithoutSecrets())
		stored, _ := json.Marshal(r)
		if strings.Contains(string(shown), keyInBase64) || !strings.Contains(string(stored), keyInBase64) {
			t.Errorf("%s is shown as %s", stored, shown)
		}
	}
}
