package quorum

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
)

// Every byte that holds structure is tried: the head of each page, and the
// short pages whole.
func TestAFlippedBitIsNoticedOrHarmless(t *testing.T) {
	path, want := filledStore(t)
	store := openStore(t, filepath.Dir(path))
	want.Head.Vote = 7 // So that falling back by one save shows.
	must(t, store.Save(Update{Head: want.Head}))
	must(t, store.Close())
	whole, err := os.ReadFile(path)
	must(t, err)

	var noticed, harmless int
	for at := range whole {
		page := whole[at-at%os.Getpagesize():]
		if at%os.Getpagesize() >= 200 || native.Uint16(page[pageFlagsAt:]) == 0 {
			continue
		}
		damaged := bytes.Clone(whole)
		damaged[at] ^= 1 << (at % 7)
		if checkBoltFile(damaged) != nil {
			noticed++
			continue
		}
		must(t, os.WriteFile(path, damaged, 0o600))
		switch got, err := loadFrom(filepath.Dir(path)); {
		case errors.Is(err, ErrDamaged):
			noticed++
		case err != nil || diff(want, got) != "":
			t.Fatalf("byte %d: %v %s", at, err, diff(want, got))
		default:
			harmless++
		}
	}
	if noticed == 0 || harmless == 0 {
		t.Errorf("%d were noticed and %d harmless", noticed, harmless)
	}
}

func TestOnlyTheOlderMetaPageMayBeDamaged(t *testing.T) {
	path, _ := filledStore(t)
	whole, err := os.ReadFile(path)
	must(t, err)
	newer, older := 0, os.Getpagesize()
	if native.Uint64(whole[metaTransactionAt:]) < native.Uint64(whole[older+metaTransactionAt:]) {
		newer, older = older, newer
	}
	damaged := bytes.Clone(whole)
	damaged[older+metaRootAt]++
	must(t, checkBoltFile(damaged))

	for _, at := range []int{metaRootAt, metaTransactionAt} {
		damaged = bytes.Clone(whole)
		damaged[newer+at] -= 2
		expectWords(t, checkBoltFile(damaged), "the last save")
	}
}

func TestAFreeListThatNamesAUsedPageIsNoticed(t *testing.T) {
	path, _ := filledStore(t)
	file, err := os.ReadFile(path)
	must(t, err)
	meta, err := newestMeta(file)
	must(t, err)
	list := file[int(native.Uint64(meta[metaFreeListAt:]))*os.Getpagesize():]
	copy(list[pageHeaderSize:], meta[metaRootAt:][:8])
	expectWords(t, checkBoltFile(file), "two uses")
}

func TestASoundFileAlwaysPassesTheCheck(t *testing.T) {
	random, store := rand.New(rand.NewPCG(2, 0)), openStore(t, t.TempDir())
	defer store.Close()
	store.(*boltStore).db.NoSync = true
	var head Head
	for range 80 {
		var update Update
		if random.IntN(6) == 0 {
			head.SnapshotIndex += random.Uint64N(head.LastIndex - head.SnapshotIndex + 1)
			update.Snapshot = &pb.Snapshot{Data: make([]byte, random.IntN(50_000))}
		}
		head.LastIndex -= min(random.Uint64N(40), head.LastIndex-head.SnapshotIndex)
		for range random.IntN(200) {
			head.LastIndex++
			update.Entries = append(update.Entries, &pb.Entry{Index: new(head.LastIndex), Data: make([]byte, 1<<random.IntN(14))})
		}
		update.Head = head
		must(t, store.Save(update))
		file, err := os.ReadFile(store.String())
		must(t, errors.Join(err, checkBoltFile(file)))
	}
}
