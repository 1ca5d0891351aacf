package dirs_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"highwater/internal/kafka"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

// caseBlind finds a name however it is spelled, as macOS does.
type caseBlind struct{ vfs.FS }

func (c caseBlind) Stat(name string) (vfs.Entry, error) {
	entries, _ := c.List(filepath.Dir(name)) // Stat reports a missing parent.
	for _, entry := range entries {
		if strings.EqualFold(entry.Name, filepath.Base(name)) {
			return entry, nil
		}
	}
	return c.FS.Stat(name)
}

func TestLogsMadeAtOnceNeverShareADirectoryThatIgnoresCase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		batch := start(t, caseBlind{disk}, "/a").NewBatch()
		release, results := make(chan struct{}), make(chan error)
		disk.SetHook(func(op memfs.Op) error {
			if op.Kind == memfs.OpMkdir {
				<-release
			}
			return nil
		})
		for topic, id := range map[string]kafka.UUID{"orders": firstID, "Orders": secondID} {
			go func() {
				_, err := batch.Create(kafka.TopicPartition{Topic: topic}, id, topicconfig.Resolve())
				results <- err
			}()
			synctest.Wait()
		}
		close(release)
		if first, second := <-results, <-results; first != nil && second != nil || !errors.Is(errors.Join(first, second), fs.ErrExist) {
			t.Fatalf("got %v and %v, want one log and one refusal", first, second)
		}
	})
}
