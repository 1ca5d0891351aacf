package quorum

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T, dir string) Storage {
	t.Helper()
	store, err := OpenBolt(dir)
	must(t, err)
	return store
}

func loadFrom(dir string) (Contents, error) {
	store, err := OpenBolt(dir)
	if err != nil {
		return Contents{}, err
	}
	defer store.Close()
	return store.Load()
}

func diff(want, got Contents) string {
	return cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.Comparer(proto.Equal))
}

func snapshotAt(index uint64) *pb.Snapshot {
	return &pb.Snapshot{Data: []byte("the snapshot"), Metadata: &pb.SnapshotMetadata{Index: new(index)}}
}

func TestBoltKeepsWhatMemoryKeeps(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	model, head := NewMemory(), Head{ClusterID: "c", NodeID: 1, RaftID: maxRaftID}
	for range 60 {
		var update Update
		if head.Term++; random.IntN(4) == 0 {
			head.SnapshotIndex += 1 + random.Uint64N(12)
			head.LastIndex = max(head.LastIndex, head.SnapshotIndex)
			update.Snapshot = snapshotAt(head.SnapshotIndex)
		}
		head.LastIndex -= min(random.Uint64N(4), head.LastIndex-head.SnapshotIndex)
		for range random.IntN(8) {
			head.LastIndex++
			update.Entries = append(update.Entries, &pb.Entry{Index: new(head.LastIndex), Term: new(head.Term), Data: make([]byte, 900)})
		}
		update.Head = head
		store := openStore(t, dir)
		must(t, store.Save(update))
		must(t, model.Save(update))
		want, _ := model.Load()
		must(t, store.(*boltStore).db.View(func(tx *bolt.Tx) error {
			if kept := tx.Bucket([]byte(entriesBucket)).Stats().KeyN; kept != len(want.Entries) {
				t.Errorf("the file keeps %d entries, want %d", kept, len(want.Entries))
			}
			return nil
		}))
		must(t, store.Close())
		got, err := loadFrom(dir)
		must(t, err)
		if d := diff(want, got); d != "" {
			t.Fatal(d)
		}
	}
}

func TestQuorumRestartsFromRealFiles(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		dirs, entries := []string{t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "new")}, numbered(30, 0)
		for life := range 2 {
			var nodes []*node
			for i, dir := range dirs {
				n := c.node(int32(i + 1))
				n.store = openStore(c.T, dir)
				nodes = append(nodes, n.start())
			}
			c.awaitWhole(3, nodes...)
			if life == 0 {
				nodes[0].write(entries...)
			}
			c.expect(entries...)
			for _, n := range nodes {
				n.kill()
			}
		}
	})
}

// filledStore returns the path of a closed store, and what it holds.
func filledStore(t *testing.T) (string, Contents) {
	contents := Contents{Head: Head{ClusterID: "the cluster", RaftID: 7, SnapshotIndex: 1, LastIndex: 40}, Snapshot: snapshotAt(1)}
	for index := uint64(2); index <= 40; index++ {
		contents.Entries = append(contents.Entries, &pb.Entry{Index: new(index), Data: bytes.Repeat([]byte("an entry"), 40)})
	}
	store := openStore(t, t.TempDir())
	must(t, store.Save(Update(contents)))
	must(t, store.Close())
	return store.String(), contents
}

func TestDamagedStoreIsRefusedByNameAndLeftAlone(t *testing.T) {
	rewrite := func(edit func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			data, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, edit(data), 0o600))
		}
	}
	spoil := func(text string) func(*testing.T, string) {
		return rewrite(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(text), bytes.ToUpper([]byte(text))) })
	}
	transact := func(edit func(*bolt.Tx) error) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			db, err := openBoltFile(path)
			must(t, err)
			must(t, db.Update(edit))
			must(t, db.Close())
		}
	}
	newer := []byte{storeVersion + 1, '{', '}'}
	newer = binary.BigEndian.AppendUint32(newer, checksum(newer))
	for name, test := range map[string]struct {
		damage func(*testing.T, string)
		want   string
	}{
		"head":      {spoil("the cluster"), "damaged: head: wrong checksum"},
		"snapshot":  {spoil("the snapshot"), "damaged: snapshot 1: wrong checksum"},
		"entry":     {spoil("an entry"), "damaged: entry 2: wrong checksum"},
		"emptied":   {rewrite(func([]byte) []byte { return nil }), "empty"},
		"zeroed":    {rewrite(func(data []byte) []byte { return make([]byte, len(data)) }), "invalid"},
		"shortened": {rewrite(func(data []byte) []byte { return data[:3*os.Getpagesize()] }), "cut short"},
		"last entry lost": {transact(func(tx *bolt.Tx) error {
			return tx.Bucket([]byte(entriesBucket)).Delete(boltKey(40))
		}), "damaged: entry 40"},
		"newer version": {transact(func(tx *bolt.Tx) error {
			return tx.Bucket([]byte(headBucket)).Put(boltKey(0), newer)
		}), "version 2"},
	} {
		t.Run(name, func(t *testing.T) {
			path, _ := filledStore(t)
			test.damage(t, path)
			before, _ := os.ReadFile(path)
			_, err := loadFrom(filepath.Dir(path))
			expectWords(t, err, path, test.want)
			if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestLostDataPageIsNoticedOrHarmless(t *testing.T) {
	path, want := filledStore(t)
	whole, err := os.ReadFile(path)
	must(t, err)
	noticed, page := 0, os.Getpagesize()
	for start := 2 * page; start < len(whole); start += page {
		damaged, dir := bytes.Clone(whole), t.TempDir()
		clear(damaged[start : start+page])
		must(t, os.WriteFile(filepath.Join(dir, boltFileName), damaged, 0o600))
		if got, err := loadFrom(dir); err != nil {
			noticed++
			expectWords(t, err, dir)
		} else if d := diff(want, got); d != "" {
			t.Errorf("without page %d: %s", start/page, d)
		}
	}
	if noticed == 0 {
		t.Error("no page mattered")
	}
}

func TestStoreInUseIsRefused(t *testing.T) {
	dir := t.TempDir()
	defer openStore(t, dir).Close()
	_, err := OpenBolt(dir)
	expectWords(t, err, dir, "in use")
}
